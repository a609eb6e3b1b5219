// What is firing, what has fired, and what is muted.

import { badge, h, note } from "../lib/dom.js";
import { formatNumber } from "../lib/format.js";
import { table } from "../lib/table.js";
import { minute } from "../lib/time.js";
import { fixed, serverPath } from "../lib/view.js";

/** @import {Row} from "../lib/api.js" */
/** @import {Page} from "../lib/page.js" */

/**
 * @param {number} n
 * @param {string} unit
 */
const quantity = (n, unit) => (/^(percent|bytes)$/.test(unit) ? formatNumber(n, unit) : `${formatNumber(n)} ${unit}`);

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
  ) =>
    page.panel(title, async () => {
      const answer = await page.ask({ question, name: server, limit: 5000 });
      const data = { ...answer, rows: answer.rows.filter((row) => !server || !row.server || row.server === server) };
      const show = columns.split(" ").filter((name) => name !== "server" || !server);
      return {
        data,
        description: answer.description,
        body: data.rows.length > 0 ? table(view, data, { id: question, show, cells }) : note(none),
      };
    });
  return [
    panel("Firing now", "firing_alerts", "severity server rule subject value since detail", "No alert is firing."),
    panel(
      "Alert history",
      "alert_history",
      "time event severity server rule subject value detail channels",
      "No alert fired or resolved in this range.",
    ),
    panel("Mutes", "mutes", "server rule subject reason expires_at", "Nothing is muted."),
  ];
}

/** @param {Page} page */
export const alertsPage = (page) => ({
  title: "Alerts",
  ranged: true,
  body: h("div", { class: "panels" }, alertPanels(page)),
});
