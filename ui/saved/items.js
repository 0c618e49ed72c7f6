// What a saved page's series look like in a window: the records that api/items would give.
import {
  BEGIN,
  HIGH,
  ItemMerger,
  LAST,
  LOW,
  MATCHES_SEARCH,
  UNFINISHED,
  VALUE_ROW,
  WORDS,
  viewRecords,
} from "../records.js";
import { NOT_IDLE, isIdleState } from "../tracks/counter.js";
import { frameOf, lowerBound, saved, sinceStart } from "./data.js";
import { matchSlices } from "./search.js";

/**
 * @typedef {import("../records.js").Wish} Wish
 * @typedef {import("../records.js").Extent} Extent
 * @typedef {import("../records.js").Records} Records
 * @typedef {import("../records.js").KeyName} KeyName
 */

/** Gives stacks and their frames' names indexes in `names`. @param {KeyName[]} names */
function stackNamer(names) {
  const parents = saved.tables.stack_profile_callsite.numbers("parent_id");
  /** @type {Map<string | number, number>} */
  const indexes = new Map();
  const placeOf = (/** @type {string | number} */ key, /** @type {KeyName} */ name) =>
    indexes.get(key) ?? (indexes.set(key, names.length), names.push(name) - 1);
  return (/** @type {number} */ callsite) => {
    if (Number.isNaN(callsite)) return placeOf(NaN, [-1, placeOf("[no stack]", "[no stack]")]);
    const missing = [];
    for (; callsite >= 0 && !indexes.has(callsite); callsite = parents[callsite]) missing.push(callsite);
    return missing.reduceRight(
      (caller, one) => {
        const name = frameOf(one).name ?? "";
        return placeOf(one, [caller, placeOf(name, name)]);
      },
      callsite >= 0 ? (indexes.get(callsite) ?? -1) : -1,
    );
  };
}

/** Turns a row's key into that of its item. @param {import("./table.js").Table} table @param {KeyName[]} names */
function namerOf(table, names) {
  const { key: column } = table.drawing;
  const { label } = saved.tables;
  if (column === "callsite_id") return stackNamer(names);
  if (column !== "label" && table.typeOf(column) !== "text") return (/** @type {number} */ key) => key;
  const indexes = new Map();
  return (/** @type {number} */ key) => {
    if (!indexes.has(key))
      indexes.set(
        key,
        names.push((column === "label" ? label.cell("name", key) : table.strings[key]) ?? "") - 1,
      );
    return indexes.get(key);
  };
}

/** @param {Wish} wish @param {Extent} extent @param {Uint8Array | null} matches @returns {Records} */
function readSpans({ series, first: firstDepth, end: endDepth }, extent, matches) {
  const table = saved.tables[series.kind.name];
  const [first, end] = saved.series.get(series.key) ?? [0, 0];
  const [times, ends, depths, keys, lengths] = [
    "ts",
    "end",
    "depth",
    table.drawing.key,
    table.drawing.length,
  ].map((name) => table.numbers(name));
  const [from, to] = [sinceStart(extent.begin), sinceStart(extent.end)];
  const merger = new ItemMerger(extent.cellNs, from);
  merger.drawsLots = table.drawing.key === "callsite_id";
  for (let row = first; row < end && times[row] <= to; row++) {
    if (ends[row] < from || depths[row] < firstDepth || depths[row] >= endDepth) continue;
    const flags =
      (lengths[row] === -1 && table.drawing.length === "dur" ? UNFINISHED : 0) |
      (matches?.[row] ? MATCHES_SEARCH : 0);
    merger.add(times[row] - from, ends[row] - from, depths[row], row, 0, flags);
  }
  /** @type {KeyName[]} */
  const names = [];
  const name = namerOf(table, names);
  return merger.finish(names, (row) => name(keys[row]));
}

/** @param {Wish} wish @param {Extent} extent @returns {Records} */
function readPlot({ series }, extent) {
  const table = saved.tables[series.kind.name];
  const [first, end] = saved.series.get(series.key) ?? [0, 0];
  const [times, ends, values] = ["ts", "end", "value"].map((name) => table.numbers(name));
  const [from, to] = [sinceStart(extent.begin), sinceStart(extent.end)];
  const gap = isIdleState(series.id) ? NOT_IDLE : NaN;
  const { floats, words, doubles } = viewRecords(
    new ArrayBuffer((extent.cells + 4) * WORDS * 4),
    0,
    extent.cells + 4,
  );
  const plot = { low: Infinity, high: -Infinity, endNs: ends[end - 1] - from };
  const shownFrom = Math.max(first, lowerBound(times, from, first, end) - 1);
  let [count, cell] = [0, NaN];
  for (let row = first; row < end; row++) {
    const value = values[row] === gap ? NaN : values[row];
    if (value < plot.low) plot.low = value;
    if (value > plot.high) plot.high = value;
    if (row < shownFrom || times[row] > to) continue;
    if (cell !== (cell = Math.floor(times[row] / extent.cellNs))) {
      floats[count * WORDS + BEGIN] = times[row] - from;
      doubles[4 * count + LOW] = doubles[4 * count + HIGH] = NaN;
      count++;
    }
    const at = 4 * (count - 1);
    words[2 * at + VALUE_ROW] = row;
    doubles[at + LAST] = value;
    if (value < doubles[at + LOW] || Number.isNaN(doubles[at + LOW])) doubles[at + LOW] = value;
    if (value > doubles[at + HIGH] || Number.isNaN(doubles[at + HIGH])) doubles[at + HIGH] = value;
  }
  return { ...viewRecords(words.buffer, 0, count), names: [], plot };
}

/** @type {import("../sources/source.js").Source["items"]} */
export const items = async (wishes, extent, search) => {
  const matches = search ? await matchSlices(search) : null;
  return wishes.map((wish) => {
    const { name } = wish.series.kind;
    return saved.tables[name].drawing.key
      ? readSpans(wish, extent, name === "slice" ? matches : null)
      : readPlot(wish, extent);
  });
};
