// The panels of a server's pages: a question's answer as a chart or a table.

import { chart, legend, seriesOf } from "../lib/chart.js";
import { h, note } from "../lib/dom.js";
import { formatNumber, isNumber, unitOf } from "../lib/format.js";
import { table } from "../lib/table.js";
import { day, formatTime, hour, roundStep, second } from "../lib/time.js";
import { lateBuckets } from "./late.js";

/** @import {Answer, Request} from "../lib/api.js" */
/** @import {ChartOptions} from "../lib/chart.js" */
/** @import {Content, Page} from "../lib/page.js" */
/** @import {TableOptions} from "../lib/table.js" */
/** @import {Collection} from "./collection.js" */
/** @typedef {{page: Page, collection: Collection}} Server */
/**
 * @typedef {object} ChartSpec
 * @property {string} [unit] Default: that of the first number.
 * @property {boolean} [stack]
 * @property {number} [top]
 * @property {RegExp} [only] the names of the numbers to draw, if not all
 * @property {string} [every] the collector whose interval a bucket must span
 * @property {number} [least] the seconds between the source's own samples, which may be more
 * @property {boolean} [stamped] its rows have times of their own, so a bucket need not span a run
 * @property {ChartOptions["drill"]} [drill]
 * @property {boolean} [sparse] that collector stores no row for "none", so only its log tells that from a gap
 * @property {Partial<Request>} [request]
 * @property {(request: Request) => Promise<Answer>} [ask] in place of the page's
 * @property {(bucket: number) => string} [caption]
 */

const mostPoints = 240;
/** The log has a line for every run, so it is read for no longer a range. */
export const longestLog = 2 * day;

export const perBucket = (/** @type {number} */ bucket) => `in each ${formatNumber(bucket, "ms")}`;

/**
 * The stream that best explains an empty answer, among those that fill the table it reads.
 * @param {Collection} collection
 * @param {Answer} answer
 */
function sourceOf({ collectors, streams }, { reads, missing }) {
  const table = (missing?.[0] ?? reads[0] ?? "").replace(/_with_text$/, "");
  const fills = streams.filter(
    (s) => !missing && collectors.some((c) => c.table === table && c.collector === s.collector),
  );
  return { table, stream: fills.find((s) => s.failing) ?? fills.find((s) => s.status === "ok") ?? fills[0] };
}

/**
 * Says so if an answer has no rows because its collector does not work here.
 * @param {Collection} collection
 * @param {Answer} answer
 */
function notCollected(collection, answer) {
  const { table, stream } = sourceOf(collection, answer);
  if (table === "collection_log" || stream?.status === "ok") return undefined;
  if (!stream) return note(`Not collected: nothing fills ${table} for this server.`);
  if (stream.failing) return note(`No data, and ${stream.collector} is failing now (${stream.status}).`);
  if (stream.status === "pending") return note(`${stream.collector} has not run yet.`);
  return note(`Not collected: ${stream.message || `${stream.collector} does not apply here`}`);
}

/**
 * What to show for an answer without rows. That there was nothing to find is known only if something looked.
 * @param {Server} server
 * @param {Answer} answer
 * @param {string} none
 */
export async function emptyNote({ page, collection }, answer, none) {
  const { stream } = sourceOf(collection, answer);
  const samples = stream?.status === "ok" && (stream.kind === "snapshot" || stream.kind === "counters");
  if (samples && page.view.to - page.view.from <= longestLog) {
    const runs = await page.ask({ question: "runs", name: stream.collector });
    if (!runs.rows.some((row) => row.succeeded))
      return note(`Unknown: ${stream.collector} took no sample in this range.`);
  }
  return notCollected(collection, answer) ?? note(none);
}

/**
 * @param {Server} server
 * @param {string} title
 * @param {string} question
 * @param {ChartSpec} spec
 */
export function chartPanel(
  server,
  title,
  question,
  { unit, stack, top, only, every, least = 0, stamped, sparse, drill, request, caption, ask },
) {
  const { page, collection } = server;
  const own = (collection.collectors.find((c) => c.collector === every)?.interval_seconds ?? 60) * second;
  const interval = Math.max(stamped ? 0 : own, least * second);
  return page.panel(
    title,
    async () => {
      const { view } = page;
      const length = view.to - view.from;
      const step = roundStep(Math.max(length / mostPoints, length > 2 * day ? hour : 0));
      // A whole number of runs to each bucket, or sums would seem to rise and fall.
      const wanted = Math.ceil((Math.ceil(step / interval) * interval) / second) * second;
      // From the start of a bucket, so that the first is as full as the rest.
      const range = { bucket: wanted / second, from: Math.floor(view.from / wanted) * wanted };
      const asked = { question, ...range, ...request };
      const [answer, runs] = await Promise.all([
        ask?.(asked) ?? page.ask(asked),
        sparse && length <= longestLog ? page.ask({ question: "runs", name: every, ...range }) : undefined,
      ]);
      // A bucket with rows speaks for itself: their values may be unknown, as a counter's first is.
      const answered = new Set(answer.rows.map((row) => row.time));
      const observed = (runs?.rows ?? [])
        .filter((row) => row.succeeded && !answered.has(row.time))
        .map((row) => Date.parse(String(row.time)));
      const columns = answer.columns.filter((column) => !only || only.test(column.name));
      const series = seriesOf({ ...answer, columns }, page.palette);
      if (series.length === 0 && observed.length === 0)
        return { body: await emptyNote(server, answer, "Nothing in this range."), description: answer.description };
      const number = columns.find(isNumber);
      const bucket = answer.bucket * second;
      const filled = [...new Set([...observed, ...series.flatMap((s) => [...s.points.keys()])])];
      // The late run speaks for the bucket that it left empty, but a sum is not counted twice.
      for (const time of every && bucket === own ? await lateBuckets(page, every, bucket, filled) : []) {
        observed.push(time);
        for (const { points } of caption === perBucket ? [] : series) {
          const value = points.get(time + bucket);
          if (value !== undefined) points.set(time, value);
        }
      }
      const plot = chart(view, series, {
        title,
        bucket,
        stack,
        top,
        observed,
        drill,
        unit: unit ?? (number && unitOf(number)),
      });
      return {
        body: plot,
        aside: legend(series, title, caption?.(bucket)),
        data: answer,
        description: answer.description,
      };
    },
    "lane",
  );
}

/**
 * @param {Server} server
 * @param {string} title
 * @param {string} question
 * @param {TableOptions & {none?: string, kind?: string, request?: Partial<Request>, aside?: () => Content["aside"]}} [spec]
 */
export function tablePanel(
  server,
  title,
  question,
  { none = "Nothing in this range.", kind, request, aside, ...options } = {},
) {
  const { page } = server;
  return page.panel(
    title,
    async () => {
      const data = await page.ask({ question, limit: 1000, ...request });
      // A time that every row has is said once.
      const [asOf, other] = new Set(data.rows.map((row) => row.as_of));
      const shared = typeof asOf === "string" && other === undefined;
      const show = data.columns.map(({ name }) => name).filter((name) => !shared || name !== "as_of");
      const body =
        data.rows.length > 0
          ? table(page.view, data, { id: question, show, ...options })
          : await emptyNote(server, data, none);
      const when = shared && h("span", { class: "facts" }, `as of ${formatTime(Date.parse(asOf), page.view.zone)}`);
      return { body, data, aside: aside?.() ?? when, description: data.description };
    },
    kind,
  );
}
