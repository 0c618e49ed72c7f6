// Samples, drawn as a flame chart: time runs to the right, each stack hangs from its root, and neighbours that
// share a frame become one box. A thread's waits lie in the same chart as its work, in grey.
//
// What is fetched has one item for each sample or cell, whose key leads to its stack. `expand` turns that into
// spans: at depth 0 the innermost frames, which a folded row shows, and below it the chart.
import { WAITING, hueOfName } from "../colours.js";
import { element, link } from "../dom.js";
import { formatExact, formatWeight } from "../format.js";
import { rowOfSeries } from "../layout.js";
import { openProfileOf } from "../panels/area.js";
import { sqlFact, threadFacts } from "../panels/owners.js";
import { columns, facts, heading, later, section, swatch } from "../panels/parts.js";
import { describeArguments, describeStack } from "../panels/stack.js";
import { BEGIN, DEPTH, END, FLAGS, ItemMerger, KEY, ROW, WORDS } from "../records.js";
import { ROW_RANKS } from "../rows.js";
import { jumpTo } from "../selection.js";
import { announce, state } from "../state.js";
import { drawSpans, spanAt } from "../timeline/spans.js";
import { threadName } from "../trace.js";
import { seriesKey } from "./registry.js";

/** @typedef {import("../rows.js").Series} Series */

/** A thread has one such sample at most, which makes no chart. @type {(string | undefined)[]} */
const MOMENT_KINDS = ["stack", "crash"];
const UNFOLDED_CHARTS = 4;
const MAX_LANES = 512;
const CELLS_WORTH_A_LANE = 8;
/** Samples of one stack are one box if less than this share of their length lies between them. */
const BRIDGED_GAP = 0.5;

/** @type {Record<string, string>} */
const TITLES = {
  cpu: "On the CPU",
  wait: "Waiting",
  alloc: "Allocated",
  live: "Never freed",
  peak: "At the heap's peak",
  stack: "At the snapshot",
  crash: "At the crash",
};

/** @param {string} kind */
const titleOf = (kind = "") => (Object.hasOwn(TITLES, kind) ? TITLES[kind] : kind);

/** @param {Series} series */
const isWait = (series) => state.trace.sampleSeries[series.id].kind === "wait";

/** @type {import("../timeline/spans.js").SpanStyle} */
const STYLE = { laneOf: (band, depth) => (band.lanes > 1 ? depth - 1 : depth ? -1 : 0) };

/** The names of a stack's frames, from the root. @param {any[]} names @param {number} key @returns {number[]} */
function framesOf(names, key) {
  const frames = [];
  for (let at = key; Array.isArray(names[at]); at = names[at][0]) frames.push(names[at][1]);
  return frames.reverse();
}

/** @param {import("../records.js").Records} records @param {Series} series @param {import("../records.js").Extent} extent */
function expand({ count, floats, words, names }, series, { cellNs }) {
  const spans = new ItemMerger(0);
  /** @type {{name: number, at: number}[]} The boxes that may still grow, by depth. */
  const open = [];
  /** @type {Map<number, number[]>} */
  const stacks = new Map();
  let [end, reach, deepest] = [0, -Infinity, 0];
  /** @param {number} depth @param {typeof open[0] | undefined} box */
  function close(depth, box) {
    if (!box) return;
    const begin = floats[box.at + BEGIN];
    spans.add(begin, end, depth, words[box.at + ROW], box.name, words[box.at + FLAGS]);
    if (end - begin >= CELLS_WORTH_A_LANE * cellNs) deepest = Math.max(deepest, depth);
  }
  const closeFrom = (/** @type {number} */ depth) => {
    while (open.length > depth) close(open.length, open.pop());
  };
  let innermost;
  for (let at = 0; at < count * WORDS; at += WORDS) {
    const key = words[at + KEY];
    const frames =
      stacks.get(key) ?? stacks.set(key, framesOf(names, key).slice(0, MAX_LANES)).get(key) ?? [];
    const follows = floats[at + BEGIN] <= reach;
    let shared = 0;
    while (follows && shared < frames.length && open[shared]?.name === frames[shared]) shared++;
    closeFrom(shared);
    for (const name of frames.slice(shared)) open.push({ name, at });
    if (!follows || innermost?.name !== frames.at(-1)) {
      close(0, innermost);
      innermost = { name: frames[frames.length - 1], at };
    }
    end = floats[at + END];
    reach = end + Math.max(cellNs, isWait(series) ? 0 : BRIDGED_GAP * (end - floats[at + BEGIN]));
  }
  closeFrom(0);
  close(0, innermost);
  // A row starts with lanes for its usual stacks, and grows as deeper ones come into sight.
  if (deepest > series.lanes) {
    series.lanes = deepest;
    queueMicrotask(() => announce("layout"));
  }
  return spans.finish(names);
}

/**
 * A thread's work and waits share a row, which is its own if it has no slices. Other kinds get one each.
 * @param {import("../rows.js").Arranger} arranger @param {number} id @param {string | undefined} mainKind
 */
function rowOf(arranger, id, mainKind) {
  const { kind, utid, file } = arranger.trace.sampleSeries[id];
  const isMain = kind === mainKind || kind === "wait";
  const [identity, name] = isMain
    ? [`samples ${utid} ${file}`, "Samples"]
    : [`sample series ${id}`, titleOf(kind)];
  if (utid === undefined) return arranger.ownedRow(identity, undefined, { name, rank: ROW_RANKS.track });
  const own = arranger.threadRow(utid);
  if (isMain && own.series.every((series) => series.kind.name !== "slice")) return own;
  return arranger.rowUnderThread(identity, utid, name, isMain ? 0.5 : 0.75);
}

/** @type {import("./registry.js").Kind} */
export const sampleKind = {
  name: "sample",
  outlineRank: 2,
  laneHeight: () => 15,
  depths: () => ({ first: 0, end: 1 }),
  expand,
  draw: (context, bands) =>
    drawSpans(
      context,
      bands.toSorted((a, b) => Number(isWait(b.series)) - Number(isWait(a.series))),
      STYLE,
    ),
  look: (key, names, series) => ({
    name: names[key],
    hue: isWait(series) ? WAITING : hueOfName(names[key]),
    note: titleOf(state.trace.sampleSeries[series.id].kind),
  }),

  hitAt(band, x, lane) {
    const hit = spanAt(band, x, lane, STYLE);
    if (!hit) return null;
    const { items, at } = hit;
    const [begin, end] = [BEGIN, END].map(
      (field) => items.extent.begin + BigInt(Math.round(items.floats[at + field])),
    );
    return { ...hit, spot: { begin, end, depth: items.words[at + DEPTH] - 1 } };
  },

  arrange(arranger, entries) {
    const kindOf = (/** @type {number[]} */ [id]) => arranger.trace.sampleSeries[id].kind;
    const working = entries.filter((entry) => kindOf(entry) !== "wait");
    const kinds = working.map(kindOf).filter((kind) => !MOMENT_KINDS.includes(kind));
    const mainKind = kinds.includes("cpu") ? "cpu" : (kinds[0] ?? "");
    const inOrder = [
      ...working.sort((a, b) => b[1] - a[1]),
      ...entries.filter((entry) => kindOf(entry) === "wait"),
    ];
    let unfolded = 0;
    for (const entry of inOrder) {
      const row = rowOf(arranger, entry[0], mainKind);
      const overlays = row.series.at(-1)?.kind === sampleKind;
      arranger.add(row, sampleKind, entry).overlays = overlays;
      const isMain = [mainKind, "wait"].includes(kindOf(entry) ?? "");
      if (!overlays) row.startsFolded = !isMain || (!row.group?.isCompact && ++unfolded > UNFOLDED_CHARTS);
    }
  },

  spotOf({ id, ts, weight, unit }) {
    const entry = state.trace.series.sample.find(([, rows, , first]) => id >= first && id < first + rows);
    const begin = ts ?? state.trace.start;
    const end = ts !== null && unit === "nanoseconds" && weight > 0n ? ts + weight : begin;
    return { series: entry ? seriesKey("sample", entry[0]) : "", depth: -1, begin, end };
  },

  describe(picked, signal) {
    const { kind, unit, weight, utid, cpu, ts, callsite_id: callsite, slice_id: slice } = picked.record;
    const row = rowOfSeries(picked.series);
    const title = "Flame graphs of the time of this box";
    const profile =
      row &&
      picked.end > picked.begin &&
      element("button", { title, onclick: () => openProfileOf(picked, row) }, "Profile");
    const own = facts([
      ["Weight", formatWeight(weight, unit)],
      ["Start", ts !== null && formatExact(ts - state.trace.start)],
      ...threadFacts(utid, ts ?? undefined),
      ["CPU", cpu !== null && String(cpu)],
      ["During", slice !== null && link(`slice ${slice}`, () => jumpTo("slice", slice))],
      sqlFact(picked),
    ]);
    return [
      heading(
        swatch(kind === "wait" ? WAITING : hueOfName(kind)),
        titleOf(kind),
        utid === null ? "" : threadName(state.trace, utid),
        profile,
      ),
      columns(
        [
          section(picked.depth < 0 ? "Sample" : "The first sample of this box", own),
          later(describeArguments(picked.record, signal)),
        ],
        [later(describeStack(callsite, signal, picked.depth))],
      ),
    ];
  },

  measures(ids) {
    /** @type {Map<string, import("../panels/profile_views.js").Measure>} */
    const found = new Map();
    for (const id of ids) {
      const { kind = "", unit = "count" } = state.trace.sampleSeries[id];
      const key = `${kind} ${unit}`;
      if (!found.has(key)) found.set(key, { title: titleOf(kind), unit, of: "sample", ids: [] });
      found.get(key)?.ids.push(id);
    }
    const rank = (/** @type {{title: string, unit: string}} */ { title, unit }) =>
      title === TITLES.cpu ? 0 : unit === "nanoseconds" ? 1 : 2;
    return [...found.values()].sort((a, b) => rank(a) - rank(b));
  },
};
