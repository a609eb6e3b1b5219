// A page is panels that each fetch their own data, and fetch it again as time moves on.

import { ask } from "./api.js";
import { toCSV } from "./csv.js";
import { button, download, h, note, present } from "./dom.js";

/** @import {Request, Table} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {View} from "./view.js" */
/**
 * @typedef {object} Content
 * @property {Child | Child[]} body
 * @property {Child} [aside] goes beside the title
 * @property {Table} [data] what the panel exports
 * @property {string} [description]
 */

export class Page {
  /** @type {((politely: boolean) => Promise<void>)[]} */
  #loaders = [];
  #abort = new AbortController();
  signal = this.#abort.signal;
  /** The server that the page is about, if any. */
  server = "";
  /** @type {Map<string, number>} the colour of each series */
  palette = new Map();
  /** @type {() => void | Promise<void>} fetches again what several panels share */
  beforeRefresh = () => {};

  /** @param {View} view */
  constructor(view) {
    this.view = view;
  }

  /**
   * Asks about this page's server and range.
   * @param {Request} request
   */
  ask(request) {
    return ask({ server: this.server, from: this.view.from, to: this.view.to, ...request }, this.signal);
  }

  /**
   * An element that is filled now, and again at each refresh unless someone is using it. What has an id keeps the focus instead.
   * @param {HTMLElement} element
   * @param {() => Promise<(Child | Child[])[]>} load
   * @param {(message: string) => (Child | Child[])[]} failed
   */
  live(element, load, failed = (message) => [note(message, "critical")]) {
    const inUse = () =>
      element.matches(":has(:focus-visible:not([id]), details[open], .plot:hover)") ||
      (!getSelection()?.isCollapsed && getSelection()?.containsNode(element, true));
    const fill = async (politely = false) => {
      const children = await load().catch((error) => failed(error.message));
      if (this.signal.aborted || (politely && inUse())) return;
      const scrolled = [...element.querySelectorAll(".scroll")].map((box) => ({
        left: box.scrollLeft,
        top: box.scrollTop,
      }));
      const focused = element.querySelector(":focus")?.id;
      element.replaceChildren(...present(children));
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
      for (const [i, box] of element.querySelectorAll(".scroll").entries()) box.scrollTo(scrolled[i]);
      element.ariaBusy = null;
    };
    element.ariaBusy = "true";
    this.#loaders.push(fill);
    fill();
    return element;
  }

  /**
   * @param {string} title
   * @param {() => Promise<Content>} load
   * @param {string} [kind]
   */
  panel(title, load, kind = "") {
    const frame = (/** @type {Content} */ { body, aside, data, description }) => [
      h("header", {}, h("h2", { title: description }, title), aside, data && this.exportButton(title, data)),
      body,
    ];
    const section = h("section", { class: `panel ${kind}`, "aria-label": title }, ...frame({ body: note("Loading…") }));
    return this.live(
      section,
      async () => frame(await load()),
      (message) => frame({ body: note(message, "critical") }),
    );
  }

  /**
   * @param {string} title
   * @param {Table} data
   */
  exportButton(title, data) {
    const name = `${[this.server, title]
      .join(" ")
      .trim()
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "-")}.csv`;
    const attributes = { class: "quiet export", "aria-label": `Export ${title} as CSV` };
    return data.rows.length > 0 && button("CSV", () => download(name, toCSV(data, this.view.zone)), attributes);
  }

  async refresh() {
    this.view.advance();
    await this.beforeRefresh();
    await this.redraw(true);
  }

  async redraw(politely = false) {
    await Promise.all(this.#loaders.map((load) => load(politely)));
  }

  /** Cancels the questions under way, in the store too. */
  close() {
    this.#abort.abort();
  }
}
