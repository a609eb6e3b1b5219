// Narrows a page to what holds every word typed.

import { h } from "../lib/dom.js";

/** @import {View} from "../lib/view.js" */

/**
 * @param {View} view
 * @param {string} hint
 * @param {() => void} changed
 */
export function filterBox(view, hint, changed) {
  const box = h("input", {
    id: "filter",
    type: "search",
    value: view.get("q"),
    placeholder: hint,
    "aria-label": `Filter by ${hint.toLowerCase()}`,
    "aria-keyshortcuts": "/",
  });
  box.addEventListener("input", () => {
    view.remember("q", box.value);
    changed();
  });
  return box;
}

/**
 * @param {View} view
 * @param {unknown[]} values
 */
export function matches(view, values) {
  const text = values.join("\n").toLowerCase();
  return view
    .get("q")
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
