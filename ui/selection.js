// Selecting a row of a table or an area, moving the view to it, and the way back.
import { Latest } from "./api.js";
import { revealLane, revealLanes, rowOfSeries } from "./layout.js";
import { BEGIN, DEPTH, ROW, WORDS } from "./records.js";
import { findOne, source } from "./sources/source.js";
import { announce, state } from "./state.js";
import { selectables } from "./tracks/registry.js";

/**
 * @typedef {import("./state.js").Picked} Picked
 * @typedef {import("./state.js").Range} Range
 * @typedef {import("./state.js").Selection} Selection
 * @typedef {import("./sources/source.js").Term} Term
 */

const FIT_PADDING = 0.1;
const MAX_TRAIL = 50;
const CLOCK_DRIFT_NS = 2000n; // Two snapshots can give one event slightly different times.
const picking = new Latest();

/**
 * @param {Selection} selection
 * @param {import("./state.js").Visit[]} [trail] The way back. Without it, there is none.
 */
export function setSelection(selection, trail = []) {
  picking.restart();
  Object.assign(state, { selection, trail, path: null });
  if (state.held) {
    state.held = "";
    announce("layout");
  }
  announce("selection");
}

/** Selects something, and keeps the way back to what was selected. @param {Selection} selection */
export function moveSelection(selection) {
  const { view, scrollTop, trail } = state;
  const here = state.selection && {
    selection: state.selection,
    begin: view.begin,
    end: view.finish,
    scrollTop,
  };
  setSelection(selection, here ? [...trail.slice(-MAX_TRAIL), here] : trail);
}

export function goBack() {
  const visit = state.trail.at(-1);
  if (!visit) return;
  setSelection(visit.selection, state.trail.slice(0, -1));
  state.view.show(visit.begin, visit.end);
  state.scrollTop = visit.scrollTop;
  announce("view");
}

/**
 * Fetches a row of a table, unless another selection comes first.
 * @param {string} table @param {number | bigint} id @param {Partial<import("./tracks/registry.js").Spot>} [spot]
 * @returns {Promise<Picked | null>}
 */
export async function pick(table, id, spot) {
  const kind = selectables.get(table);
  const signal = picking.restart();
  const record = kind?.recordOf
    ? kind.recordOf(Number(id))
    : kind && (await findOne(table, [["id", "=", id]], { signal }));
  return kind && record ? { table, id: Number(id), record, ...kind.spotOf(record), ...spot } : null;
}

/**
 * Finds what begins at a time on a lane. Ids change from one snapshot to the next, but places do not.
 * @param {string} table @param {import("./rows.js").Row} row @param {bigint} time @param {number} depth
 */
export async function pickAt(table, row, time, depth) {
  const extent = {
    begin: time - CLOCK_DRIFT_NS,
    end: time + CLOCK_DRIFT_NS,
    cellNs: 1,
    cells: 2 * Number(CLOCK_DRIFT_NS),
  };
  const series = row.series.filter(({ kind }) => kind.name === table && !kind.makeRecords);
  const wishes = series.map((one) => ({ series: one, first: 0, end: depth + 2 }));
  let [found, least] = [-1, Number(CLOCK_DRIFT_NS)];
  for (const [index, { floats, words, count }] of (await source.items(wishes, extent, "")).entries()) {
    if (!series[index].kind.look) continue; // A plot has no spans.
    for (let at = 0; at < count * WORDS; at += WORDS) {
      const distance = Math.abs(floats[at + BEGIN] - Number(CLOCK_DRIFT_NS));
      const isOnLane = words[at + DEPTH] === depth || series[index].kind.depths;
      if (isOnLane && distance < least) [found, least] = [words[at + ROW], distance];
    }
  }
  return found < 0 ? null : pick(table, found);
}

/** @param {Parameters<typeof pick>} what */
export async function select(...what) {
  const picked = await pick(...what);
  if (picked) setSelection(picked);
  return picked;
}

/** Moves the view no more than it takes to see the range. @param {Range} range */
export function revealRange({ begin, end }) {
  const { view } = state;
  const [left, right] = [view.toX(begin), view.toX(end)];
  if (end > begin && right - left < 4) {
    const around = (end - begin) * 10n;
    view.show(begin - around, end + around);
  } else if (right < 0 || left > view.width) {
    if (right - left > view.width) view.show(begin, end, FIT_PADDING);
    else view.centre((begin + end) / 2n);
  }
  announce("view");
}

/** What has no length is shown apart from its neighbours, which are the adjacent rows. @param {Picked} picked */
async function zoomToMoment({ table, id, begin }) {
  const { view, trace } = state;
  const around = await source.find(table, [["id", "in", [id - 1, id + 1]]], {});
  const gaps = around.map(({ ts }) => Math.abs(Number((ts ?? begin) - begin))).filter(Boolean);
  const reach = Math.ceil(Math.min(Number(trace.end - trace.start) / 40, ...gaps.map((gap) => 20 * gap)));
  if (state.selection?.begin !== begin || 2 * reach >= view.spanNs) return;
  view.show(begin - BigInt(reach), begin + BigInt(reach));
  announce("view");
}

/** Selects a row and brings it into view. @param {string} table @param {number | bigint} id */
export async function jumpTo(table, id) {
  const picked = await pick(table, id);
  if (!picked) return null;
  moveSelection(picked);
  revealRange(picked);
  revealLane(picked);
  if (picked.begin === picked.end && picked.record.ts) await zoomToMoment(picked);
  return picked;
}

/** Selects an area and brings it into view. @param {Range} range @param {import("./rows.js").Row[]} rows */
export function jumpToArea({ begin, end }, rows) {
  moveSelection({ table: null, begin, end, rows });
  revealRange({ begin, end });
  const first = rows.length === 1 && rows[0].series[0];
  if (first) revealLane({ series: first.key, depth: -1 });
}

/** Goes to the slice at a flow's other end, and keeps both ends in view. @param {number | bigint} slice */
export async function followFlow(slice) {
  const { selection: from, view } = state;
  const to = await pick("slice", slice);
  if (!to || !from?.table) return;
  moveSelection(to);
  const [early, late] = from.begin <= to.begin ? [from, to] : [to, from];
  const isInView = (/** @type {bigint} */ time) => view.toX(time) >= 0 && view.toX(time) <= view.width;
  const tail = early.end < late.begin ? early.end : late.begin;
  const isTiny = view.toX(late.end) - view.toX(early.begin) < 4;
  if (isTiny || !isInView(tail) || !isInView(late.begin))
    view.show(early.begin, late.end > early.end ? late.end : early.end, FIT_PADDING);
  revealLanes(to, from);
  announce("view");
}

/** Fills the screen with the selection, or with the trace if there is none. */
export function fitSelection() {
  const { selection, view } = state;
  if (!selection) view.showAll();
  else if (selection.begin === selection.end) view.centre(selection.begin);
  else view.show(selection.begin, selection.end, FIT_PADDING);
  if (selection?.table && rowOfSeries(selection.series)) revealLane(selection);
  announce("view");
}

/** Marks the selection's range or unmarks it. Without a selection, clears the marks. */
export function toggleMark() {
  const { selection, marks } = state;
  const others = marks.filter(
    (mark) => selection && (mark.begin !== selection.begin || mark.end !== selection.end),
  );
  const isNew = selection && others.length === marks.length;
  state.marks = isNew ? [...marks, { begin: selection.begin, end: selection.end }] : others;
  announce("view");
}

/** @param {"parent" | "child" | "next" | "previous"} which */
export async function selectNeighbour(which) {
  if (state.selection?.table !== "slice") return;
  const { id, parent_id: parent, track_id: track, depth } = state.selection.record;
  /** @type {Term[]} */
  const sameLane = [
    ["track_id", "=", track],
    ["depth", "=", depth],
  ];
  /** @type {Record<string, Term[]>} */
  const terms = {
    parent: [["id", "=", parent ?? -1]],
    child: [
      ["id", "=", id + 1n],
      ["parent_id", "=", id],
    ],
    next: [...sameLane, ["id", ">", id]],
    previous: [...sameLane, ["id", "<", id]],
  };
  const found = await findOne("slice", terms[which], {
    backwards: which === "previous",
    signal: picking.restart(),
  });
  if (found) await jumpTo("slice", found.id);
}

/** @param {"slice_in" | "slice_out"} own The end of the flow that the selected slice is. */
export async function followFirstFlow(own) {
  if (state.selection?.table !== "slice") return;
  const flow = await findOne("flow", [[own, "=", state.selection.id]], { signal: picking.restart() });
  if (flow) await followFlow(own === "slice_in" ? flow.slice_out : flow.slice_in);
}
