// Reads SQL Server's showplan XML and PostgreSQL's JSON plans, and draws either as a tree.

import { badge, h, note } from "./dom.js";
import { table } from "./table.js";
import { own, parseXML } from "./xml.js";

/** @import {Row, Table} from "./api.js" */
/** @import {View} from "./view.js" */
/**
 * @typedef {object} Step
 * @property {string} operator
 * @property {string} object
 * @property {number} cost with its inputs'
 * @property {number | null} estimated rows in all its executions
 * @property {number | null} actual
 * @property {string[]} conditions
 * @property {string[]} warnings
 * @property {Step[]} inputs
 */
/** @typedef {{text: string, advice: string[], root: Step}} Statement */

const total = (/** @type {number[]} */ numbers) => numbers.reduce((a, b) => a + b, 0);
const spaced = (/** @type {string} */ name) => name.replace(/([a-z])([A-Z])/g, "$1 $2");

/**
 * @param {Element} element
 * @param {string[]} attributes
 */
const dotted = (element, attributes) =>
  attributes.flatMap((name) => element.getAttribute(name)?.replace(/^\[|\]$/g, "") ?? []).join(".");

/** @param {Element} parent */
const expressions = (parent) =>
  own(parent, "ScalarOperator").map((scalar) => scalar.getAttribute("ScalarString") ?? "");

/** @type {Record<string, string>} */
const comparisons = { EQ: "=", GE: ">=", GT: ">", LE: "<=", LT: "<" };

/** @param {Element} range */
function seekOf(range) {
  const values = own(range, "RangeExpressions").flatMap(expressions);
  const scan = range.getAttribute("ScanType") ?? "";
  const columns = own(range, "RangeColumns").flatMap((list) => own(list, "ColumnReference"));
  return columns.map((column, i) => `${column.getAttribute("Column")} ${comparisons[scan] ?? scan} ${values[i]}`);
}

/** @param {Element} parent */
function warningsOf(parent) {
  const names = own(parent, "Warnings", "RelOp").flatMap((w) => [
    ...w.getAttributeNames(),
    ...[...w.children].map((child) => child.localName),
  ]);
  return [...new Set(names)].map(spaced);
}

/**
 * @param {Element} op
 * @returns {Step}
 */
function showplanStep(op) {
  const number = (/** @type {string} */ name) => Number(op.getAttribute(name));
  const [physical, logical] = [op.getAttribute("PhysicalOp") ?? "", op.getAttribute("LogicalOp") ?? ""];
  const threads = own(op, "RunTimeCountersPerThread");
  const lookup =
    physical !== "RID Lookup" &&
    own(op, "IndexScan").some((scan) => /^(1|true)$/.test(scan.getAttribute("Lookup") ?? ""));
  const seeks = ["Prefix", "StartRange", "EndRange"].flatMap((name) => own(op, name)).flatMap(seekOf);
  const filters = ["Predicate", "ProbeResidual", "Residual"].flatMap((name) => own(op, name)).flatMap(expressions);
  return {
    operator: lookup ? "Key Lookup" : physical.includes(logical) ? physical : `${physical} (${logical})`,
    object: own(op, "Object")
      .map((object) => dotted(object, ["Schema", "Table", "Index"]))
      .join(", "),
    cost: number("EstimatedTotalSubtreeCost"),
    estimated: number("EstimateRows") * (1 + number("EstimateRebinds") + number("EstimateRewinds")),
    actual: threads.length > 0 ? total(threads.map((thread) => Number(thread.getAttribute("ActualRows")))) : null,
    conditions: [
      ...(seeks.length > 0 ? [`Seek: ${seeks.join(" AND ")}`] : []),
      ...filters.map((filter) => `Where: ${filter}`),
    ],
    warnings: warningsOf(op),
    inputs: own(op, "RelOp").map(showplanStep),
  };
}

/** @param {Element} index */
function missingIndex(index) {
  const groups = own(index, "ColumnGroup").map(
    (group) =>
      `${group.getAttribute("Usage")?.toLowerCase()} (${own(group, "Column")
        .map((column) => dotted(column, ["Name"]))
        .join(", ")})`,
  );
  return `Missing index on ${dotted(index, ["Schema", "Table"])}: ${groups.join(", ")}; impact ${index.parentElement?.getAttribute("Impact")}%`;
}

/**
 * @param {string} text
 * @returns {Statement[]}
 */
function readShowplan(text) {
  return [...parseXML(text).querySelectorAll("QueryPlan")].flatMap((plan) =>
    own(plan, "RelOp").map((root) => ({
      text: plan.closest("[StatementText]")?.getAttribute("StatementText")?.trim() ?? "",
      advice: [...warningsOf(plan), ...own(plan, "MissingIndex", "RelOp").map(missingIndex)],
      root: showplanStep(root),
    })),
  );
}

/**
 * @param {Record<string, any>} node
 * @returns {Step}
 */
function explainStep(node) {
  const loops = node["Actual Loops"] ?? 1;
  const kind = node["Join Type"] ?? node.Strategy ?? node.Operation;
  const spilled = node["Sort Space Type"] === "Disk" || node["Hash Batches"] > 1;
  return {
    operator: `${node["Parallel Aware"] ? "Parallel " : ""}${node["Node Type"]}${kind && kind !== "Plain" ? ` (${kind})` : ""}`,
    object: [node.Schema, node["Relation Name"] ?? node["CTE Name"] ?? node["Function Name"], node["Index Name"]]
      .filter(Boolean)
      .join("."),
    cost: Number(node["Total Cost"] ?? 0),
    estimated: "Plan Rows" in node ? node["Plan Rows"] * (loops || 1) : null,
    actual: "Actual Rows" in node ? node["Actual Rows"] * loops : null,
    conditions: Object.entries(node)
      .filter(([name]) => /(Cond|Key|^(Join |One-Time )?Filter)$/.test(name))
      .map(([name, value]) => `${name}: ${[value].flat().join(", ")}`),
    warnings: spilled ? ["Spilled to disk"] : [],
    inputs: (node.Plans ?? []).map(explainStep),
  };
}

/**
 * @param {string} text
 * @returns {Statement[]}
 */
export function readPlan(text) {
  if (text.trim().startsWith("<")) return readShowplan(text);
  return [JSON.parse(text)]
    .flat()
    .map((entry) => ({ text: entry["Query Text"] ?? "", advice: [], root: explainStep(entry.Plan ?? entry) }));
}

/**
 * A row for each step. Its cost is its own, as a share of the statement's.
 * @param {Step} root
 * @returns {Table}
 */
export function planTable(root) {
  /**
   * @param {Step} step
   * @param {number} depth
   * @returns {Row[]}
   */
  const flatten = (step, depth) => [
    {
      depth,
      operator: step.operator,
      object: step.object,
      cost_percent: Math.max(step.cost - total(step.inputs.map((input) => input.cost)), 0),
      estimated_rows: step.estimated,
      actual_rows: step.actual,
      conditions: step.conditions.join("\n"),
      warnings: step.warnings.join(", "),
    },
    ...step.inputs.flatMap((input) => flatten(input, depth + 1)),
  ];
  const rows = flatten(root, 0);
  const cost = total(rows.map((row) => Number(row.cost_percent)));
  for (const row of rows) row.cost_percent = cost > 0 ? (100 * Number(row.cost_percent)) / cost : null;
  const numbers = ["depth", "cost_percent", "estimated_rows", "actual_rows"];
  return {
    rows,
    columns: Object.keys(rows[0] ?? {}).map((name) => ({ name, type: numbers.includes(name) ? "float64" : "text" })),
  };
}

/**
 * @param {View} view
 * @param {Statement} statement
 */
export function planTree(view, { advice, root }) {
  const data = planTable(root);
  const show = [
    "operator",
    "object",
    "cost_percent",
    "estimated_rows",
    ...(root.actual === null ? [] : ["actual_rows"]),
    "conditions",
  ];
  const operator = (/** @type {Row} */ row, /** @type {string} */ text) =>
    h(
      "span",
      { class: row.depth ? "step input" : "step", "--depth": Number(row.depth) },
      text,
      Boolean(row.warnings) && badge(String(row.warnings), "warning"),
    );
  return h(
    "div",
    { class: "plan" },
    advice.map((text) => note(text, "warning")),
    table(view, data, { show, bar: "cost_percent", cells: { operator }, pageSize: 300 }),
  );
}
