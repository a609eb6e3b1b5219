// How each stream is doing, and the census.

import { call, now } from "../lib/api.js";
import { badge, h, note } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { folded, table } from "../lib/table.js";
import { serverPath } from "../lib/view.js";
import { filterBox, matches } from "./search.js";

/** @import {Column, Row} from "../lib/api.js" */
/** @import {Page} from "../lib/page.js" */
/**
 * @typedef {object} Stream
 * @property {string} server
 * @property {string} collector
 * @property {string} database
 * @property {string} kind
 * @property {string} status
 * @property {boolean} failing
 * @property {string} [last_success]
 * @property {string} watermark
 * @property {string} numeric_mark
 * @property {string} frame
 * @property {number} rows_stored
 * @property {number} rows_waiting
 * @property {number} rows_dropped
 * @property {string} message
 */
/** @typedef {{collector: string, table: string, kind: string, description: string, interval_seconds: number, columns: Column[], measures: string[], rolled: string[]}} Collector */
/** @typedef {{store: string, problems: string[], engine: string, streams: Stream[], collectors: Collector[]}} Collection */

/**
 * @param {string} list of name or name:type
 * @returns {Column[]}
 */
const columnsOf = (list) =>
  list.split(" ").map((entry) => ({ name: entry.replace(/:.*/, ""), type: entry.split(":")[1] ?? "text" }));

const streamColumns = columnsOf(
  "server collector database status last_success:timestamptz lag_seconds:float64 mark frame numeric_mark rows_stored:int64 rows_waiting:int64 rows_dropped:int64 message",
);
const censusColumns = columnsOf(
  "collector plugin engine kind table interval_seconds:float64 watermark_column utc_twin numeric_twin per_database cacheable:bool second_writer:bool",
);

/**
 * @param {Page} page
 * @returns {Promise<Collection>}
 */
export const collectionOf = (page) => call("collection", { server: page.server }, page.signal);

/**
 * Failing streams come first. A stream's lag is the time since it last succeeded.
 * @param {Page} page
 * @param {Stream[]} streams
 */
export function streamsContent({ view, server }, streams) {
  const rows = streams
    .toSorted((a, b) => Number(b.failing) - Number(a.failing))
    .map((stream) => ({
      ...stream,
      mark: stream.watermark,
      lag_seconds: stream.last_success
        ? Math.max(Math.round((now() - Date.parse(stream.last_success)) / 1000), 0)
        : null,
    }));
  const always = ["collector", "status", "last_success", "lag_seconds", "mark", "frame", "rows_stored", "message"];
  const used = (/** @type {string} */ name) =>
    name === "server" ? !server : always.includes(name) || rows.some((/** @type {Row} */ row) => row[name]);
  const tone = (/** @type {Row} */ row) => (row.failing ? "critical" : row.status === "ok" ? "ok" : "unknown");
  const data = { columns: streamColumns, rows };
  const body = table(view, data, {
    id: "streams",
    pageSize: server ? 100 : 25,
    show: streamColumns.map(({ name }) => name).filter(used),
    cells: {
      server: (_, name) => h("a", { href: view.link(serverPath(name)) }, name),
      collector: (row, name) =>
        h("a", { href: view.link(serverPath(String(row.server), "collectors"), { collector: name }) }, name),
      status: (row, status) => badge(status.replace("_", " "), tone(row)),
      message: (_, text) => h("div", { class: "brief" }, folded(text, 40)),
    },
  });
  return {
    body,
    data,
    aside: h(
      "span",
      { class: "facts" },
      `${plural(rows.length, "stream")}, ${rows.filter((row) => row.failing).length} failing`,
    ),
  };
}

/**
 * One row for each cause, so that a server that is down does not bury the rest.
 * @param {Page} page
 * @param {Stream[]} streams
 */
function failuresContent({ view }, streams) {
  const causes = Map.groupBy(
    streams.filter((stream) => stream.failing),
    ({ server, status, message }) => JSON.stringify([server, status, message]),
  );
  const rows = [...causes.values()].map((group) => {
    const [{ server, status, message, collector }] = /** @type {[Stream]} */ (group);
    const others = new Set(group.map((stream) => stream.collector)).size - 1;
    const last_success =
      group
        .flatMap((stream) => stream.last_success ?? [])
        .sort((a, b) => Date.parse(a) - Date.parse(b))
        .at(-1) ?? null;
    return { server, collectors: collector + (others > 0 ? ` and ${others} more` : ""), status, last_success, message };
  });
  const data = { columns: columnsOf("server collectors status last_success:timestamptz message"), rows };
  /** @type {import("../lib/table.js").TableOptions["cells"]} */
  const cells = {
    server: (_, name) => h("a", { href: view.link(serverPath(name, "collectors")) }, name),
    status: (_, status) => badge(status, "critical"),
  };
  return {
    data,
    body: rows.length > 0 ? table(view, data, { id: "failing", cells, pageSize: 10 }) : note("No stream is failing."),
  };
}

/** @param {Page} page */
export function collectionPage(page) {
  const { view } = page;
  let collection = collectionOf(page);
  page.beforeRefresh = () => {
    collection = collectionOf(page);
  };
  const summary = page.live(h("div"), async () => {
    const { store, problems } = await collection;
    return [h("div", { class: "summary" }, `Store: ${store}`), problems.map((problem) => note(problem, "critical"))];
  });
  const chosen = async () =>
    (await collection).streams.filter((s) => matches(view, [s.server, s.collector, s.database, s.status, s.message]));
  const failures = page.panel("Failing", async () => failuresContent(page, await chosen()));
  const streams = page.panel("Streams", async () => streamsContent(page, await chosen()));
  const census = page.panel("Census", async () => {
    const all = (await collection).collectors.map(({ columns, measures, rolled, ...entry }) => entry);
    const data = { columns: censusColumns, rows: all.filter((entry) => matches(view, Object.values(entry))) };
    return {
      data,
      body: data.rows.length > 0 && table(view, data, { id: "census", pageSize: 100 }),
      aside: h("span", { class: "facts" }, plural(data.rows.length, "collector")),
    };
  });
  return {
    title: "Collection",
    controls: filterBox(view, "Server, collector, status or error", () => page.redraw()),
    body: [summary, h("div", { class: "panels" }, failures, streams, census)],
  };
}
