// What the server's page asks in SQL, answered by scans of a saved page's tables.
import { overlapWith, recordOf, saved, sinceStart } from "./data.js";

/**
 * @typedef {import("../sources/source.js").Source} Source
 * @typedef {import("../sources/source.js").Term} Term
 */

/** @type {Record<string, (cell: number, value: number) => boolean>} NULL is NaN, which passes no test. */
const TESTS = {
  "=": (cell, value) => cell === value,
  "!=": (cell, value) => cell < value || cell > value,
  "<": (cell, value) => cell < value,
  "<=": (cell, value) => cell <= value,
  ">": (cell, value) => cell > value,
};

/** @param {import("./table.js").Table} table @param {Term[]} terms @returns {(row: number) => boolean} */
function testOf(table, terms) {
  const tests = terms.map(([column, test, value]) => {
    const cells = column === "id" ? null : table.numbers(column);
    const listed = new Set(Array.isArray(value) ? value : []);
    const number =
      table.typeOf(column) === "time" ? sinceStart(/** @type {bigint} */ (value)) : Number(value);
    const passes = TESTS[test] ?? ((/** @type {number} */ cell) => listed.has(cell));
    return (/** @type {number} */ row) => passes(cells ? cells[row] : row, number);
  });
  return (row) => tests.every((test) => test(row));
}

/** @type {Source["find"]} */
export const find = async (name, terms, { limit = Infinity, backwards }) => {
  const table = saved.tables[name];
  const passes = testOf(table, terms);
  const found = [];
  for (let i = 0; i < table.rows && found.length < limit; i++) {
    const row = backwards ? table.rows - 1 - i : i;
    if (passes(row)) found.push(recordOf(name, row));
  }
  return found;
};

/**
 * Groups the rows that pass the terms and overlap the range, and has each added to its group's record.
 * @param {string} name @param {Term[]} terms @param {import("../state.js").Range} range @param {string[]} by
 * @param {(group: import("../api.js").SqlRecord, row: number, length: number) => void} add
 */
function sumGroups(name, terms, range, by, add) {
  const table = saved.tables[name];
  const [passes, overlap] = [testOf(table, terms), overlapWith(range)];
  const [times, ends, ...keys] = ["ts", "end", ...by].map((column) => table.numbers(column));
  const groups = new Map();
  for (let row = 0; row < table.rows; row++) {
    const length = overlap(times[row], ends[row]);
    if (length < 0 || !passes(row)) continue;
    const key = keys.map((cells) => cells[row]).join();
    if (!groups.has(key))
      groups.set(key, {
        count: 0,
        total: 0,
        ...Object.fromEntries(by.map((column) => [column, table.cell(column, row)])),
      });
    const group = groups.get(key);
    group.count++;
    group.total += length;
    add(group, row, length);
  }
  return [...groups.values()];
}

/** @type {Source["overlap"]} */
export const overlap = async (name, terms, range, by) =>
  sumGroups(name, terms, range, by, () => {}).sort((a, b) => b.total - a.total);

/** @type {Source["counterSums"]} */
export const counterSums = async (terms, range) => {
  const values = saved.tables.counter.numbers("value");
  const groups = sumGroups(
    "counter",
    [...terms, ["value", "<=", Infinity]],
    range,
    ["track_id"],
    (group, row, length) => {
      group.low = Math.min(group.low ?? Infinity, values[row]);
      group.high = Math.max(group.high ?? -Infinity, values[row]);
      group.area = (group.area ?? 0) + values[row] * length;
    },
  );
  return groups.map((group) => ({ ...group, mean: group.total ? group.area / group.total : null }));
};

/**
 * The flows that lead on from a slice or from what is inside it, or that lead to it or to what it is inside.
 * @param {number} slice @param {boolean} onwards
 */
function chainFrom(slice, onwards) {
  const { flow, slice: slices } = saved.tables;
  const [near, far] = (onwards ? ["slice_out", "slice_in"] : ["slice_in", "slice_out"]).map((name) =>
    flow.numbers(name),
  );
  const [depths, parents] = [slices.numbers("depth"), slices.numbers("parent_id")];
  /** @type {Map<number, number[]>} */
  const bySlice = new Map();
  near.forEach((end, row) => (bySlice.get(end) ?? bySlice.set(end, []).get(end))?.push(row));
  const [reached, found] = [new Set([slice]), /** @type {number[]} */ ([])];
  for (const one of reached) {
    if (!onwards && parents[one] >= 0) reached.add(parents[one]);
    for (let inner = one + 1; onwards && depths[inner] > depths[one]; inner++)
      if (bySlice.has(inner)) reached.add(inner);
    for (const row of bySlice.get(one) ?? []) {
      found.push(row);
      reached.add(far[row]);
    }
  }
  return found;
}

/** @type {Source["flows"]} */
export const flows = async (of, { limit }) => {
  const { flow, slice } = saved.tables;
  const [outs, ins, times, ends] = [
    flow.numbers("slice_out"),
    flow.numbers("slice_in"),
    slice.numbers("ts"),
    slice.numbers("end"),
  ];
  const [from, to] = typeof of === "number" ? [0, 0] : [sinceStart(of.begin), sinceStart(of.end)];
  const rows =
    typeof of === "number"
      ? [...chainFrom(of, true), ...chainFrom(of, false)]
      : [...outs.keys()].filter((row) => times[outs[row]] <= to && times[ins[row]] >= from);
  return rows.slice(0, limit).map((row) => {
    const [a, b] = [outs[row], ins[row]];
    return {
      from_track: slice.cell("track_id", a),
      from_depth: slice.cell("depth", a),
      from_ts: saved.start + BigInt(Math.max(times[a], Math.min(ends[a], times[b]))),
      to_track: slice.cell("track_id", b),
      to_depth: slice.cell("depth", b),
      to_ts: slice.cell("ts", b),
    };
  });
};
