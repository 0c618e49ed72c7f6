// Fetches and keeps what the visible series look like. One request is under way at a time; until it is
// answered, the timeline draws what it has, stretched to fit. src/server/api_items.c writes the records.
import { request } from "./api.js";
import { hueOfName, hueOfState, hueOfThread } from "./colours.js";
import { formatState } from "./format.js";
import { visibleLanes } from "./layout.js";
import { showProblem } from "./notices.js";
import { COUNTER, SCHED, STATES } from "./rows.js";
import { announce, on, state } from "./state.js";
import { threadName } from "./trace.js";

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
export const UNFINISHED = 1;
/** A sample has BEGIN, SAMPLE_ROW, and then doubles, four to a record. */
export const SAMPLE_ROW = 1,
  LOW = 1,
  HIGH = 2,
  LAST = 3;

const BLOCK_BYTES = 24;
const MAX_CELLS = 8192;
const SPARE = 0.2; // Of the view's span, fetched on each side.
const LANE_BATCH = 16;
const KEPT_SERIES = 256;

/**
 * @typedef {import("./layout.js").Band} Band
 * @typedef {{name: string, hue: number}} Look
 * @typedef {{begin: bigint, end: bigint, cellNs: number, cells: number}} Extent
 * @typedef {{series: import("./rows.js").Series, first: number, end: number}} Wish
 *
 * @typedef {object} Items
 * @property {Extent} extent The records' times count from its beginning.
 * @property {Wish} wish
 * @property {number} count
 * @property {Float32Array} floats
 * @property {Uint32Array} words
 * @property {Float64Array} doubles
 * @property {number} low A counter's range over the whole trace.
 * @property {number} high
 * @property {(key: number) => Look} lookOf
 */

/** @type {Map<string, Items>} Oldest first. */
let kept = new Map();
let fetching = false;
let failedFor = "";

on(["trace"], () => (kept = new Map()));

/** @param {Band} band */
export const itemsOf = (band) => kept.get(band.series.key);

/** A record's time t lies at the x `offset + t * scale`. @param {Items} items */
export const scaleOf = (items) => ({
  offset: state.view.toX(items.extent.begin),
  scale: 1 / state.view.nsPerPixel,
});

/** Cells are a power of two long, from one to two pixels. @returns {Extent} */
function currentExtent() {
  const { view } = state;
  const spanNs = view.spanNs * (1 + 2 * SPARE) + 4;
  const cellNs = 2 ** Math.max(0, Math.ceil(Math.log2(Math.max(view.nsPerPixel, spanNs / MAX_CELLS))));
  const cells = Math.ceil(spanNs / cellNs);
  const begin = view.begin - BigInt(Math.ceil(view.spanNs * SPARE));
  return { begin, end: begin + BigInt(cells) * BigInt(cellNs), cellNs, cells };
}

/** @param {Band} band @param {Extent} extent @returns {Wish[]} Nothing, if what is kept will do. */
function wishFor(band, extent) {
  const { series } = band;
  const withSleep = series.kind === STATES && !band.place.row.children;
  const { first, end } = withSleep ? { first: 0, end: 2 } : visibleLanes(band);
  const items = kept.get(series.key);
  const coversView = items && items.extent.begin <= state.view.begin && items.extent.end >= state.view.finish;
  if (
    coversView &&
    items.extent.cellNs === extent.cellNs &&
    items.wish.first <= first &&
    items.wish.end >= end
  )
    return [];
  const batchEnd = Math.max(end, Math.min(band.lanes, Math.ceil(end / LANE_BATCH) * LANE_BATCH));
  return [{ series, first: first - (first % LANE_BATCH), end: batchEnd }];
}

/** @param {number} kind @param {string[]} names */
function makeLooks(kind, names) {
  /** @type {Look[]} */
  const looks = [];
  /** @param {number} key */
  const make = (key) => {
    if (kind === SCHED) return { name: threadName(state.trace, key), hue: hueOfThread(state.trace, key) };
    if (kind === STATES) return { name: formatState(names[key]), hue: hueOfState(names[key]) };
    return { name: names[key], hue: hueOfName(names[key]) };
  };
  return (/** @type {number} */ key) => (looks[key] ??= make(key));
}

/** @param {ArrayBuffer} buffer @param {Wish[]} wishes @param {Extent} extent @returns {Items[]} */
function decode(buffer, wishes, extent) {
  let at = 0;
  const blocks = wishes.map((wish) => {
    const count = new Uint32Array(buffer, at, 1)[0];
    const [, low, high] = new Float64Array(buffer, at, 3);
    const first = at + BLOCK_BYTES;
    at = first + count * WORDS * 4;
    const floats = new Float32Array(buffer, first, count * WORDS);
    const words = new Uint32Array(buffer, first, count * WORDS);
    return {
      extent,
      wish,
      count,
      low,
      high,
      floats,
      words,
      doubles: new Float64Array(buffer, first, count * 4),
    };
  });
  const names = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, at)));
  const looks = [0, COUNTER, SCHED, STATES].map((kind) => makeLooks(kind, names));
  return blocks.map((block) => ({ ...block, lookOf: looks[block.wish.series.kind] }));
}

/** @param {Wish[]} wishes @param {Extent} extent */
async function fetchItems(wishes, extent) {
  const into = kept;
  const body = wishes.map(({ series, first, end }) => `${series.key}:${first}:${end}`).join();
  const parameters = { begin: extent.begin, end: extent.end, cells: extent.cells };
  const buffer = await (await request("items", { parameters, body })).arrayBuffer();
  for (const items of decode(buffer, wishes, extent)) {
    into.delete(items.wish.series.key);
    into.set(items.wish.series.key, items);
  }
}

/** @param {Band[]} visible */
function forgetOldest(visible) {
  const needed = new Set(visible.map((band) => band.series.key));
  for (const key of kept.keys()) if (kept.size > KEPT_SERIES && !needed.has(key)) kept.delete(key);
}

/** Fetches what these bands lack, and returns whether they have it all. @param {Band[]} bands */
export function supply(bands) {
  const extent = currentExtent();
  // A pinned series can be in a group's summary too: the pinned row comes first and wants more.
  const distinct = new Map(bands.toReversed().map((band) => [band.series.key, band]));
  const wishes = [...distinct.values()].flatMap((band) => wishFor(band, extent));
  const attempt = `${extent.begin} ${extent.end} ${wishes.map((wish) => wish.series.key)}`;
  if (!wishes.length || fetching || attempt === failedFor) return !wishes.length;
  const { trace } = state;
  fetching = true;
  forgetOldest(bands);
  fetchItems(wishes, extent)
    .catch((error) => {
      if (trace !== state.trace) return;
      failedFor = attempt;
      showProblem(error);
    })
    .finally(() => {
      fetching = false;
      announce("paint");
    });
  return false;
}
