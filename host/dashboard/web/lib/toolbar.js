// Chooses the range and the time zone.

import { call, now } from "./api.js";
import { button, h, note } from "./dom.js";
import { formatRange } from "./time.js";
import { fixed, viewerZone } from "./view.js";

/** @import {Zone} from "./time.js" */
/** @import {View} from "./view.js" */

const presets = ["15m", "1h", "6h", "24h", "7d", "30d"];

/**
 * @param {View} view
 * @param {number} before how far the start moves, in lengths of the range
 * @param {number} after how far the end moves
 */
function move(view, before, after) {
  const length = view.to - view.from;
  const overshoot = Math.max(view.to + after * length - Math.max(now(), view.to), 0);
  view.zoom(view.from + before * length - overshoot, view.to + after * length - overshoot);
}

/** @type {{key: string, label: string, name: string, before: number, after: number}[]} */
const moves = [
  { key: "[", label: "‹", name: "Earlier", before: -0.5, after: -0.5 },
  { key: "-", label: "−", name: "Zoom out", before: -1, after: 1 },
  { key: "]", label: "›", name: "Later", before: 0.5, after: 0.5 },
];

/**
 * @param {View} view
 * @param {(choice: string) => Promise<Zone>} resolve gives the zone that a value of tz stands for
 * @param {boolean} onServer
 */
export function zonePicker(view, resolve, onServer) {
  const chosen = view.get("tz");
  const server =
    chosen !== "server" ? "Server time" : `Server time (${onServer ? view.zone.name : "mine on this page"})`;
  const usual = [
    ["", `My time (${viewerZone.name})`],
    ["server", server],
    ["UTC", "UTC"],
  ];
  const named = [...new Set([...Intl.supportedValuesOf("timeZone"), chosen])].filter(
    (name) => !usual.some(([value]) => value === name),
  );
  const option = (/** @type {string[]} */ [value, label = value]) =>
    h("option", { value, selected: value === chosen }, label);
  const select = h(
    "select",
    { id: "zone", "aria-label": "Time zone" },
    usual.map(option),
    h(
      "optgroup",
      { label: "Other zones" },
      named.map((name) => option([name])),
    ),
  );
  const changes = () => ({ tz: select.value || undefined });
  const picker = { select, zone: () => resolve(select.value), changes, chosen: () => view.go(changes()) };

  // A closed list changes at every key that is typed into it, so a choice by keyboard waits for Enter or Tab.
  let typing = false;
  const commit = () => select.value !== chosen && picker.chosen();
  for (const name of ["keydown", "keypress"]) {
    select.addEventListener(name, () => {
      typing = true;
      setTimeout(() => {
        typing = false;
      });
    });
  }
  select.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || select.value === chosen) return;
    event.preventDefault();
    commit();
  });
  select.addEventListener("change", () => typing || commit());
  select.addEventListener("blur", () => view.isCurrent() && commit());
  return picker;
}

/**
 * @param {View} view
 * @param {string} server
 * @param {ReturnType<typeof zonePicker>} picker
 */
export function toolbar(view, server, picker) {
  const shown = view.last ? "" : formatRange(view.from, view.to, view.zone);
  const input = h("input", {
    id: "range",
    value: shown,
    placeholder: "Go to 02:10, or 01:00 to 03:00",
    "aria-label": "Time or range",
    "aria-keyshortcuts": "t",
    autocomplete: "off",
    spellcheck: "false",
  });
  const reply = h("div", { class: "reply", role: "alert" });
  input.addEventListener("input", () => reply.replaceChildren());

  // What was typed is read in the zone that is chosen with it. A range that was not typed keeps its instants.
  async function go() {
    const text = input.value.trim();
    if (text === shown || text === "") return view.go(picker.changes());
    try {
      const chosen = picker.select.value;
      const name = chosen === "" || (chosen === "server" && !server) ? viewerZone.name : chosen;
      /** @type {{from: string, to: string}[]} */
      const readings = await call("range", { server, text, zone: name });
      const ranges = readings.map(({ from, to }) => ({ from: Date.parse(from), to: Date.parse(to) }));
      const changes = (/** @type {typeof ranges[0]} */ { from, to }) => ({ ...picker.changes(), ...fixed(from, to) });
      if (!view.isCurrent()) return;
      if (ranges.length === 1 && ranges[0]) return view.go(changes(ranges[0]));
      const zone = await picker.zone();
      const links = ranges.map((range) =>
        h("a", { href: view.with(changes(range)) }, formatRange(range.from, range.to, zone)),
      );
      reply.replaceChildren(
        h("p", { class: "note warning" }, "The clocks went back, so that happened twice. Choose one:", links),
      );
      links[0]?.focus();
    } catch (error) {
      reply.replaceChildren(note(/** @type {Error} */ (error).message, "warning"));
    }
  }
  picker.chosen = go;
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go();
  };
  const preset = (/** @type {string} */ last) =>
    h(
      "a",
      {
        id: `last-${last}`,
        href: view.with({ last, from: undefined, to: undefined, at: undefined }),
        "aria-current": view.last === last && "true",
      },
      last,
    );
  const mover = (/** @type {typeof moves[0]} */ { key, label, name, before, after }) =>
    button(label, () => move(view, before, after), {
      id: `move${key}`,
      "aria-label": name,
      title: `${name} (${key})`,
      "aria-keyshortcuts": key,
    });
  return h(
    "form",
    { class: "toolbar", submit },
    h("div", { class: "group" }, presets.map(preset)),
    h("div", { class: "group" }, moves.map(mover)),
    input,
    picker.select,
    reply,
  );
}
