// All that the page shows, in one object. Whoever changes a part announces it, and the views follow.
import { Viewport } from "./viewport.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{begin: bigint, end: bigint}} Range
 *
 * @typedef {object} Picked One row of a table.
 * @property {string} table
 * @property {number} id
 * @property {string} series The part of the timeline that it lies on.
 * @property {number} depth Its lane there; -1 for the whole row.
 * @property {bigint} begin
 * @property {bigint} end
 * @property {import("./api.js").SqlRecord} record
 *
 * @typedef {Range & {table: null, rows: Row[]}} Area
 * @typedef {Picked | Area | null} Selection
 * @typedef {Range & {selection: Selection, scrollTop: number}} Visit An earlier selection, and the view of it.
 * @typedef {{series: string, depth: number, time: bigint}} FlowEnd
 * @typedef {{from: FlowEnd, to: FlowEnd}} Flow
 * @typedef {Range & {series: string, depth: number, waiting: boolean}} PathStep
 *
 * @typedef {"trace" | "view" | "layout" | "selection" | "panel" | "paint" | "theme" | "address" | "reconnected"} Topic
 */

export const state = {
  trace: /** @type {import("./trace.js").Trace} */ ({}),
  view: new Viewport(),
  groups: /** @type {Row[]} */ ([]),
  /** The keys of the rows that are folded otherwise than at first. */
  toggled: /** @type {Set<string>} */ (new Set()),
  pinned: /** @type {Set<string>} */ (new Set()),
  /** The key of a row that is pinned until the selection changes. */
  held: "",
  filter: "",
  foldedInFilter: /** @type {Set<string>} */ (new Set()),
  scrollTop: 0,
  pinScrollTop: 0,
  selection: /** @type {Selection} */ (null),
  /** The way back from the selection, the latest last. */
  trail: /** @type {Visit[]} */ ([]),
  /** The drawer's tab, or "closed". */
  panel: "closed",
  /** 0 until the user sets it. */
  panelHeight: 0,
  isFollowing: false,
  /** The area that is being dragged out. */
  dragged: /** @type {Area | null} */ (null),
  marks: /** @type {Range[]} */ ([]),
  search: "",
  /** Slices that do not match this search are faded. */
  highlight: "",
  allFlows: false,
  flows: /** @type {Flow[]} */ ([]),
  path: /** @type {PathStep[] | null} */ (null),
  /** The pointer's x on the tracks, in CSS pixels. */
  pointerX: /** @type {number | null} */ (null),
  sql: "",
};

const bus = new EventTarget();

/** @param {Topic[]} topics @param {() => void} listener */
export function on(topics, listener) {
  for (const topic of topics) bus.addEventListener(topic, listener);
}

/** @param {Topic} topic */
export function announce(topic) {
  bus.dispatchEvent(new Event(topic));
}

/**
 * Adds a key to a set, or takes it out.
 * @param {Set<string>} keys
 * @param {string} key
 */
export function toggle(keys, key) {
  if (!keys.delete(key)) keys.add(key);
}
