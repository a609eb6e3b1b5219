// A table that sorts, grows a page at a time, and keeps both in the address.

import { button, h, note } from "./dom.js";
import { formatValue, headingOf, isNumber, plural } from "./format.js";

/** @import {Column, Row, Table, Value} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {View} from "./view.js" */
/**
 * @typedef {object} TableOptions
 * @property {string} [id] names its order in the address; without one it does not sort
 * @property {string[]} [show] the columns to draw; an export has them all
 * @property {string} [bar] a column that is also drawn as bars
 * @property {Record<string, (row: Row, text: string) => Child | Child[]>} [cells] how to draw some columns
 * @property {boolean} [rawHeadings] the columns' own names, as SQL has them
 * @property {number} [pageSize]
 */

const isProse = (/** @type {string} */ name) => /^(message|detail|reason|remarks)$/.test(name);
const isCode = (/** @type {string} */ name) => /(^|_)(text|query|statement|sql|xml|plan|graph)$/.test(name);

/**
 * Unknown values come last, whichever way a column is sorted.
 * @param {Row[]} rows
 * @param {Column} column
 * @param {number} direction
 */
function sorted(rows, column, direction) {
  /** @param {Value | undefined} value */
  const keyOf = (value) => {
    if (value === null || value === undefined || value === "NaN") return null;
    if (column.type === "timestamptz") return Date.parse(String(value));
    return column.type === "int64" ? BigInt(value) : isNumber(column) ? Number(value) : String(value);
  };
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => ({ row, key: keyOf(row[column.name]) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (
      direction *
      (typeof a === "string" || typeof b === "string"
        ? collator.compare(String(a), String(b))
        : Number(a > b) - Number(a < b))
    );
  });
  return keyed.map(({ row }) => row);
}

/**
 * @param {string} text
 * @param {number} longest
 */
export function folded(text, longest) {
  if (text.length <= longest && !text.includes("\n")) return text;
  return h("details", {}, h("summary", {}, text.slice(0, 300)), h("pre", {}, text));
}

/**
 * @param {View} view
 * @param {Table} data
 * @param {TableOptions} [options]
 */
export function table(view, data, { id, show, bar, cells = {}, rawHeadings, pageSize = 50 } = {}) {
  const columns = show ? show.flatMap((name) => data.columns.filter((c) => c.name === name)) : data.columns;
  const orderName = `sort.${id}`;
  const largest = bar
    ? Math.max(bar.endsWith("_percent") ? 100 : 0, ...data.rows.map((row) => Number(row[bar]) || 0))
    : 0;
  const body = h("tbody");
  const foot = h("div", { class: "table-foot" });
  let shown = Math.max(Number(view.get(`rows.${id}`)) || 0, pageSize);

  /**
   * @param {Row} row
   * @param {Column} column
   */
  function cell(row, column) {
    const { name } = column;
    const value = row[name] ?? null;
    const text = formatValue(value, column, view.zone);
    const kind = isNumber(column)
      ? "number"
      : column.type === "text" && isCode(name)
        ? "code"
        : isProse(name)
          ? "prose"
          : column.type;
    const share = name === bar && largest > 0 ? (Number(value) || 0) / largest : undefined;
    const classes = [kind, value === null && "null", share !== undefined && "bar"].filter(Boolean).join(" ");
    const title =
      value === null ? "unknown" : text === String(value) && kind !== "code" ? undefined : String(value).slice(0, 1000);
    return h(
      "td",
      { class: classes, title, "--share": share },
      cells[name]?.(row, text) ?? folded(text, isProse(name) ? 400 : 60),
    );
  }

  const headers = columns.map((column) => {
    const label = rawHeadings ? column.name : headingOf(column.name);
    const resort = () => {
      const [first, second] = isNumber(column) || column.type === "timestamptz" ? ["-", ""] : ["", "-"];
      view.remember(orderName, (view.get(orderName) === first + column.name ? second : first) + column.name);
      draw();
    };
    return h(
      "th",
      { scope: "col", class: isNumber(column) && "number", title: column.description },
      id ? button(label, resort) : label,
    );
  });

  function draw() {
    const order = view.get(orderName);
    const by = columns.find((column) => column.name === order.replace(/^-/, ""));
    const direction = order.startsWith("-") ? -1 : 1;
    for (const [i, header] of headers.entries()) {
      header.ariaSort = columns[i] !== by ? null : direction < 0 ? "descending" : "ascending";
    }
    const rows = (by ? sorted(data.rows, by, direction) : data.rows).slice(0, shown);
    body.replaceChildren(
      ...rows.map((row) =>
        h(
          "tr",
          {},
          columns.map((column) => cell(row, column)),
        ),
      ),
    );
    foot.replaceChildren();
    if (shown < data.rows.length)
      foot.append(button(`Show more of ${plural(data.rows.length, "row")}`, more, { class: "quiet" }));
    else if (data.truncated)
      foot.append(note(`These are the first ${plural(data.rows.length, "row")}. A shorter range shows others.`));
  }

  function more() {
    shown += 4 * pageSize;
    if (id) view.remember(`rows.${id}`, String(shown));
    const first = body.rows.length;
    draw();
    // The button may have gone, and the keyboard would start again at the top.
    body.rows[first]?.setAttribute("tabindex", "-1");
    body.rows[first]?.focus({ preventScroll: true });
  }

  draw();
  return h("div", {}, h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headers)), body)), foot);
}
