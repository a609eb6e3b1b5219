// Draws the page that the address names, and keeps it fresh.

import { call, signedIn, signIn, signOut } from "./lib/api.js";
import { button, h, note, present } from "./lib/dom.js";
import { Page } from "./lib/page.js";
import { hour, minute, namedZone, second } from "./lib/time.js";
import { toolbar, zonePicker } from "./lib/toolbar.js";
import { serverPath, View, viewerZone } from "./lib/view.js";
import { alertsPage } from "./pages/alerts.js";
import { collectionPage } from "./pages/collection.js";
import { fleetPage } from "./pages/fleet.js";
import { serverPage, serverZone } from "./pages/server.js";
import { signInPage } from "./pages/signin.js";

/** @import {Child} from "./lib/dom.js" */
/** @typedef {{title: string, subtitle?: string, ranged?: boolean, controls?: Child, body: Child | Child[]}} Drawn */

/** @type {Map<string, (page: Page) => Drawn | Promise<Drawn>>} */
const routes = new Map(
  Object.entries({ "": fleetPage, alerts: alertsPage, collection: collectionPage, server: serverPage }),
);
const themeName = "tidemark.theme";

/** @type {Page | undefined} */
let current;

function toggleTheme() {
  const dark =
    (localStorage.getItem(themeName) ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) ===
    "dark";
  localStorage.setItem(themeName, dark ? "light" : "dark");
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(themeName) ?? "";
}

/** @param {View} view */
function banner(view) {
  const link = (/** @type {string} */ name, /** @type {string} */ route) =>
    h(
      "a",
      { id: `nav-${name}`, href: view.link([route]), "aria-current": (view.path[0] ?? "") === route && "page" },
      name,
    );
  return h(
    "header",
    { class: "banner" },
    h("span", { class: "brand" }, h("img", { src: "assets/icon.svg", alt: "" }), "Tidemark"),
    h("nav", { "aria-label": "Main" }, link("Fleet", ""), link("Alerts", "alerts"), link("Collection", "collection")),
    button("Light or dark", toggleTheme, { id: "theme", class: "quiet" }),
    button("Sign out", signOut, { class: "quiet" }),
  );
}

/**
 * @param {Page} page
 * @param {Drawn} drawn
 */
function content(page, { title, subtitle, ranged, controls, body }) {
  const { view } = page;
  const resolve = async (/** @type {string} */ tz) =>
    tz === "server" && page.server ? serverZone(page) : tz && tz !== "server" ? namedZone(tz) : viewerZone;
  const picker = zonePicker(view, resolve, page.server !== "");
  const heading = h("h1", { id: "title", tabindex: -1 }, title, subtitle && h("small", {}, subtitle));
  const top = h(
    "div",
    { class: "top" },
    heading,
    ranged ? toolbar(view, page.server, picker) : h("div", { class: "toolbar" }, controls, picker.select),
  );
  return h("main", {}, top, view.problem && note(view.problem, "warning"), ...present([body]));
}

/**
 * @param {Page} page
 * @param {boolean} [ranged] it shows a range of time, and not only the present
 */
async function keepFresh(page, ranged) {
  const { view, signal } = page;
  while (view.last || !ranged) {
    await new Promise((wake) => setTimeout(wake, ranged && view.to - view.from > 6 * hour ? 5 * minute : 10 * second));
    if (document.hidden)
      await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    if (signal.aborted) return;
    await page.refresh();
  }
}

/**
 * Takes a link's code out of the address before anything else, and says why if it does not sign in.
 * A host that watches only its own machine opens on that.
 */
async function useLink() {
  const [, code] = location.hash.match(/^#code=(.*)/) ?? [];
  if (code === undefined) return "";
  history.replaceState(null, "", "#/");
  try {
    await signIn(code);
    const [only, other] = (await call("fleet", {})).servers;
    if (only?.engine === "local" && !other)
      history.replaceState(null, "", new View("").link(serverPath(only.server), { last: "15m" }));
    return "";
  } catch (error) {
    return /** @type {Error} */ (error).message;
  }
}

async function show() {
  const problem = await useLink();
  const previous = current;
  previous?.close();
  if (!signedIn()) {
    document.title = "Sign in · Tidemark";
    document.body.replaceChildren(h("main", {}, signInPage(problem, show)));
    return;
  }
  document.querySelector("main")?.setAttribute("aria-busy", "true");
  const page = new Page(new View(location.hash));
  current = page;
  const route =
    routes.get(page.view.path[0] ?? "") ??
    (() => Promise.reject(new Error("The dashboard has no page at this address.")));
  /** @type {Drawn} */
  const drawn = await (async () => route(page))().catch((error) => ({
    title: page.server || "Not found",
    body: note(error.message, "critical"),
  }));
  if (page.signal.aborted) return;

  // A new range or zone leaves the reader where they were. A new page starts at its top.
  const [focused, height] = [document.activeElement?.id ?? "", document.documentElement.scrollHeight];
  const samePage = previous?.view.subject() === page.view.subject();
  document.title = `${drawn.title} · Tidemark`;
  document.body.style.minHeight = samePage ? `${Math.min(height, scrollY + innerHeight)}px` : "";
  document.body.replaceChildren(banner(page.view), content(page, drawn));
  if (!samePage) scrollTo(0, 0);
  (document.getElementById(focused) ?? document.getElementById("title"))?.focus({ preventScroll: true });
  keepFresh(page, drawn.ranged);
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (event.ctrlKey || event.altKey || event.metaKey || document.activeElement?.matches("input, select")) return;
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (element) => element.ariaKeyShortcuts === event.key,
  );
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  if (target instanceof HTMLInputElement) {
    target.focus();
    target.select();
  } else target.click();
}

addEventListener("hashchange", show);
addEventListener("signout", show);
addEventListener("keydown", shortcut);
applyTheme();
show();
