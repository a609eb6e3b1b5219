// CSV that a spreadsheet opens safely, in the form that `tidemark query --format csv` writes.

import { isNumber } from "./format.js";
import { exactTime } from "./time.js";

/** @import {Table} from "./api.js" */
/** @import {Zone} from "./time.js" */

/** @param {string} text */
function quoted(text) {
  const start = text.replace(/^[' \n]+/, "");
  const formula = /^[=+\-@\t\r]/.test(start) && !/^-\d+(\.\d+)?$/.test(start);
  return `"${formula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/**
 * NULL is an empty field. The byte order mark has Excel read the file as UTF-8.
 * @param {Table} table
 * @param {Zone} zone
 */
export function toCSV({ columns, rows }, zone) {
  const lines = rows.map((row) =>
    columns.map((column) => {
      const value = row[column.name] ?? null;
      if (value === null) return "";
      if (column.type === "timestamptz") return exactTime(String(value), zone);
      return typeof value !== "string" || isNumber(column) ? String(value) : quoted(value);
    }),
  );
  return `\ufeff${[columns.map((column) => quoted(column.name)), ...lines].map((line) => `${line.join(",")}\n`).join("")}`;
}
