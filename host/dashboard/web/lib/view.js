// The address holds the view: #/PATH?last=1h&tz=UTC, or from= and to= for a range that stays put.

import { now } from "./api.js";
import { day, hour, minute, namedZone } from "./time.js";

/** @typedef {Record<string, string | undefined>} Changes An undefined value removes the parameter. */

/** @type {Record<string, number>} */
const lengths = { m: minute, h: hour, d: day };
const shared = ["last", "from", "to", "tz"];
const longest = 3660 * day;

export const viewerZone = namedZone(Intl.DateTimeFormat().resolvedOptions().timeZone);

export class View {
  from = 0;
  to = 0;
  /** How far back from now the range reaches, as in "1h". It is empty for a fixed range. */
  last = "";
  zone = viewerZone;
  /** What is wrong with the address. */
  problem = "";

  /** @param {string} hash */
  constructor(hash) {
    const url = new URL(hash.slice(1).replace(/^\/*/, "/"), location.origin);
    this.params = url.searchParams;
    this.path = url.pathname.split("/").filter(Boolean);
    const tz = this.params.get("tz");
    try {
      if (tz && tz !== "server") this.zone = namedZone(tz);
    } catch {
      this.problem = `“${tz}” is not a time zone, so times are in ${this.zone.name}.`;
    }
    this.advance();
  }

  /** Reads the range, which moves on with the clock unless it is fixed. */
  advance() {
    const [from = Number.NaN, to = Number.NaN] = ["from", "to"].map((name) => Date.parse(this.params.get(name) ?? ""));
    if (from < to && to - from <= longest) {
      Object.assign(this, { from, to, last: "" });
      return;
    }
    const asked = this.params.get("last")?.match(/^([1-9]\d{0,2})([mhd])$/);
    if (!asked && ["last", "from", "to"].some((name) => this.params.has(name))) {
      this.problem = "The address holds no range of up to ten years, so this is the last hour.";
    }
    const [last, count, unit = "h"] = asked ?? ["1h", 1];
    this.last = last;
    this.to = now();
    this.from = this.to - Number(count) * (lengths[unit] ?? hour);
  }

  /** @param {string} name */
  get(name) {
    return this.params.get(name) ?? "";
  }

  /** What the page is about, whatever its range. */
  subject() {
    return [...this.path, this.get("id"), this.get("collector")].join("/");
  }

  /**
   * The address of another page, with this one's range and zone.
   * @param {string[]} path
   * @param {Changes} [changes]
   */
  link(path, changes = {}) {
    return address(path, {
      ...Object.fromEntries([...this.params].filter(([name]) => shared.includes(name))),
      ...changes,
    });
  }

  /**
   * The address of this page, changed.
   * @param {Changes} changes
   */
  with(changes) {
    return address(this.path, { ...Object.fromEntries(this.params), ...changes });
  }

  /**
   * Records what has been changed in place, such as a table's order.
   * @param {string} name
   * @param {string} value
   */
  remember(name, value) {
    if (value) this.params.set(name, value);
    else this.params.delete(name);
    history.replaceState(null, "", this.with({}));
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  zoom(from, to) {
    this.go(fixed(from, to));
  }

  /** @param {Changes} changes */
  go(changes) {
    location.hash = this.with(changes);
  }

  isCurrent() {
    return new View(location.hash).with({}) === this.with({});
  }
}

/**
 * The changes that fix the range, in whole seconds.
 * @param {number} from
 * @param {number} to
 * @returns {Changes}
 */
export function fixed(from, to) {
  const stamp = (/** @type {number} */ seconds) => new Date(seconds * 1000).toISOString().replace(".000", "");
  const start = Math.floor(from / 1000);
  return { from: stamp(start), to: stamp(Math.max(Math.ceil(to / 1000), start + 10)), last: undefined, at: undefined };
}

/**
 * @param {string[]} path
 * @param {Changes} params
 */
function address(path, params) {
  const given = /** @type {[string, string][]} */ (Object.entries(params).filter(([, value]) => value !== undefined));
  const query = String(new URLSearchParams(given)).replaceAll("%3A", ":").replaceAll("%2F", "/");
  return `#/${path.join("/")}${query && "?"}${query}`;
}

/**
 * A server's name may hold anything. One of dots alone gains a prefix, or the address would lose it.
 * @param {string} name
 * @param {string} [tab]
 */
export const serverPath = (name, tab) => [
  "server",
  encodeURIComponent(name).replace(/^\.+$/, "@$&"),
  ...(tab ? [tab] : []),
];

/** @param {string} part of a [serverPath] */
export const serverNamed = (part) => decodeURIComponent(part.replace(/^@/, ""));
