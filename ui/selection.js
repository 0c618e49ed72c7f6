// Selecting a row of a table or an area, and moving the view to it.
import { Latest, query } from "./api.js";
import { revealLane } from "./layout.js";
import { COUNTER, SCHED, SLICES, STATES, seriesKey } from "./rows.js";
import { announce, state } from "./state.js";

/** @typedef {import("./state.js").Picked["table"]} Table */

/** @type {Record<Table, {kind: number, owner: string}>} The series that a table's rows lie on. */
export const TABLES = {
  slice: { kind: SLICES, owner: "track_id" },
  counter: { kind: COUNTER, owner: "track_id" },
  sched: { kind: SCHED, owner: "ucpu" },
  thread_state: { kind: STATES, owner: "utid" },
};

const FIT_PADDING = 0.1;
const picking = new Latest();

/** @param {number} kind */
export const tableOfKind = (kind) => /** @type {Table} */ (Object.keys(TABLES)[kind]);

/** @param {import("./state.js").Picked | import("./state.js").Area | null} selection */
export function setSelection(selection) {
  picking.restart();
  state.selection = selection;
  state.path = null;
  announce("selection");
}

/** @param {Table} table @param {number | bigint} id */
export async function select(table, id) {
  const { kind, owner } = TABLES[table];
  const [record] = await query(
    `select *, ${owner} as owner from ${table} where id = ${id}`,
    picking.restart(),
  );
  if (!record) return null;
  const end = record.dur < 0n ? state.trace.end : record.ts + record.dur;
  const series = seriesKey(kind, record.owner);
  const picked = {
    table,
    id: Number(id),
    series,
    depth: Number(record.depth ?? 0),
    begin: record.ts,
    end,
    record,
  };
  setSelection(picked);
  return picked;
}

/** Moves the view no more than it takes to see the range. @param {import("./state.js").Range} range */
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

/**
 * Selects a row and brings it into view.
 * @param {Table} table
 * @param {number | bigint} id
 */
export async function jumpTo(table, id) {
  const picked = await select(table, id);
  if (!picked) return null;
  revealRange(picked);
  revealLane(picked.series, picked.depth);
  return picked;
}

/** Fills the screen with the selection, or with the trace if there is none. */
export function fitSelection() {
  const { selection, view } = state;
  if (!selection) view.showAll();
  else if (selection.begin === selection.end) view.centre(selection.begin);
  else view.show(selection.begin, selection.end, FIT_PADDING);
  if (selection?.table) revealLane(selection.series, selection.depth);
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

/** @type {Record<string, (slice: import("./api.js").SqlRecord) => string>} */
const NEIGHBOURS = {
  parent: (s) => `select parent_id as id from slice where id = ${s.id}`,
  child: (s) => `select id from slice where id = ${s.id + 1n} and parent_id = ${s.id}`,
  next: (s) =>
    `select id from slice where track_id = ${s.track_id} and id > ${s.id} and depth = ${s.depth} order by id`,
  previous: (s) =>
    `select id from slice where track_id = ${s.track_id} and id < ${s.id} and depth = ${s.depth} order by id desc`,
  flowIn: (s) => `select slice_out as id from flow where slice_in = ${s.id}`,
  flowOut: (s) => `select slice_in as id from flow where slice_out = ${s.id}`,
};

/** @param {"parent" | "child" | "next" | "previous" | "flowIn" | "flowOut"} which */
export async function selectNeighbour(which) {
  if (state.selection?.table !== "slice") return;
  const [found] = await query(`${NEIGHBOURS[which](state.selection.record)} limit 1`, picking.restart());
  if (typeof found?.id === "bigint") await jumpTo("slice", found.id);
}
