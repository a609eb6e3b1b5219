// Time zones. An instant is milliseconds since 1970; a wall clock is the same number, read as if it were UTC.

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

/** @typedef {{name: string, offsetAt: (instant: number) => number}} Zone The offset is in milliseconds. */

/**
 * @param {string} name an IANA name; any other is a RangeError
 * @returns {Zone}
 */
export function namedZone(name) {
  const format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
  return { name, offsetAt: (instant) => parseOffset(format.format(instant).split("GMT")[1] ?? "") };
}

/**
 * A zone that is known only by the offsets that a server has had. Clocks change on a quarter hour, and are seen to soon after.
 * @param {{since: number, offset: number}[]} changes oldest first
 * @returns {Zone}
 */
export function observedZone(changes) {
  const offsetAt = (/** @type {number} */ instant) =>
    (changes.findLast((c) => c.since - (c.since % (15 * minute)) <= instant) ?? changes[0])?.offset ?? 0;
  return { name: `UTC${formatOffset(offsetAt(Number.POSITIVE_INFINITY))}`, offsetAt };
}

/** @param {string} text such as +05:30, or nothing for UTC */
function parseOffset(text) {
  const [, sign, hours = 0, minutes = 0] = text.match(/([+-])(\d\d):?(\d\d)?/) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * hour + Number(minutes) * minute);
}

/** @param {number} offset */
export function formatOffset(offset) {
  return (offset < 0 ? "-" : "+") + new Date(Math.abs(offset)).toISOString().slice(11, 16);
}

/**
 * The instants at which a zone's clocks show a time: none in spring's lost hour, two in autumn's repeated one.
 * @param {number} wall
 * @param {Zone} zone
 */
function instantsOf(wall, zone) {
  const offsets = new Set([zone.offsetAt(wall - day), zone.offsetAt(wall + day)]);
  return [...offsets].map((offset) => wall - offset).filter((instant) => instant + zone.offsetAt(instant) === wall);
}

/**
 * The offset, if a clock shows this time twice.
 * @param {number} instant
 * @param {Zone} zone
 */
function tieBreak(instant, zone) {
  const offset = zone.offsetAt(instant);
  return instantsOf(instant + offset, zone).length > 1 ? ` ${formatOffset(offset)}` : "";
}

/**
 * @param {number} instant
 * @param {Zone} zone
 */
const wallText = (instant, zone) => new Date(instant + zone.offsetAt(instant)).toISOString().replace("T", " ");

/**
 * Spells an instant as the host reads it.
 * @param {number} instant
 * @param {Zone} zone
 * @param {boolean} [seconds]
 */
export function formatTime(instant, zone, seconds = true) {
  return wallText(instant, zone).slice(0, seconds ? 19 : 16) + tieBreak(instant, zone);
}

/**
 * Moves an RFC 3339 time in UTC to a zone, and keeps its microseconds.
 * @param {string} stamp
 * @param {Zone} zone
 */
export function exactTime(stamp, zone) {
  const instant = Date.parse(stamp);
  return wallText(instant, zone).slice(0, 19) + stamp.slice(19, -1) + formatOffset(zone.offsetAt(instant));
}

/**
 * @param {number} from
 * @param {number} to
 * @param {Zone} zone
 */
export function formatRange(from, to, zone) {
  const seconds = to - from < 10 * minute;
  const [start, end] = [formatTime(from, zone, seconds), formatTime(to, zone, seconds)];
  return `${start} to ${end.startsWith(start.slice(0, 10)) ? end.slice(11) : end}`;
}

const steps = [
  ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n * second, n * minute]),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7, 14, 30].map((n) => n * day),
].sort((a, b) => a - b);

/**
 * The shortest round length of time that is at least this long.
 * @param {number} least
 */
export const roundStep = (least) => steps.find((step) => step >= least) ?? Math.ceil(least / (30 * day)) * 30 * day;

/**
 * The labels of a time axis. They are placed by instant, so a repeated hour is there twice.
 * @param {number} from
 * @param {number} to
 * @param {Zone} zone
 * @param {number} most
 */
export function timeTicks(from, to, zone, most) {
  const step = roundStep((to - from) / most);
  const ticks = [];
  for (let after = from; ; ) {
    const offset = zone.offsetAt(after);
    let instant = Math.ceil((after + offset) / step) * step - offset;
    if (step > hour) instant += offset - zone.offsetAt(instant);
    if (instant > to) return ticks;
    const text = wallText(instant, zone);
    const clock = text.slice(11, step < minute ? 19 : 16) + tieBreak(instant, zone);
    const date = new Date(text.slice(0, 10)).toLocaleDateString("en-GB", {
      day: "numeric",
      month: "short",
      timeZone: "UTC",
    });
    if (instant >= from) ticks.push({ instant, label: text.includes(" 00:00:00") ? date : clock });
    after = Math.max(instant, after) + step / 2;
  }
}
