// Draws who waits for whom: a card for each session, and an arrow from each waiter to the holder of its lock.

import { badge, h, note, svg } from "./dom.js";
import { plural } from "./format.js";

/** @typedef {{id: string, title: string, mark?: string, facts: string, text: string}} Session */
/** @typedef {{waiter: string, holder: string, label: string}} Wait */
/** @typedef {{sessions: Session[], waits: Wait[]}} Waits */
/** @typedef {{x: number, y: number}} Point */

const card = { width: 280, height: 92 };
const gap = { x: 160, y: 10 };
const mostSessions = 40;
const mostLabels = 6;

/**
 * Keeps one wait for each session: the one that leads soonest to a head blocker. In a queue for a lock,
 * each session waits for all those before it. Chains may loop, and then start anywhere.
 * @param {Waits} graph
 * @returns {Waits & {heads: string[]}}
 */
function shortestWaits({ sessions, waits }) {
  const behind = Map.groupBy(waits, (wait) => wait.holder);
  const waiting = new Set(waits.map((wait) => wait.waiter));
  /** @type {Map<string, Wait | undefined>} */
  const reached = new Map();
  for (const { id } of [...sessions.filter(({ id }) => !waiting.has(id)), ...sessions]) {
    const queue = reached.has(id) ? [] : [id];
    reached.set(id, reached.get(id));
    for (const holder of queue) {
      for (const wait of behind.get(holder) ?? []) {
        if (reached.has(wait.waiter)) continue;
        reached.set(wait.waiter, wait);
        queue.push(wait.waiter);
      }
    }
  }
  const heads = [...reached.keys()].filter((id) => !reached.get(id));
  return { sessions, heads, waits: [...reached.values()].filter((wait) => wait !== undefined) };
}

/**
 * Puts each session one column to the right of the one that it waits for.
 * @param {Waits & {heads: string[]}} tree
 */
function tiers({ heads, waits }) {
  /** @type {Map<string, Point>} */
  const places = new Map();
  let row = 0;
  /**
   * @param {string} id
   * @param {number} depth
   */
  function place(id, depth) {
    if (places.size === mostSessions) return;
    const first = row;
    places.set(id, { x: depth * (card.width + gap.x), y: row * (card.height + gap.y) });
    for (const wait of waits) if (wait.holder === id) place(wait.waiter, depth + 1);
    row = Math.max(row, first + 1);
  }
  for (const id of heads) place(id, 0);
  return places;
}

/**
 * Puts the sessions round an ellipse, each next to one that it waits for.
 * @param {Waits} graph
 */
function ring(graph) {
  const ids = [...tiers(shortestWaits(graph)).keys()];
  const radius = Math.max(ids.length / 5.8, 1);
  const points = ids.map((_, i) => {
    const angle = Math.PI * (1 + (2 * i) / ids.length);
    return { x: radius * (card.width + 20) * Math.cos(angle), y: radius * (card.height + 70) * Math.sin(angle) };
  });
  const [left, top] = [Math.min(...points.map((p) => p.x)), Math.min(...points.map((p) => p.y))];
  return new Map(points.map(({ x, y }, i) => [ids[i] ?? "", { x: x - left, y: y - top }]));
}

/**
 * A curve from the left of a waiter to the right of its holder, labelled near the waiter.
 * @param {Point} waiter
 * @param {Point} holder
 */
function branch(waiter, holder) {
  const [y1, y2, end] = [waiter.y + card.height / 2, holder.y + card.height / 2, holder.x + card.width];
  const d = `M${waiter.x} ${y1}H${end + 46}C${end + 20} ${y1} ${end + 40} ${y2} ${end + 14} ${y2}H${end + 2}`;
  return { d, label: { x: waiter.x - 60, y: y1 } };
}

/**
 * A straight line between two cards. It keeps to one side, to leave room for one that comes back.
 * @param {Point} waiter
 * @param {Point} holder
 */
function chord(waiter, holder) {
  const [dx, dy] = [holder.x - waiter.x, holder.y - waiter.y];
  const length = Math.hypot(dx, dy);
  const side = { x: (dy / length) * 26, y: (-dx / length) * 26 };
  /** The share of the line that lies inside the card at its start (1) or at its end (-1). */
  const inside = (/** @type {number} */ end) =>
    Math.min(
      (card.width / 2 + 2 - end * Math.sign(dx) * side.x) / Math.abs(dx),
      (card.height / 2 + 2 - end * Math.sign(dy) * side.y) / Math.abs(dy),
    );
  const at = (/** @type {number} */ share) => ({
    x: waiter.x + card.width / 2 + side.x + dx * share,
    y: waiter.y + card.height / 2 + side.y + dy * share,
  });
  const [start, end] = [at(inside(1)), at(1 - inside(-1))];
  return { d: `M${start.x} ${start.y}L${end.x} ${end.y}`, label: at(0.5) };
}

/**
 * @param {Waits} graph
 * @param {"chain" | "cycle"} shape
 */
export function waitGraph(graph, shape) {
  const tree = shape === "chain" ? shortestWaits(graph) : undefined;
  const places = tree ? tiers(tree) : ring(graph);
  const px = (/** @type {Point} */ { x, y }) => ({ "--x": `${x}px`, "--y": `${y}px` });
  const arrows = (tree ?? graph).waits.flatMap((wait) => {
    const [waiter, holder] = [places.get(wait.waiter), places.get(wait.holder)];
    if (!waiter || !holder || waiter === holder) return [];
    return [{ text: wait.label, ...(tree ? branch : chord)(waiter, holder) }];
  });
  const cards = graph.sessions.map(({ id, title, mark, facts, text }) => {
    const place = places.get(id);
    const heading = h("h3", {}, title, mark && badge(mark, "critical"));
    return (
      place &&
      h(
        "div",
        { class: `session ${mark ? "marked" : ""}`, ...px(place) },
        heading,
        h("p", { title: facts }, facts),
        h("code", { title: text }, text),
      )
    );
  });
  const size = {
    width: Math.max(...[...places.values()].map((p) => p.x)) + card.width,
    height: Math.max(...[...places.values()].map((p) => p.y)) + card.height,
  };
  const head = svg(
    "marker",
    { id: "arrow", viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 7, markerHeight: 7, orient: "auto" },
    svg("path", { d: "M0 0L10 5L0 10Z" }),
  );
  const lines = svg(
    "svg",
    { ...size, "aria-hidden": "true" },
    head,
    arrows.map(({ d }) => svg("path", { class: "wait", d, "marker-end": "url(#arrow)" })),
  );
  const labels = (tree || arrows.length <= mostLabels ? arrows : []).map(({ text, label }) =>
    h("span", { class: "wait-label", title: text, ...px(label) }, text),
  );
  const hidden = graph.sessions.length - places.size;
  const drawing = h(
    "div",
    { class: `graph ${shape}`, "--width": `${size.width}px`, "--height": `${size.height}px` },
    lines,
    cards,
    labels,
  );
  return h("div", { class: "scroll" }, drawing, hidden > 0 && note(`The table has ${plural(hidden, "more session")}.`));
}
