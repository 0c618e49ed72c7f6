// Fetches and keeps what the visible series look like. One request is under way at a time; until it is
// answered, the timeline draws what it has, stretched to fit.
import { visibleLanes } from "./layout.js";
import { showProblem } from "./notices.js";
import { source } from "./sources/source.js";
import { announce, on, state } from "./state.js";

const MAX_CELLS = 8192;
const SPARE = 0.2; // Of the view's span, fetched on each side.
const LANE_BATCH = 16;
const KEPT_SERIES = 256;

/**
 * @typedef {import("./layout.js").Band} Band
 * @typedef {import("./records.js").Extent} Extent
 * @typedef {import("./records.js").Wish} Wish
 * @typedef {import("./tracks/registry.js").Look} Look
 * @typedef {{extent: Extent, wish: Wish, search: string, lookOf: (key: number) => Look}} Circumstances
 * @typedef {import("./records.js").Records & Circumstances} Items
 */

/** @type {Map<string, Items>} Oldest first. */
let kept = new Map();
let fetching = false;
let failedFor = "";

on(["trace"], () => (kept = new Map()));
on(["trace", "reconnected"], () => (failedFor = ""));

/** @param {Band} band */
export const itemsOf = (band) => kept.get(band.series.key);

/** Whether what is about to be drawn has been asked for, and nothing has come yet. */
export const awaitsFirstItems = () => fetching && !kept.size;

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

/** @param {Band} band */
function batchOfLanes(band) {
  const { first, end } = visibleLanes(band);
  return {
    first: first - (first % LANE_BATCH),
    end: Math.min(band.lanes, Math.ceil(end / LANE_BATCH) * LANE_BATCH),
  };
}

/** @param {Band} band @param {Extent} extent @returns {Wish[]} Nothing, if what is kept will do. */
function wishFor(band, extent) {
  const { series } = band;
  const { first, end } = series.kind.depths?.(band) ?? batchOfLanes(band);
  const items = kept.get(series.key);
  const willDo =
    items &&
    items.extent.begin <= state.view.begin &&
    items.extent.end >= state.view.finish &&
    items.extent.cellNs === extent.cellNs &&
    items.wish.first <= first &&
    items.wish.end >= end &&
    items.search === state.highlight;
  return willDo ? [] : [{ series, first, end }];
}

/** @param {Wish[]} wishes @param {Extent} extent */
async function fetchItems(wishes, extent) {
  const [into, search] = [kept, state.highlight];
  const asked = wishes.filter((wish) => !wish.series.kind.makeRecords);
  const answers = (await source.items(asked, extent, search)).values();
  for (const wish of wishes) {
    const { key, kind } = wish.series;
    const fetched = kind.makeRecords?.(wish, extent) ?? answers.next().value;
    if (!fetched) continue;
    const records = kind.expand?.(fetched, wish.series, extent) ?? fetched;
    /** @type {Look[]} */
    const looks = [];
    const lookOf = (/** @type {number} */ of) =>
      (looks[of] ??= kind.look?.(of, records.names, wish.series) ?? { name: "", hue: 0 });
    into.delete(key);
    into.set(key, { ...records, extent, wish, search, lookOf });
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
  // A pinned series can be in a group's outline too: the pinned row comes first and wants more.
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
