// The trace in a saved page: its tables, and the columns that are worked out from them.
import { Table, readJson } from "./table.js";

/** @typedef {import("../state.js").Range} Range */

export const saved = {
  start: 0n,
  title: "",
  /** As api/trace gives it. */
  trace: /** @type {any} */ (null),
  /** The tracks of slices that stand for threads' work, and those of other spans. The rest hold totals. */
  threadTracks: /** @type {Set<number>} */ (new Set()),
  spanTracks: /** @type {Set<number>} */ (new Set()),
  /** Those that flame graphs leave out, with commas between. */
  categoriesLeftOut: /** @type {string | null} */ (null),
  tables: /** @type {Record<string, Table>} */ ({}),
  /** @type {Map<string, [first: number, end: number]>} The rows of each series, by its key. */
  series: new Map(),
};

/** @type {Promise<Table> | undefined} */
let args;

/** They can be most of the page, and the first picture needs none of them. */
export const readArguments = () => (args ??= Table.read("args", saved.start));

/** Where each row is drawn until; for a counter's value, where it stops holding. @param {Table} table */
function findEnds(table) {
  const [times, lengths] = [table.numbers("ts"), table.numbers(table.drawing.length ?? "dur")];
  const beyond = table.drawing.length ? table.numbers("drawn_beyond") : null;
  const ends = new Float64Array(table.rows);
  for (let row = 0; row < table.rows; row++)
    ends[row] = times[row] + (lengths[row] > 0 ? lengths[row] : 0) + (beyond ? beyond[row] : 0);
  return ends;
}

/** @param {Table} slices */
function findParents(slices) {
  /** @type {number[]} */
  const latest = [];
  return slices.numbers("depth").map((depth, row) => ((latest[depth] = row), latest[depth - 1] ?? NaN));
}

/** @param {Table} slices */
function findSelfTimes(slices) {
  const [times, ends, parents] = ["ts", "end", "parent_id"].map((name) => slices.numbers(name));
  const selves = ends.map((end, row) => end - times[row]);
  for (let row = 0; row < slices.rows; row++)
    if (parents[row] >= 0) selves[parents[row]] -= ends[row] - times[row];
  return selves;
}

export async function readSaved() {
  const [about, trace] = await Promise.all([readJson("about"), readJson("trace")]);
  const [threadTracks, spanTracks] = [new Set(about.threadTracks), new Set(about.spanTracks)];
  Object.assign(saved, {
    trace,
    start: BigInt(trace.start),
    title: about.title,
    categoriesLeftOut: about.categoriesLeftOut,
    threadTracks,
    spanTracks,
  });
  const names = /** @type {string[]} */ (about.tables).filter((name) => name !== "args");
  await Promise.all(names.map(async (name) => (saved.tables[name] = await Table.read(name, saved.start))));
  for (const [kind, entries] of Object.entries(trace.series)) {
    saved.tables[kind]?.derive("end", () => findEnds(saved.tables[kind]));
    for (const [id, rows, , first] of entries) saved.series.set(`${kind}:${id}`, [first, first + rows]);
  }
  const { slice } = saved.tables;
  slice.derive("parent_id", () => findParents(slice));
  slice.derive("self_dur", () => findSelfTimes(slice));
}

/** @param {bigint} time */
export const sinceStart = (time) => Number(time - saved.start);

/** The first row from `first` on whose number is at least `least`. @param {Float64Array} numbers @param {number} least */
export function lowerBound(numbers, least, first = 0, end = numbers.length) {
  while (first < end) {
    const middle = (first + end) >>> 1;
    if (numbers[middle] >= least) end = middle;
    else first = middle + 1;
  }
  return first;
}

/**
 * How much of a span lies in a range, or in all time; -1 if none of it does. The rule is that of
 * src/analysis/filter.c.
 * @param {Range | null} range @returns {(begin: number, end: number) => number}
 */
export function overlapWith(range) {
  const [from, to] = range ? [sinceStart(range.begin), sinceStart(range.end)] : [-Infinity, Infinity];
  return (begin, end) =>
    begin >= to || (begin < from && end <= from) || from >= to
      ? -1
      : Math.min(end, to) - Math.max(begin, from);
}

/** A row with what SQL would show of it. @param {string} table @param {number} row */
export function recordOf(table, row) {
  const record = saved.tables[table].record(row);
  if (table === "slice") {
    const { category, name, source_file, source_line, callsite_id } = saved.tables.label.record(
      Number(record.label),
    );
    Object.assign(record, { category, name, source_file, source_line, origin_callsite_id: callsite_id });
  } else if (table === "counter") {
    const before = row > 0 && saved.tables.counter.record(row - 1);
    const follows =
      before && before.track_id === record.track_id && before.value !== null && record.value !== null;
    const areWhole = follows && before.int_value !== null && record.int_value !== null;
    record.delta = !follows
      ? null
      : areWhole
        ? record.int_value - before.int_value
        : record.value - before.value;
    if (Math.abs(record.value) >= 2 ** 53) record.value = record.int_value ?? record.value;
  }
  return record;
}

/** The frames of a stack, from the root. @param {number} callsite */
export function stackOf(callsite) {
  const parents = saved.tables.stack_profile_callsite.numbers("parent_id");
  const frames = [];
  for (let at = callsite; at >= 0; at = parents[at]) frames.push(frameOf(at));
  return frames.reverse();
}

/** @param {number} callsite */
export function frameOf(callsite) {
  const {
    stack_profile_callsite: callsites,
    stack_profile_frame: frames,
    stack_profile_mapping: mappings,
  } = saved.tables;
  const { name, mapping, source_file, source_line } = frames.record(callsites.numbers("frame_id")[callsite]);
  return {
    name,
    module: mapping === null ? null : mappings.cell("name", Number(mapping)),
    source_file,
    source_line,
  };
}
