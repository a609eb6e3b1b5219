// A chart over the view's range. All on a page share one time axis and one cursor.

import { h, svg } from "./dom.js";
import { formatNumber, headingOf, isNumber, scaleOf, unknown } from "./format.js";
import { formatTime, timeTicks } from "./time.js";

/** @import {Table} from "./api.js" */
/** @import {View} from "./view.js" */
/** @typedef {{name: string, colour: string, points: Map<number, number>}} Series A bucket without a point is unknown. */
/**
 * @typedef {object} ChartOptions
 * @property {string} title
 * @property {number} bucket milliseconds
 * @property {string} [unit]
 * @property {boolean} [stack] bars that add up, in place of lines
 * @property {number} [top] the least value at which the axis ends
 * @property {number[]} [observed] the buckets in which no row means zero
 * @property {{hint: string, go: (end: number) => void}} [drill] what a click or Space does with a bucket
 */

const margin = { left: 58, right: 14, top: 8, bottom: 20 };
const height = 108;
const floor = height - margin.bottom;
const fixedColours = new Map(
  Object.entries({
    other: "rest",
    Failed: "critical",
    Deadlocks: "critical",
    "Blocked sessions": "c3",
    Succeeded: "ok",
    CPU: "ok",
  }),
);

/**
 * Reads rows of (time, series, value), or of a time and a number for each series.
 * @param {Table} data
 * @param {Map<string, number>} palette the colours that names have had on this page
 * @returns {Series[]}
 */
export function seriesOf({ columns, rows }, palette) {
  const long = columns.some((column) => column.name === "series");
  const numbers = columns.filter(isNumber);
  /** @type {Map<string, Map<number, number>>} */
  const byName = new Map();
  for (const column of numbers) {
    for (const row of rows) {
      const value = row[column.name];
      if (typeof value !== "number") continue; // unknown, NaN or infinite
      const name = long ? String(row.series ?? unknown) : headingOf(column.name);
      byName.set(name, (byName.get(name) ?? new Map()).set(Date.parse(String(row.time)), value));
    }
  }
  const weight = (/** @type {[string, Map<number, number>]} */ [name, points]) =>
    name === "other" ? -1 : [...points.values()].reduce((sum, value) => sum + Math.abs(value), 0);
  const ordered = long ? [...byName].sort((a, b) => weight(b) - weight(a)) : [...byName];
  const names = ordered.map(([name]) => name).filter((name) => !fixedColours.has(name));
  const colours = coloursOf(names, long ? palette : new Map());
  return ordered.map(([name, points]) => ({
    name,
    points,
    colour: `var(--${fixedColours.get(name) ?? `c${(colours.get(name) ?? 0) % 8}`})`,
  }));
}

/**
 * A name keeps its colour from chart to chart and at each refresh, unless another in its chart has that one.
 * @param {string[]} names
 * @param {Map<string, number>} palette
 */
function coloursOf(names, palette) {
  /** @type {Map<string, number>} */
  const colours = new Map();
  for (const name of names.toSorted((a, b) => Number(palette.has(b)) - Number(palette.has(a)))) {
    const taken = new Set(colours.values());
    const choices = [palette.get(name), ...names.keys()];
    const colour = choices.find((choice) => choice !== undefined && !taken.has(choice)) ?? 0;
    colours.set(name, colour);
    if (!palette.has(name)) palette.set(name, colour);
  }
  return colours;
}

/**
 * A line that stops wherever a bucket has no point. A point on its own is a dot.
 * @param {Map<number, number>} points
 * @param {number} bucket
 * @param {(time: number) => number} x
 * @param {(value: number) => number} y
 */
export function trace(points, bucket, x, y) {
  /** @type {number[][]} */
  const runs = [];
  for (const time of [...points.keys()].sort((a, b) => a - b)) {
    if (points.has(time - bucket)) runs.at(-1)?.push(time);
    else runs.push([time]);
  }
  const across = (/** @type {number | undefined} */ time) => x((time ?? 0) + bucket / 2).toFixed(1);
  return runs.flatMap((run) => {
    const d = `M${run.map((time) => `${across(time)} ${y(points.get(time) ?? 0).toFixed(1)}`).join("L")}h0`;
    const area = svg("path", { class: "area", d: `${d}V${y(0)}H${across(run[0])}Z` });
    return [area, svg("path", { class: run.length > 1 ? "line" : "line dot", d })];
  });
}

/**
 * @param {number} size
 * @param {string} unit
 */
function roundUp(size, unit) {
  if (size <= 0) return 0;
  const [scale] = scaleOf(size, unit);
  const power = scale * 10 ** Math.floor(Math.log10(size / scale));
  return power * ([1, 2, 3, 4, 6, 8].find((n) => n * power >= size) ?? 10);
}

/**
 * @param {View} view
 * @param {Series[]} series
 * @param {ChartOptions} options
 */
export function chart(view, series, { title, bucket, unit = "", stack, top = 0, observed = [], drill }) {
  const { from, to, zone } = view;
  const times = [...new Set([...observed, ...series.flatMap((s) => [...s.points.keys()])])].sort((a, b) => a - b);
  const valuesAt = (/** @type {number} */ time) => series.map((s) => s.points.get(time) ?? 0);
  const extremes = times.flatMap((time) => (stack ? [valuesAt(time).reduce((a, b) => a + b, 0)] : valuesAt(time)));
  const highest = extremes.reduce((a, b) => Math.max(a, b), 0);
  // Shares that were each rounded may add up to a little over 100.
  const high = highest <= top * 1.01 ? top || 1 : roundUp(highest, unit);
  const low = 0 - roundUp(-extremes.reduce((a, b) => Math.min(a, b), 0), unit);

  let width = 0;
  const span = () => width - margin.left - margin.right;
  const x = (/** @type {number} */ time) =>
    margin.left + Math.min(Math.max((time - from) / (to - from), 0), 1) * span();
  const y = (/** @type {number} */ value) => floor - ((value - low) / (high - low)) * (floor - margin.top);

  const drawing = svg("svg", { height, "aria-hidden": "true" });
  const cursor = h("div", { class: "cursor", hidden: true });
  const brush = h("div", { class: "brush", hidden: true });
  const tip = h("div", { class: "tip", role: "status" });
  const label = `${title}. Arrow keys read the points, and Enter zooms in.${drill ? ` Space shows ${drill.hint}.` : ""}`;
  const plot = h(
    "div",
    { class: "plot", tabindex: 0, role: "group", "aria-label": label },
    drawing,
    cursor,
    brush,
    tip,
  );

  function axes() {
    const grid = [low, (low + high) / 2, high].flatMap((value) => [
      svg("line", { x1: margin.left, x2: width - margin.right, y1: y(value), y2: y(value) }),
      svg("text", { x: margin.left - 7, y: y(value) + 4, "text-anchor": "end" }, formatNumber(value, unit)),
    ]);
    const ticks = timeTicks(from, to, zone, span() / 84).flatMap(({ instant, label }) => [
      svg("line", { x1: x(instant), x2: x(instant), y1: floor, y2: floor + 4 }),
      svg(
        "text",
        { class: "time", x: Math.min(x(instant), width - 3 * label.length), y: height - 3, "text-anchor": "middle" },
        label,
      ),
    ]);
    return svg("g", { class: "axes" }, grid, ticks);
  }

  /** @param {number} time */
  const edges = (time) => {
    const [left, right] = [x(time), x(time + bucket)];
    return [left.toFixed(1), Math.max(right - (right - left > 4 ? 1 : 0), left + 0.5).toFixed(1)];
  };

  function bars() {
    /** @type {Map<number, number>} */
    const stacked = new Map();
    const known = svg("path", {
      class: "known",
      d: times.map((time) => `M${edges(time)[0]} ${y(0)}H${edges(time)[1]}`).join(""),
    });
    const shapes = series.map(({ points, colour }) => {
      const boxes = [...points].map(([time, value]) => {
        const [left, right] = edges(time);
        const base = stacked.get(time) ?? 0;
        stacked.set(time, base + value);
        return `M${left} ${y(base).toFixed(1)}H${right}V${y(base + value).toFixed(1)}H${left}Z`;
      });
      return svg("path", { class: "bars", "--colour": colour, d: boxes.join("") });
    });
    return [known, ...shapes];
  }

  const lines = () =>
    series
      .map(({ points, colour }) =>
        svg("g", { "--colour": colour, class: series.length > 2 && "many" }, trace(points, bucket, x, y)),
      )
      .reverse();

  new ResizeObserver(() => {
    width = plot.clientWidth;
    if (span() > 0) drawing.replaceChildren(axes(), ...(stack ? bars() : lines()));
  }).observe(plot);

  /** @type {number | undefined} */
  let pointed;
  plot.addEventListener("cursor", (event) => {
    const time = /** @type {CustomEvent<number | null>} */ (event).detail;
    cursor.hidden = time === null;
    cursor.style.left = `${x(time ?? 0)}px`;
  });

  /** @param {number | undefined} time */
  function point(time) {
    pointed = time;
    for (const other of document.querySelectorAll(".plot"))
      other.dispatchEvent(new CustomEvent("cursor", { detail: time }));
    tip.replaceChildren();
    if (time === undefined) return;
    const start = Math.floor(time / bucket) * bucket;
    const known = times.includes(start);
    const entries = series
      .filter((s) => known && (!stack || s.points.has(start)))
      .map((s) => {
        const value = s.points.get(start);
        return h("div", {}, swatch(s, title), h("b", {}, value === undefined ? unknown : formatNumber(value, unit)));
      });
    tip.append(
      h("time", {}, formatTime(start, zone, bucket < 60_000)),
      ...(entries.length > 0 ? entries : [known ? "None" : "No data"]),
      ...(drill && known ? [h("i", {}, `Click for ${drill.hint}`)] : []),
    );
    tip.style.left = `${x(time) > width / 2 ? Math.max(x(time) - tip.offsetWidth - 12, 0) : x(time) + 12}px`;
  }

  /** @param {number} time */
  function drillAt(time) {
    const start = Math.floor(time / bucket) * bucket;
    if (times.includes(start)) drill?.go(start + bucket);
  }

  /** @type {number | undefined} */
  let anchor;
  const timeAt = (/** @type {PointerEvent} */ event) =>
    from +
    Math.min(Math.max((event.clientX - plot.getBoundingClientRect().left - margin.left) / span(), 0), 1) * (to - from);
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    anchor = timeAt(event);
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    const time = timeAt(event);
    point(time);
    brush.hidden = anchor === undefined;
    brush.style.left = `${x(Math.min(time, anchor ?? time))}px`;
    brush.style.width = `${Math.abs(x(time) - x(anchor ?? time))}px`;
  });
  plot.addEventListener("pointerup", (event) => {
    const time = timeAt(event);
    if (anchor === undefined) return;
    if (Math.abs(x(time) - x(anchor)) > 5) view.zoom(Math.min(time, anchor), Math.max(time, anchor));
    else if (event.pointerType !== "touch") drillAt(time); // a tap reads the point
  });
  plot.addEventListener("lostpointercapture", () => {
    anchor = undefined;
    brush.hidden = true;
  });
  plot.addEventListener("pointerleave", () => point(undefined));
  plot.addEventListener("blur", () => point(undefined));
  plot.addEventListener("keydown", (event) => {
    const centres = times.map((time) => time + bucket / 2);
    const here = pointed ?? to + bucket;
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => point(centres.findLast((time) => time < here) ?? centres[0]),
      ArrowRight: () => point(centres.find((time) => time > here) ?? centres.at(-1)),
      Home: () => point(centres[0]),
      End: () => point(centres.at(-1)),
      Escape: () => point(undefined),
      ...(drill && pointed !== undefined && { " ": () => drillAt(here) }),
      Enter: () =>
        view.zoom((pointed ?? (from + to) / 2) - (to - from) / 8, (pointed ?? (from + to) / 2) + (to - from) / 8),
    };
    if (event.altKey || event.metaKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]?.();
  });
  return plot;
}

/**
 * @param {Series} series
 * @param {string} unnamed
 */
const swatch = ({ name, colour }, unnamed) =>
  h("span", { class: "swatch", "--colour": colour, title: name }, name || unnamed);

/**
 * @param {Series[]} series
 * @param {string} title
 * @param {string} [caption]
 */
export const legend = (series, title, caption) =>
  h(
    "div",
    { class: "legend" },
    caption && h("i", {}, caption),
    series.filter((s) => s.name && s.name !== title).map((s) => swatch(s, "")),
  );
