// What is firing, what has fired, and what is muted.

import { call } from "../lib/api.js";
import { badge, h, note } from "../lib/dom.js";
import { formatNumber } from "../lib/format.js";
import { table } from "../lib/table.js";
import { formatRange, formatTime, minute } from "../lib/time.js";
import { fixed, serverPath } from "../lib/view.js";

/** @import {Row} from "../lib/api.js" */
/** @import {Page} from "../lib/page.js" */

/**
 * @param {number} n
 * @param {string} unit
 */
function quantity(n, unit) {
  if (/^(percent|bytes)$/.test(unit)) return formatNumber(n, unit);
  return `${formatNumber(n)} ${n === 1 && unit.length > 2 ? unit.replace(/s$/, "") : unit}`;
}

/**
 * The alerts that were firing at any time in the range, in words.
 * @param {Page} page
 */
export function alertsSummary(page) {
  const { view, server } = page;
  const entry = (/** @type {Row} */ row) => {
    const since = Date.parse(String(row.since));
    const when = row.resolved_at
      ? formatRange(since, Date.parse(String(row.resolved_at)), view.zone)
      : `since ${formatTime(since, view.zone, false)}`;
    const facts = [
      row.subject,
      typeof row.value === "number" && `${quantity(row.value, String(row.unit))} at first`,
      when,
    ];
    return h(
      "li",
      { title: String(row.detail) },
      h(
        "p",
        {},
        badge(String(row.severity), String(row.severity)),
        ` ${row.rule} `,
        h("span", { class: "facts" }, facts.filter(Boolean).join(" · ")),
      ),
    );
  };
  return page.panel("Alerts in this range", async () => {
    const data = await page.ask({ question: "alerts_during", limit: 1000 });
    const all =
      data.rows.length > 4 &&
      h("a", { href: view.link(serverPath(server, "alerts")) }, `and ${data.rows.length - 4} more`);
    const body =
      data.rows.length > 0
        ? h("ul", { class: "blockers" }, data.rows.slice(0, 4).map(entry))
        : note("None was firing.");
    return { body: [body, all], data, description: data.description };
  });
}

/**
 * What keeps anyone from being told.
 * @param {Page} page
 */
function delivery(page) {
  return page.live(h("div", { class: "delivery" }), async () => {
    /** @type {{channels: string[], broken_rules: Record<string, string>, outbox: Row[], maintenance: Row[]}} */
    const { channels, broken_rules, outbox, maintenance } = await call("alert/list", {}, page.signal);
    const opening = (/** @type {Row} */ { name, from, to, open }) =>
      `The maintenance window ${name} ${open ? "is open" : "is next"}: ${formatRange(Date.parse(String(from)), Date.parse(String(to)), page.view.zone)}.`;
    return [
      channels.length === 0 &&
        note("Nobody is told of these alerts: the config has no channel under alerts.channels.", "warning"),
      outbox
        .filter(({ error }) => error)
        .map((b) =>
          note(`The channel ${b.channel} has ${b.waiting} waiting and ${b.given_up} given up: ${b.error}`, "critical"),
        ),
      Object.entries(broken_rules).map(([rule, why]) => note(`The rule ${rule} fails: ${why}`, "critical")),
      maintenance.map((window) => h("p", { class: "facts" }, opening(window))),
    ];
  });
}

/**
 * The panels for the page's server, or for all.
 * @param {Page} page
 */
export function alertPanels(page) {
  const { view, server } = page;
  const overview = (/** @type {Row} */ row, /** @type {string} */ text) => {
    const time = Date.parse(String(row.time ?? row.since));
    return h(
      "a",
      { href: view.link(serverPath(String(row.server)), fixed(time - 15 * minute, time + 15 * minute)) },
      text,
    );
  };
  /** @type {import("../lib/table.js").TableOptions["cells"]} */
  const cells = {
    time: overview,
    since: overview,
    severity: (row, text) => [
      badge(text, text),
      ...["stale", "muted"].map((state) => row[state] === true && badge(state, "unknown")),
    ],
    event: (_, text) => (text === "resolved" ? badge(text, "ok") : text),
    value: (row, text) => (typeof row.value === "number" ? quantity(row.value, String(row.unit)) : text),
  };
  const panel = (
    /** @type {string} */ title,
    /** @type {string} */ question,
    /** @type {string} */ columns,
    /** @type {string} */ none,
    how = cells,
  ) =>
    page.panel(title, async () => {
      const answer = await page.ask({ question, name: server, limit: 5000 });
      const data = { ...answer, rows: answer.rows.filter((row) => !server || !row.server || row.server === server) };
      const show = columns.split(" ").filter((name) => name !== "server" || !server);
      return {
        data,
        description: answer.description,
        body: data.rows.length > 0 ? table(view, data, { id: question, show, cells: how }) : note(none),
      };
    });
  const orAll = (/** @type {Row} */ _, /** @type {string} */ text) => text || h("span", { class: "facts" }, "all");
  return [
    panel("Firing now", "firing_alerts", "severity server rule subject value since detail", "No alert is firing."),
    panel(
      "Alert history",
      "alert_history",
      "time event severity server rule subject value detail channels",
      "No alert fired or resolved in this range.",
    ),
    panel("Mutes", "mutes", "server rule subject reason expires_at", "Nothing is muted.", {
      server: orAll,
      rule: orAll,
      subject: orAll,
    }),
  ];
}

/** @param {Page} page */
export const alertsPage = (page) => ({
  title: "Alerts",
  ranged: true,
  body: [delivery(page), h("div", { class: "panels" }, alertPanels(page))],
});
