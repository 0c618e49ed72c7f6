// Where the page's answers come from: the server (sources/server.js), or the data in a saved page
// (saved/source.js). No other module knows which, except to leave out what only the server can do.

/**
 * @typedef {import("../state.js").Range} Range
 * @typedef {import("../api.js").SqlRecord} SqlRecord
 * @typedef {[column: string, test: "=" | "!=" | "<" | "<=" | ">" | "in", value: number | bigint | number[]]} Term
 *
 * @typedef {object} Status
 * @property {string} title
 * @property {number} generation 0 while the trace is read; then it counts the snapshots.
 * @property {number} doneBytes
 * @property {number} totalBytes
 * @property {boolean} live
 * @property {boolean} follow
 *
 * @typedef {object} Scope What a profile sums up.
 * @property {"slice" | "sample"} of
 * @property {number[]} ids Tracks, or series of samples.
 * @property {Range | null} range Null for everything, even what has no time.
 *
 * @typedef {{name: string, module: string}} FunctionName
 * @typedef {FunctionName & {self: number, total: number}} FunctionSum
 * @typedef {[depth: number, name: number, total: number, self: number]} TreeNode `name` indexes `functions`.
 * @typedef {{view: string, focus: FunctionName | null, search: string}} ProfileAsk
 *
 * @typedef {object} Profile
 * @property {number} total
 * @property {number} matched The weight of the stacks that have a function with the search's text.
 * @property {FunctionName[]} functions
 * @property {TreeNode[][]} trees Depth first. One, or for a function its callers and its callees.
 * @property {FunctionSum[]} [sums] For the view "functions": the heaviest that match.
 * @property {number} [sumCount] How many match.
 * @property {{file: string, line: number, self: number, total: number}[]} [lines] Of the function in focus.
 * @property {number} [spansLeftOut]
 * @property {number} [totalsLeftOut]
 * @property {string | null} [categoriesLeftOut]
 * @property {boolean} [partial]
 *
 * @typedef {{signal?: AbortSignal, limit?: number}} Effort With a limit, an answer may cover only so many
 *   rows, and then has `partial` set.
 *
 * @typedef {object} Source
 * @property {boolean} isSaved Such a source answers at once, and may ignore signals and limits.
 * @property {() => Promise<Status>} status
 * @property {(generation: number) => Promise<any>} trace Later answers are about that snapshot.
 * @property {(wishes: import("../records.js").Wish[], extent: import("../records.js").Extent, search: string)
 *   => Promise<import("../records.js").Records[]>} items
 * @property {(table: string, terms: Term[], options: Effort & {backwards?: boolean}) => Promise<SqlRecord[]>} find
 *   The rows that pass all terms, in the order of their ids.
 * @property {(table: string, terms: Term[], range: Range, by: string[], signal: AbortSignal)
 *   => Promise<SqlRecord[]>} overlap For each group, the `count` of its rows in the range and their `total` time in it.
 * @property {(terms: Term[], range: Range, signal: AbortSignal) => Promise<SqlRecord[]>} counterSums
 *   For each `track_id`: `count`, `low`, `high` and `mean`.
 * @property {(set: bigint, signal: AbortSignal) => Promise<SqlRecord[]>} args Each `key` and `display_value`.
 * @property {(callsite: bigint, signal: AbortSignal) => Promise<SqlRecord[]>} stack Root first: each frame's
 *   `name`, `module`, `source_file` and `source_line`.
 * @property {(of: number | Range, effort: Effort) => Promise<SqlRecord[]>} flows The chains through a slice, or
 *   the flows that touch a range: `from_track`, `from_depth`, `from_ts` and the same with `to`.
 * @property {(text: string, direction: number, cursor: {ts: bigint, id: number}, effort: Effort)
 *   => Promise<{count: number, slice?: number, rank?: number, partial?: boolean}>} search
 * @property {(slice: number, effort: Effort) => Promise<import("../panels/peers.js").Peers>} peers
 * @property {(tracks: number[], range: Range, effort: Effort) => Promise<import("../panels/names.js").Names>} names
 * @property {(scope: Scope, ask: ProfileAsk, effort: Effort) => Promise<Profile>} profile
 * @property {(signal: AbortSignal) => Promise<import("../panels/document.js").Block[]>} report
 */

export const source = /** @type {Source} */ ({});

/** How many rows a first answer covers, where the whole one would take long. */
export const FIRST_ANSWER_ROWS = 400_000;

/** The first row that passes all terms. @param {string} table @param {Term[]} terms */
export async function findOne(
  table,
  terms,
  { backwards = false, signal = new AbortController().signal } = {},
) {
  return (await source.find(table, terms, { limit: 1, backwards, signal })).at(0);
}
