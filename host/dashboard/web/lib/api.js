// Calls the host. The key is kept in localStorage, which no other site or port can read or have sent, as it could a cookie.

/** @typedef {string | number | boolean | null} Value */
/** @typedef {Record<string, Value>} Row */
/** @typedef {{name: string, type: string, unit?: string, description?: string, counter?: boolean}} Column */
/** @typedef {{columns: Column[], rows: Row[], truncated?: boolean}} Table */
/** @typedef {Table & {description: string, bucket: number, reads: string[], missing?: string[]}} Answer */
/**
 * @typedef {object} Request
 * @property {string} question
 * @property {string} [server]
 * @property {string} [engine]
 * @property {number} [from]
 * @property {number} [to]
 * @property {number} [bucket]
 * @property {string} [id]
 * @property {string} [name]
 * @property {string} [collector]
 * @property {number} [limit]
 */

const keyName = "tidemark.key";
let skew = 0;

/** The host's clock, which stamps the rows. */
export const now = () => Date.now() + skew;

export const signedIn = () => localStorage.getItem(keyName) !== null;

export function signOut() {
  localStorage.removeItem(keyName);
  dispatchEvent(new Event("signout"));
}

/** @param {string} secret a link's code, or the host's token */
export async function signIn(secret) {
  localStorage.setItem(keyName, await call("sign-in", { secret }));
}

/**
 * @param {string} operation
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function call(operation, request, signal) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(keyName)}` };
  const response = await fetch(`api/v1/${operation}`, {
    method: "POST",
    headers,
    body: JSON.stringify(request),
    signal,
  }).catch(() => Promise.reject(new Error("The host does not answer. Is tidemark run still running?")));
  const text = (await response.text()).trim();
  if (response.status === 401 && operation !== "sign-in") signOut();
  if (!response.ok) throw new Error(text);
  const ahead = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skew = Math.abs(ahead) > 5000 ? ahead : 0;
  const { result, error } = JSON.parse(text);
  if (error) throw new Error(error);
  return result;
}

/**
 * @param {Request} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export async function ask(request, signal) {
  const stamp = (/** @type {number | undefined} */ time) => (time === undefined ? time : new Date(time).toISOString());
  const answer = await call("ask", { ...request, from: stamp(request.from), to: stamp(request.to) }, signal);
  const names = /** @type {Column[]} */ (answer.columns).map((column) => column.name);
  const rows = /** @type {Value[][]} */ (answer.rows).map((row) =>
    Object.fromEntries(names.map((name, i) => [name, row[i]])),
  );
  return { ...answer, rows };
}
