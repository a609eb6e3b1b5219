// A health card for each server, worst first.

import { call, now } from "../lib/api.js";
import { trace } from "../lib/chart.js";
import { badge, h, note, svg } from "../lib/dom.js";
import { formatNumber, formatValue, headingOf, plural } from "../lib/format.js";
import { hour, minute } from "../lib/time.js";
import { serverPath } from "../lib/view.js";
import { layoutOf } from "./layouts.js";
import { filterBox, matches } from "./search.js";

/** @import {Row} from "../lib/api.js" */
/** @import {Page} from "../lib/page.js" */
/**
 * @typedef {object} Health
 * @property {string} server
 * @property {string} engine
 * @property {string[]} tags
 * @property {string} health
 * @property {{severity: string, title: string, detail: string}[]} concerns
 * @property {string} [last_success]
 * @property {Row} vitals
 */

const bucket = 2 * minute;
/** @type {Record<string, string>} */
const healthNames = { critical: "Critical", warning: "Warning", unknown: "Unknown", ok: "Healthy" };

/**
 * The last hour of each server's load.
 * @param {Page} page
 * @param {Health[]} servers
 */
async function trends(page, servers) {
  const engines = [...new Set(servers.map((s) => s.engine))].filter((engine) => layoutOf(engine).trend);
  const request = { question: "trend", from: now() - hour, to: now(), bucket: bucket / 1000 };
  const answers = await Promise.allSettled(engines.map((engine) => page.ask({ ...request, engine })));
  return Map.groupBy(
    answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value.rows : [])),
    (row) => row.server,
  );
}

/**
 * @param {Row[]} rows
 * @param {{title: string, top: number}} trend
 */
function sparkline(rows, { title, top }) {
  const points = new Map(
    rows.filter((row) => typeof row.value === "number").map((row) => [Date.parse(String(row.time)), Number(row.value)]),
  );
  const [start, high] = [now() - hour, Math.max(top, ...points.values())];
  const line = trace(
    points,
    bucket,
    (time) => 2 + 296 * Math.min(Math.max((time - start) / hour, 0), 1),
    (value) => 38 - (36 * value) / high,
  );
  return h(
    "figure",
    {},
    svg("svg", { viewBox: "0 0 300 40", preserveAspectRatio: "none", "aria-hidden": "true" }, line),
    h("figcaption", {}, `${title}, last hour`),
  );
}

/**
 * @param {Page} page
 * @param {Health} server
 * @param {Row[]} trend
 */
function card({ view }, { server, engine, tags, health, concerns, last_success, vitals }, trend) {
  const layout = layoutOf(engine);
  const vital = (/** @type {string} */ name) =>
    h(
      "div",
      {},
      h("dd", {}, formatValue(vitals[name], { name, type: "float64" }, view.zone)),
      h("dt", {}, headingOf(name)),
    );
  const age = last_success && formatNumber(Math.max(Math.round((now() - Date.parse(last_success)) / 1000), 1), "s");
  return h(
    "a",
    { id: `card-${encodeURIComponent(server)}`, class: `card ${health}`, href: view.link(serverPath(server)) },
    h("header", {}, h("h2", {}, server), badge(healthNames[health] ?? health, health)),
    h("p", { class: "facts" }, [layout.name, ...tags, age && `read ${age} ago`].filter(Boolean).join(" · ")),
    h("dl", {}, layout.vitals.map(vital)),
    layout.trend && sparkline(trend, layout.trend),
    h(
      "ul",
      {},
      concerns
        .slice(0, 3)
        .map(({ severity, title, detail }) => h("li", { class: severity, title: detail }, h("b", {}, title), detail)),
    ),
    concerns.length > 3 && h("p", { class: "facts" }, `and ${concerns.length - 3} more`),
  );
}

/** @param {Health[]} servers */
function exported(servers) {
  const text = (/** @type {string} */ name) => ({ name, type: "text" });
  const vitals = [...new Set(servers.flatMap((s) => Object.keys(s.vitals)))].map((name) => ({ name, type: "float64" }));
  const rows = servers.map(({ server, engine, health, concerns, vitals }) => ({
    server,
    engine,
    health,
    concerns: concerns.map((c) => `${c.title} ${c.detail}`.trim()).join("\n"),
    ...vitals,
  }));
  return { columns: [...["server", "engine", "health", "concerns"].map(text), ...vitals], rows };
}

/** @param {Page} page */
export function fleetPage(page) {
  let redraw = () => {};
  const body = page.live(h("div"), async () => {
    /** @type {{servers: Health[], problems: string[]}} */
    const { servers, problems } = await call("fleet", {}, page.signal);
    const trendOf = await trends(page, servers);
    const counts = [...Map.groupBy(servers, (s) => s.health)].map(([health, group]) =>
      badge(`${group.length} ${healthNames[health]?.toLowerCase()}`, health),
    );
    const cards = h("div", { class: "cards" });
    redraw = () => {
      const shown = servers.filter((s) =>
        matches(page.view, [s.server, s.engine, layoutOf(s.engine).name, s.health, ...s.tags]),
      );
      cards.replaceChildren(...shown.map((s) => card(page, s, trendOf.get(s.server) ?? [])));
      if (shown.length === 0) cards.append(note("No server matches."));
    };
    redraw();
    const summary = h(
      "div",
      { class: "summary" },
      plural(servers.length, "server"),
      counts,
      page.exportButton("Fleet", exported(servers)),
    );
    return [summary, problems.map((problem) => note(problem, "critical")), cards];
  });
  return { title: "Fleet", controls: filterBox(page.view, "Name, engine, tag or health", () => redraw()), body };
}
