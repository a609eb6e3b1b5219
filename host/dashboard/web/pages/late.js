// A run that starts a moment late can land in the next bucket. The one that it leaves empty is no gap.

import { second } from "../lib/time.js";

/** @import {Page} from "../lib/page.js" */

/**
 * The lone empty buckets in which the collector made no run, and yet missed none.
 * @param {Page} page
 * @param {string} collector
 * @param {number} interval its own, which is also the length of a bucket
 * @param {number[]} filled the buckets that have something to draw
 */
export async function lateBuckets(page, collector, interval, filled) {
  const known = new Set(filled);
  const holes = filled.map((time) => time + interval).filter((time) => !known.has(time) && known.has(time + interval));
  if (holes.length === 0) return [];
  const about = { name: collector, from: Math.min(...filled) };
  const [runs, gaps] = await Promise.all([
    page.ask({ question: "runs", ...about, bucket: interval / second }),
    page.ask({ question: "gaps", ...about, id: String(Math.ceil((1.5 * interval) / second)) }),
  ]);
  const ran = new Set(runs.rows.map((row) => Date.parse(String(row.time))));
  const missed = (/** @type {number} */ time) =>
    gaps.rows.some((gap) => Date.parse(String(gap.from)) < time && time < Date.parse(String(gap.to)));
  return holes.filter((time) => !ran.has(time) && !missed(time + interval / 2));
}
