// Blocking chains and deadlocks.

import { button, download, h, note } from "../lib/dom.js";
import { formatNumber, plural } from "../lib/format.js";
import { waitGraph } from "../lib/graph.js";
import { table } from "../lib/table.js";
import { formatTime } from "../lib/time.js";
import { serverPath } from "../lib/view.js";
import { chainOf, deadlockOf } from "../lib/waits.js";
import { emptyNote, tablePanel } from "./panels.js";

/** @import {Row} from "../lib/api.js" */
/** @import {View} from "../lib/view.js" */
/** @import {Server} from "./panels.js" */

const noBlocking = "No sample in this range found blocking.";

/**
 * The range of the one millisecond in which something was stamped.
 * @param {unknown} stamp
 */
function instant(stamp) {
  const from = Date.parse(String(stamp));
  return Number.isNaN(from) ? {} : { from, to: from + 1 };
}

/**
 * @param {View} view
 * @param {Row} row
 */
const timeOf = (view, row) => formatTime(Date.parse(String(row.time)), view.zone);

/**
 * The few worst head blockers, in words.
 * @param {Server} server
 */
export function headBlockersSummary(server) {
  const { page } = server;
  const { view } = page;
  const entry = (/** @type {Row} */ row) => {
    const href = view.link(serverPath(page.server, "blocking"), { at: String(row.time) });
    const length = row.longest_wait_ms === null ? "" : ` for up to ${formatNumber(Number(row.longest_wait_ms), "ms")}`;
    const facts = [timeOf(view, row), row.state, row.login, row.application].filter(Boolean).join(" · ");
    const text = String(row.query_text ?? "");
    return h(
      "li",
      {},
      h("a", { href }, `Session ${row.session}`),
      ` blocked ${plural(Number(row.blocked_sessions), "session")}${length}`,
      h("p", { class: "facts" }, facts),
      h("code", { title: text }, text),
    );
  };
  return page.panel("Head blockers", async () => {
    const data = await page.ask({ question: "head_blockers", limit: 100 });
    const body =
      data.rows.length > 0
        ? h("ul", { class: "blockers" }, data.rows.slice(0, 2).map(entry))
        : await emptyNote(server, data, noBlocking);
    return { body, data, description: data.description };
  });
}

/** @param {Server} server */
export function blockingPanels(server) {
  const { page } = server;
  const { view } = page;
  const chain = page.panel("Blocking chain", async () => {
    const data = await page.ask({ question: "blocking_chain", limit: 2000, ...instant(view.get("at")) });
    if (!data.rows[0]) return { body: await emptyNote(server, data, noBlocking) };
    const show = [
      "blocked_session",
      "blocker_session",
      "wait",
      "wait_time_ms",
      "resource",
      "database_name",
      "blocked_text",
    ];
    const aside = h(
      "span",
      { class: "facts" },
      `at ${timeOf(view, data.rows[0])}${view.get("at") ? "" : ", the worst moment of the range"}`,
    );
    return {
      data,
      aside,
      body: [waitGraph(chainOf(data.rows), "chain"), table(view, data, { id: "chain", show, pageSize: 10 })],
    };
  });
  const heads = tablePanel(server, "Head blockers", "head_blockers", {
    none: noBlocking,
    show: [
      "time",
      "session",
      "blocked_sessions",
      "longest_wait_ms",
      "first_seen",
      "state",
      "login",
      "application",
      "query_text",
    ],
    cells: {
      time: (row, text) =>
        h(
          "a",
          { href: view.with({ at: String(row.time) }), "aria-current": row.time === view.get("at") && "true" },
          text,
        ),
    },
    pageSize: 5,
  });
  return [heads, chain];
}

/** @param {Server} server */
export function deadlockPanels(server) {
  const { page } = server;
  const { view } = page;
  const graph = page.panel("Deadlock graph", async () => {
    const listed = await page.ask({ question: "deadlocks", ...instant(view.get("at")) });
    const chosen = listed.rows.find((row) => row.id === view.get("deadlock")) ?? listed.rows[0];
    const [row] = chosen
      ? (
          await page.ask({
            question: "deadlock",
            id: String(chosen.id),
            name: String(chosen.id),
            ...instant(chosen.time),
          })
        ).rows
      : [];
    if (!row) return { body: note("There is none to draw.") };
    const waits = deadlockOf(row);
    const titles = new Map(waits.sessions.map((s) => [s.id, s.title]));
    const waitsOf = (/** @type {string} */ id) =>
      waits.waits
        .filter((wait) => wait.waiter === id)
        .map((wait) => `${titles.get(wait.holder)}: ${wait.label.replaceAll("\n", " · ")}`)
        .join("\n");
    const columns = ["session", "role", "waits_for", "detail", "query_text"].map((name) => ({ name, type: "text" }));
    const data = {
      columns,
      rows: waits.sessions.map((s) => ({
        session: s.title,
        role: s.mark ?? "survivor",
        waits_for: waitsOf(s.id),
        detail: s.facts,
        query_text: s.text,
      })),
    };
    const save =
      Boolean(row.graph_xml) &&
      button("Save .xdl", () => download("deadlock.xdl", String(row.graph_xml)), { class: "quiet" });
    return {
      data,
      aside: h("span", { class: "facts" }, `at ${timeOf(view, row)} `, save),
      body: [waitGraph(waits, "cycle"), table(view, data)],
    };
  });
  const pick = (/** @type {Row} */ row, /** @type {string} */ text) =>
    h(
      "a",
      {
        href: view.with({ at: String(row.time), deadlock: String(row.id) }),
        "aria-current": row.time === view.get("at") && row.id === view.get("deadlock") && "true",
      },
      text,
    );
  const show = ["time", "database_name", "sessions", "objects", "victim_login", "victim_application", "victim_text"];
  return [
    tablePanel(server, "Deadlocks", "deadlocks", {
      none: "No deadlock was recorded in this range.",
      show,
      cells: { time: pick },
      pageSize: 5,
    }),
    graph,
  ];
}
