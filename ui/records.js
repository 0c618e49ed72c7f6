// What a series looks like in a window of time, as records in typed arrays. src/server/api_items.c writes them,
// and ItemMerger makes the same for what the page works out by itself.

/** A record has eight 32-bit words. These are their places for a span, whose first three are floats. */
export const WORDS = 8,
  BEGIN = 0,
  END = 1,
  BUSY = 2,
  ROW = 3,
  COUNT = 4,
  DEPTH = 5,
  FLAGS = 6,
  KEY = 7;
/** A span's flags. */
export const UNFINISHED = 1,
  MATCHES_SEARCH = 2;
/** A plot's value has BEGIN, VALUE_ROW, and then doubles, four to a record. */
export const VALUE_ROW = 1,
  LOW = 1,
  HIGH = 2,
  LAST = 3;

const BLOCK_BYTES = 24;

/**
 * @typedef {{begin: bigint, end: bigint, cellNs: number, cells: number}} Extent
 * @typedef {{series: import("./rows.js").Series, first: number, end: number}} Wish The depths [first, end).
 * @typedef {string | [caller: number, name: number]} KeyName A stack refers to other entries; -1 is no caller.
 *
 * @typedef {object} Records Their times count from the beginning of an extent.
 * @property {number} count
 * @property {Float32Array} floats
 * @property {Uint32Array} words
 * @property {Float64Array} doubles
 * @property {KeyName[]} names By key, for a kind whose keys have names.
 * @property {{low: number, high: number, endNs: number}} [plot] Its range in the whole trace, and its end.
 */

/** @param {ArrayBufferLike} buffer @param {number} at @param {number} count */
export const viewRecords = (buffer, at, count) => ({
  count,
  floats: new Float32Array(buffer, at, count * WORDS),
  words: new Uint32Array(buffer, at, count * WORDS),
  doubles: new Float64Array(buffer, at, (count * WORDS) / 2),
});

/** @param {ArrayBuffer} buffer An answer of api/items. @param {number} seriesCount @returns {Records[]} */
export function decodeRecords(buffer, seriesCount) {
  let at = 0;
  const blocks = Array.from({ length: seriesCount }, () => {
    const count = new Uint32Array(buffer, at, 1)[0];
    const [, endNs] = new Float32Array(buffer, at, 2);
    const [, low, high] = new Float64Array(buffer, at, 3);
    const records = viewRecords(buffer, at + BLOCK_BYTES, count);
    at += BLOCK_BYTES + count * WORDS * 4;
    return { ...records, plot: { low, high, endNs } };
  });
  const names = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, at)));
  return blocks.map((block) => ({ ...block, names }));
}

/** Merges spans by the rule of src/analysis/lod/lod.h. Each depth's must come in time order. */
export class ItemMerger {
  #records = viewRecords(new ArrayBuffer(64 * WORDS * 4), 0, 64);
  #count = 0;
  /** For samples, as in src/analysis/lod/merge.c. */
  drawsLots = false;
  /** @type {{at: number, cell: number, heaviest: number}[]} Each depth's latest item. */
  #lanes = [];

  /**
   * @param {number} cellNs With 0, nothing merges.
   * @param {number} originNs The extent's time in the trace. Cells count from the trace's start, so that items hold still while panning.
   */
  constructor(cellNs, originNs = 0) {
    this.originNs = originNs;
    this.cellNs = cellNs;
  }

  #append() {
    if (this.#count === this.#records.count) {
      const { words } = this.#records;
      this.#records = viewRecords(new ArrayBuffer(2 * words.byteLength), 0, 2 * this.#count);
      this.#records.words.set(words);
    }
    return WORDS * this.#count++;
  }

  /**
   * @param {number} begin @param {number} end @param {number} depth
   * @param {number} row @param {number} key
   */
  add(begin, end, depth, row, key, flags = 0) {
    const cell = end - begin < this.cellNs ? Math.floor((this.originNs + begin) / this.cellNs) : NaN;
    const lane = (this.#lanes[depth] ??= { at: 0, cell: NaN, heaviest: 0 });
    if (lane.cell !== cell) {
      lane.at = this.#append();
      lane.cell = cell;
      lane.heaviest = 0;
      this.#records.floats[lane.at + BEGIN] = begin;
      this.#records.words[lane.at + DEPTH] = depth;
    }
    const { at } = lane;
    const { floats, words } = this.#records;
    floats[at + END] = end;
    floats[at + BUSY] += end - begin;
    words[at + COUNT]++;
    words[at + FLAGS] |= flags & MATCHES_SEARCH;
    const lot = this.drawsLots && (Math.imul(row ^ (row >>> 7), 0x9e3779b1) >>> 0) / 2 ** 32;
    if (
      lot === false
        ? end - begin < lane.heaviest
        : words[at + COUNT] > 1 && lot * floats[at + BUSY] > end - begin
    )
      return;
    lane.heaviest = end - begin;
    words[at + FLAGS] = (words[at + FLAGS] & MATCHES_SEARCH) | flags;
    words[at + ROW] = row;
    words[at + KEY] = key;
  }

  /**
   * @param {KeyName[]} [names]
   * @param {(row: number) => number} [keyOf] Gives the items their keys now, where that is costly for each row.
   * @returns {Records}
   */
  finish(names = [], keyOf) {
    const { words } = this.#records;
    for (let at = 0; keyOf && at < this.#count * WORDS; at += WORDS) words[at + KEY] = keyOf(words[at + ROW]);
    return { ...viewRecords(this.#records.words.buffer, 0, this.#count), names };
  }
}
