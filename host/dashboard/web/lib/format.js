// Spells values for people. Exports keep them exact.

import { formatTime } from "./time.js";

/** @import {Column, Value} from "./api.js" */
/** @import {Zone} from "./time.js" */

export const unknown = "–";

/** @type {Record<string, number>} */
const inMilliseconds = { us: 0.001, ms: 1, s: 1000 };
/** @type {Record<string, number>} */
const inBytes = { bytes: 1, kB: 1024, MB: 1024 ** 2 };
/** @type {Record<string, string>} */
const unitBySuffix = { us: "us", ms: "ms", seconds: "s", bytes: "bytes", kb: "kB", mb: "MB", percent: "percent" };
const suffix = /_(us|ms|seconds|bytes|kb|mb|percent)(_per_second)?$/;

/**
 * A column's declared unit, or the one that its name ends in.
 * @param {Column} column
 */
export function unitOf(column) {
  const [, unit = "", rate] = column.name.match(suffix) ?? [];
  return column.unit ?? (unitBySuffix[unit] ?? "") + (rate ? "/s" : "");
}

/**
 * A column's name as a heading. Its values show the unit.
 * @param {string} name
 */
export function headingOf(name) {
  const words = name
    .replace(suffix, "")
    .replace(/^(database|query|table|slot|file)_(name|text)$/, "$1")
    .replace("sql_server", "SQL Server")
    .replace(/_per_second$/, "/s")
    .replaceAll("_", " ");
  const spelt = words
    .replace(/\b(cpu|id|pid|wal|sql|xid|lsn|utc|checkdb)\b/g, (word) => word.toUpperCase())
    .replace(/\bio\b/, "I/O");
  return spelt.charAt(0).toUpperCase() + spelt.slice(1);
}

const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
function plain(n) {
  const size = Math.abs(n);
  if (size >= 1e18 || (size > 0 && size < 1e-4)) return n.toExponential(1);
  return (size >= 1e6 ? compact : size >= 100 ? whole : threeDigits).format(n);
}

/** @type {[number, string][]} */
const durations = [
  [0.001, "µs"],
  [1, "ms"],
  [1000, "s"],
  [60_000, "min"],
  [3_600_000, "h"],
  [86_400_000, "d"],
];
/** @type {[number, string][]} */
const sizes = ["B", "kB", "MB", "GB", "TB", "PB"].map((name, i) => [1024 ** i, name]);

/**
 * The multiple in which a quantity reads best, counted in its own unit, and that multiple's name.
 * @param {number} n
 * @param {string} unit
 * @returns {[number, string]}
 */
export function scaleOf(n, unit) {
  const [base = "", rate] = unit.split("/");
  const factor = inMilliseconds[base] ?? inBytes[base];
  if (typeof factor !== "number") return [1, base === "percent" ? "%" : ""];
  const scales = base in inBytes ? sizes : durations;
  const [size, name] = scales.findLast(([size]) => size <= (Math.abs(n) || 1) * factor) ?? scales[0] ?? [1, ""];
  return [size / factor, ` ${name}${rate ? "/s" : ""}`];
}

/**
 * @param {number} n
 * @param {string} [unit]
 */
export function formatNumber(n, unit = "") {
  if (!Number.isFinite(n)) return String(n);
  if (unit === "percent" && n > 0 && n < 0.05) return "<0.1%";
  const [size, name] = scaleOf(n, unit);
  return plain(unit === "percent" ? Math.round(n * 10) / 10 : n / size) + name;
}

/** @param {Column} column */
export const isNumber = (column) => /^(int64|float64|decimal)/.test(column.type);

/**
 * @param {Value | undefined} value
 * @param {Column} column
 * @param {Zone} zone
 */
export function formatValue(value, column, zone) {
  if (value === null || value === undefined) return unknown;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (column.type === "timestamptz") return formatTime(Date.parse(String(value)), zone);
  if (column.type === "timestamp") return String(value).slice(0, 19).replace("T", " ");
  const unit = unitOf(column);
  // An integer without a unit may be an id, and a decimal is there for its digits.
  return column.type === "float64" || (isNumber(column) && unit) ? formatNumber(Number(value), unit) : String(value);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${whole.format(n)} ${noun}${n === 1 ? "" : "s"}`;
