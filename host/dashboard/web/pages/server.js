// One server's tabs.

import { now } from "../lib/api.js";
import { h, note } from "../lib/dom.js";
import { day, minute, namedZone, observedZone } from "../lib/time.js";
import { serverNamed, serverPath } from "../lib/view.js";
import { alertPanels } from "./alerts.js";
import { collectionOf } from "./collection.js";
import { collectorsTab } from "./collector.js";
import { layoutOf } from "./layouts.js";

/** @import {Page} from "../lib/page.js" */
/** @import {Zone} from "../lib/time.js" */
/** @import {Tab} from "./layouts.js" */

/**
 * The zone that the server names, or else the offsets that it has been seen to have.
 * @param {Page} page
 * @returns {Promise<Zone>}
 */
export async function serverZone(page) {
  const to = Math.max(page.view.to, now());
  const from = Math.min(page.view.from, to - 31 * day);
  const { rows } = await page.ask({ question: "clock", from, to }).catch(() => ({ rows: [] }));
  try {
    return namedZone(String(rows.at(-1)?.zone));
  } catch {
    const known = rows.filter((row) => typeof row.offset_minutes === "number");
    if (known.length === 0) throw new Error("This server's time zone has not been collected. Choose it by name.");
    return observedZone(
      known.map((row) => ({ since: Date.parse(String(row.since)), offset: Number(row.offset_minutes) * minute })),
    );
  }
}

/** @param {Page} page */
export async function serverPage(page) {
  const { view } = page;
  const [, escaped = "", tabName = ""] = view.path;
  page.server = serverNamed(escaped);
  const collection = await collectionOf(page);
  if (view.get("tz") === "server") {
    view.zone = await serverZone(page).catch((error) => {
      view.problem = `${error.message} Times are in ${view.zone.name}.`;
      return view.zone;
    });
  }
  const server = { page, collection };
  page.beforeRefresh = async () => {
    server.collection = await collectionOf(page).catch(() => server.collection);
  };
  const layout = layoutOf(collection.engine);
  /** @type {Record<string, Tab>} */
  const tabs = { ...layout.tabs, Collectors: collectorsTab, Alerts: () => alertPanels(page) };
  const names = Object.keys(tabs);
  const slug = (/** @type {string} */ name) => name.toLowerCase().replaceAll(" ", "-");
  const current = tabName ? names.find((name) => slug(name) === tabName) : names[0];
  const link = (/** @type {string} */ name) =>
    h(
      "a",
      {
        id: `tab-${slug(name)}`,
        href: view.link(serverPath(page.server, slug(name))),
        "aria-current": name === current && "page",
      },
      name,
    );
  const trouble = page.live(h("div"), async () => {
    const [first, ...others] = server.collection.streams.filter((stream) => stream.failing);
    const more = others.length > 0 ? ` and ${others.length} more are` : " is";
    return [first && note(`${first.collector}${more} failing: ${first.message}`, "critical")];
  });
  return {
    title: page.server,
    subtitle: layout.name,
    ranged: true,
    body: [
      h("nav", { class: "tabs", "aria-label": "Server" }, names.map(link)),
      trouble,
      h("div", { class: "panels" }, tabs[current ?? ""]?.(server) ?? note(`There is no tab “${tabName}”.`, "warning")),
    ],
  };
}
