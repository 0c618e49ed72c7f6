// Requests to the server. Addresses are relative, which carries the token along.

/**
 * @typedef {null | bigint | number | string} Cell An SQL value: an integer is a BigInt.
 * @typedef {{columns: string[], links: (string | null)[], rows: Cell[][], more: boolean}} SqlResult `links` has the
 *   table whose ids each column holds, or "ts" or "dur".
 * @typedef {Record<string, any>} SqlRecord A row, by its columns' names.
 * @typedef {{parameters?: Record<string, string | number | bigint | undefined>, body?: string, signal?: AbortSignal}} Ask
 */

let generation = 0;

export class Unreachable extends Error {}

/** Names the snapshot that later requests are about. @param {number} shown */
export function setGeneration(shown) {
  generation = shown;
}

/** @param {string} name @param {Ask} [ask] */
export async function request(name, { parameters = {}, body, signal } = {}) {
  const search = new URLSearchParams(generation ? { generation: String(generation) } : {});
  for (const [key, value] of Object.entries(parameters))
    if (value !== undefined) search.set(key, String(value));
  const method = body === undefined ? "GET" : "POST";
  const response = await fetch(`api/${name}?${search}`, { method, body, signal }).catch((error) => {
    throw signal?.aborted
      ? error
      : new Unreachable("The server does not answer. Is `weft view` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {string} name @param {Ask} [ask] @returns {Promise<any>} */
export async function requestJson(name, ask) {
  const answer = await (await request(name, ask)).json();
  ask?.signal?.throwIfAborted();
  return answer;
}

/** @param {null | string | [string] | {real: number | null, infinity: number}} sent @returns {Cell} */
function decodeCell(sent) {
  if (sent === null || typeof sent === "string") return sent;
  return Array.isArray(sent) ? BigInt(sent[0]) : (sent.real ?? sent.infinity * Infinity);
}

/** @param {string} sql @param {AbortSignal} [signal] @returns {Promise<SqlResult>} */
export async function runSql(sql, signal) {
  const found = await requestJson("sql", { body: sql, signal });
  return { ...found, rows: found.rows.map((/** @type {any[]} */ row) => row.map(decodeCell)) };
}

/**
 * For the page's own queries, into which only numbers may be put.
 * @param {string} sql @param {AbortSignal} [signal] @returns {Promise<SqlRecord[]>}
 */
export async function query(sql, signal) {
  const { columns, rows } = await runSql(sql, signal);
  return rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])));
}

/** Work of which only the newest matters: starting anew cancels what ran before, in the server too. */
export class Latest {
  #controller = new AbortController();

  restart() {
    this.#controller.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }
}

/** @param {unknown} error */
export const wasCancelled = (error) => error instanceof DOMException && error.name === "AbortError";

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
