// Top queries, and one query down to its text and plans.

import { button, download, h, note } from "../lib/dom.js";
import { formatNumber, plural } from "../lib/format.js";
import { planTable, planTree, readPlan } from "../lib/plan.js";
import { formatTime } from "../lib/time.js";
import { serverPath } from "../lib/view.js";
import { chartPanel, emptyNote, perBucket, tablePanel } from "./panels.js";

/** @import {Row} from "../lib/api.js" */
/** @import {Server} from "./panels.js" */
/** @typedef {{collector: string, ranks: Record<string, string>, columns: string[]}} QuerySpec Ranks are what top_queries can order by, each with a column to show for it. */

/**
 * @param {Server} server
 * @param {QuerySpec} spec
 * @param {boolean} brief
 */
export function topQueries(server, { ranks, columns }, brief) {
  const { view, server: name } = server.page;
  const by = Object.hasOwn(ranks, view.get("by")) ? view.get("by") : "time";
  const rank = (/** @type {string} */ rank) =>
    h(
      "a",
      {
        id: `by-${rank}`,
        href: view.with({ by: rank, "sort.top_queries": undefined }),
        "aria-current": rank === by && "true",
      },
      rank,
    );
  const link = (/** @type {Row} */ row) =>
    h(
      "a",
      { href: view.link(serverPath(name, "queries"), { id: String(row.id) }) },
      String(row.query_text ?? `Query ${row.id}`).slice(0, 300),
    );
  return tablePanel(server, "Top queries", "top_queries", {
    none: "No statement finished in this range.",
    request: { name: by },
    aside: () =>
      h("nav", { class: "chips", "aria-label": "Rank by" }, h("span", {}, "by"), Object.keys(ranks).map(rank)),
    show: brief
      ? ["query_text", "time_share_percent", "total_time_ms", ranks[by] ?? ""]
      : [
          "query_text",
          "database_name",
          "time_share_percent",
          "total_time_ms",
          "executions",
          "mean_time_ms",
          ...columns,
        ],
    bar: "time_share_percent",
    cells: { query_text: link },
    pageSize: brief ? 5 : 50,
  });
}

/**
 * @param {Server} server
 * @param {string} id
 */
function planPanel(server, id) {
  const { page } = server;
  const { view } = page;
  return page.panel("Plan", async () => {
    const answer = await page.ask({ question: "query_plans", id });
    const chosen = answer.rows.find((row) => row.plan_id === view.get("plan")) ?? answer.rows[0];
    if (!chosen) return { body: await emptyNote(server, answer, "No plan of this query was captured in this range.") };
    const choice = (/** @type {Row} */ row) => {
      const runs =
        row.mean_time_ms === null
          ? ""
          : `, ${plural(Number(row.executions), "run")} of ${formatNumber(Number(row.mean_time_ms), "ms")}`;
      return h(
        "a",
        { href: view.with({ plan: String(row.plan_id) }), "aria-current": row === chosen && "true" },
        `seen ${formatTime(Date.parse(String(row.last_seen)), view.zone, false)}${runs}`,
      );
    };
    const text = String(chosen.plan ?? "");
    const extension = text.startsWith("<") ? "sqlplan" : "json";
    const save = text && button(`Save .${extension}`, () => download(`plan.${extension}`, text), { class: "quiet" });
    const aside = h("nav", { class: "chips", "aria-label": "Plans" }, answer.rows.map(choice), save);
    if (!text) return { aside, body: note("This plan has not been fetched from the server.") };
    try {
      const statements = readPlan(text);
      const tables = statements.map(({ root }) => planTable(root));
      const body = statements.flatMap((statement) => [
        statements.length > 1 && h("pre", { class: "statement" }, statement.text),
        planTree(view, statement),
      ]);
      return {
        aside,
        body: body.length > 0 ? body : note("This plan has no operators."),
        data: { columns: tables[0]?.columns ?? [], rows: tables.flatMap((t) => t.rows) },
      };
    } catch (error) {
      return { aside, body: note(/** @type {Error} */ (error).message, "warning") };
    }
  });
}

/**
 * @param {Server} server
 * @param {QuerySpec} spec
 */
export function queriesTab(server, spec) {
  const { page } = server;
  const id = page.view.get("id");
  if (!id) return [topQueries(server, spec, false)];
  const text = page.panel(`Query ${id}`, async () => {
    const [row] = (await page.ask({ question: "query_text", id })).rows;
    return {
      body: row
        ? h("pre", { class: "statement", tabindex: 0 }, String(row.query_text))
        : note("The store has no text for this query."),
    };
  });
  const history = { every: spec.collector, request: { id } };
  const charts = [
    chartPanel(server, "Executions", "query_history", {
      ...history,
      only: /^executions$/,
      stack: true,
      sparse: true,
      caption: perBucket,
    }),
    chartPanel(server, "Time of one execution", "query_history", { ...history, only: /_ms$/ }),
  ];
  return [text, h("div", { class: "lanes paired" }, charts), planPanel(server, id)];
}
