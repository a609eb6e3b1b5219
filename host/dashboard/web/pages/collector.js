// Any collector's charts and rows, from its declaration alone.

import { h, note } from "../lib/dom.js";
import { formatNumber, unitOf } from "../lib/format.js";
import { table } from "../lib/table.js";
import { collectionOf, streamsContent } from "./collection.js";
import { chartPanel, emptyNote, longestLog, perBucket } from "./panels.js";

/** @import {Answer, Request} from "../lib/api.js" */
/** @import {Collector} from "./collection.js" */
/** @import {Server} from "./panels.js" */

const mostCharts = 6;

/**
 * Has charts that load together share one question, so that the store reads their rows once.
 * @param {Server} server
 * @param {string[]} names of their measures
 */
function sharedScan({ page }, names) {
  /** @type {Promise<Answer> | undefined} */
  let pending;
  return async (/** @type {Request} */ request) => {
    pending ??= page.ask({ ...request, name: names.join(",") }).finally(() => {
      pending = undefined;
    });
    const answer = await pending;
    const columns = answer.columns.filter((column) => column.name !== "measure");
    return { ...answer, columns, rows: answer.rows.filter((row) => row.measure === request.name) };
  };
}

/**
 * @param {Server} server
 * @param {Collector} declared
 * @param {string} name a measure, or nothing for the number of rows
 * @param {(request: Request) => Promise<Answer>} ask
 */
function measureChart(server, { collector, kind, columns }, name, ask) {
  const column = columns.find((c) => c.name === name);
  const adds = !column || column.counter;
  const spec = {
    unit: column ? unitOf(column) : "",
    stack: adds,
    sparse: adds && kind !== "snapshot",
    caption: adds ? perBucket : undefined,
    ask,
  };
  return chartPanel(server, name || "Rows", "series", { ...spec, every: collector, request: { collector, name } });
}

/**
 * @param {Server} server
 * @param {Collector} declared
 */
function rowsPanel(server, { collector, columns }) {
  const { page } = server;
  return page.panel("Newest rows", async () => {
    const answer = await page.ask({ question: "rows", collector, limit: 2000 });
    const described = answer.columns.map((column) => {
      const declared = columns.find((c) => c.name === column.name || `${c.name}_delta` === column.name);
      return { ...declared, ...column };
    });
    const data = { ...answer, columns: described };
    return {
      data,
      body:
        data.rows.length > 0
          ? table(page.view, data, { id: "rows", rawHeadings: true })
          : await emptyNote(server, answer, "No rows in this range."),
    };
  });
}

/**
 * @param {Server} server
 * @param {Collector} declared
 */
function collectorPanels(server, declared) {
  const { view } = server.page;
  const { collector, kind, description, interval_seconds, measures, rolled } = declared;
  const chosen = measures.filter((name) => view.get("chart") === name);
  const drawn = chosen.length > 0 ? chosen : measures.slice(0, mostCharts);
  const pick = (/** @type {string} */ name) =>
    h(
      "a",
      {
        href: view.with({ chart: chosen.includes(name) ? undefined : name }),
        "aria-current": drawn.includes(name) && "true",
      },
      name,
    );
  const about = h(
    "div",
    { class: "about" },
    h("h2", {}, collector),
    h(
      "p",
      { class: "facts" },
      [kind, `every ${formatNumber(interval_seconds, "s")}`, description].filter(Boolean).join(" · "),
    ),
    measures.length > mostCharts && h("nav", { class: "chips", "aria-label": "Column to draw" }, measures.map(pick)),
  );
  const counted = kind === "events" || kind === "upserts" || measures.length === 0;
  const runs =
    view.to - view.from <= longestLog &&
    chartPanel(server, "Runs", "runs", {
      stack: true,
      every: collector,
      request: { name: collector },
      caption: perBucket,
    });
  const names = [...(counted ? [""] : []), ...drawn];
  const scanOf = (/** @type {boolean} */ rollup) =>
    sharedScan(
      server,
      names.filter((name) => rolled.includes(name) === rollup),
    );
  const [ofRollup, ofRows] = [scanOf(true), scanOf(false)];
  const charts = names.map((name) => measureChart(server, declared, name, rolled.includes(name) ? ofRollup : ofRows));
  return [about, h("div", { class: "lanes paired" }, charts, runs), rowsPanel(server, declared)];
}

/**
 * One collector if the address names it, and otherwise the list.
 * @param {Server} server
 */
export function collectorsTab(server) {
  const { page, collection } = server;
  const name = page.view.get("collector");
  const declared = collection.collectors.find((c) => c.collector === name);
  if (declared) return collectorPanels(server, declared);
  const streams = page.panel("Streams", async () => streamsContent(page, (await collectionOf(page)).streams));
  return [name !== "" && note(`The collector “${name}” does not run on this server.`, "warning"), streams];
}
