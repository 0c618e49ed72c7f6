// Where each row and series lies. A `top` counts CSS pixels from the top of the sheet that scrolls; a `y` from
// the top of the canvas. Pinned rows come first, and stay in view if they leave room for the others.
import { COUNTER, SCHED, SLICES, STATES } from "./rows.js";
import { announce, on, state, toggle } from "./state.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./rows.js").Series} Series
 * @typedef {{series: Series, place: Place, offset: number, laneHeight: number, lanes: number}} Band
 * @typedef {{row: Row, top: number, height: number, pinned: boolean, bands: Band[]}} Place
 */

const GROUP_HEIGHT = 28;
const PADDING = 3;
const LANE_HEIGHTS = { [SLICES]: 18, [COUNTER]: 36, [SCHED]: 22, [STATES]: 18 };
const THIN_STATES_HEIGHT = 8;
const MOST_PINNED = 0.6; // Of the canvas's height.

export const layout = {
  places: /** @type {Place[]} */ ([]),
  height: 0,
  pinnedHeight: 0,
  canvasHeight: 0,
};

/** @type {Map<string, Row>} */
const rowsBySeries = new Map();
/** @type {Map<Row, Place>} */
const placesByRow = new Map();

/** A filter shows what it finds, folded or not. @param {Row} row */
export const isFolded = (row) =>
  !(state.filter && row.children) && row.startsFolded !== state.toggled.has(row.key);

/** @param {Row} row */
export const canFold = (row) =>
  row.children !== null || row.series.reduce((sum, s) => sum + (s.kind === SLICES ? s.lanes : 0), 0) > 1;

/** @param {string} series */
export const rowOfSeries = (series) => rowsBySeries.get(series);

/** @param {Place} place */
function addSummaryBands(place) {
  const { series } = place.row;
  const laneHeight = Math.min(8, Math.floor((GROUP_HEIGHT - 2 * PADDING - 2) / series.length));
  const first = Math.round((GROUP_HEIGHT - laneHeight * series.length) / 2);
  place.bands = series.map((one, i) => ({
    series: one,
    place,
    offset: first + i * laneHeight,
    laneHeight,
    lanes: 1,
  }));
}

/** A folded row keeps its states and the outermost of its slices. @param {Place} place */
function addBands(place) {
  const { row } = place;
  const folded = isFolded(row);
  let offset = PADDING;
  for (const series of row.series) {
    const isThin = series.kind === STATES && row.series.length > 1;
    const laneHeight = isThin ? THIN_STATES_HEIGHT : LANE_HEIGHTS[/** @type {0} */ (series.kind)];
    const lanes = folded ? 1 : series.lanes;
    place.bands.push({ series, place, offset, laneHeight, lanes });
    offset += lanes * laneHeight;
    if (folded && series.kind === SLICES) break;
  }
  place.height = offset + PADDING;
}

/** @param {Row} row @param {boolean} pinned */
function addPlace(row, pinned) {
  /** @type {Place} */
  const place = { row, top: layout.height, height: GROUP_HEIGHT, pinned, bands: [] };
  if (!row.children) addBands(place);
  else if (isFolded(row)) addSummaryBands(place);
  layout.places.push(place);
  layout.height += place.height;
  placesByRow.set(row, place);
}

/** Every word of the filter must be in the row's name or its group's. @param {Row} row */
function passesFilter(row) {
  if (!state.filter) return true;
  const text = `${row.group?.name} ${row.group?.detail} ${row.name} ${row.detail}`.toLowerCase();
  return state.filter
    .toLowerCase()
    .split(" ")
    .every((word) => text.includes(word));
}

export const allRows = () => state.groups.flatMap((group) => group.children ?? []);

on(["trace"], () => {
  rowsBySeries.clear();
  for (const row of allRows()) for (const series of row.series) rowsBySeries.set(series.key, row);
});

on(["trace", "layout"], () => {
  Object.assign(layout, { places: [], height: 0 });
  placesByRow.clear();
  for (const row of allRows()) if (state.pinned.has(row.key)) addPlace(row, true);
  layout.pinnedHeight = layout.height;
  for (const group of state.groups) {
    const rows = (group.children ?? []).filter((row) => !state.pinned.has(row.key) && passesFilter(row));
    if (rows.length) addPlace(group, false);
    if (!isFolded(group)) for (const row of rows) addPlace(row, false);
  }
});

/** How much of the canvas's top does not scroll. */
export const fixedHeight = () =>
  layout.pinnedHeight <= layout.canvasHeight * MOST_PINNED ? layout.pinnedHeight : 0;

/** @param {Place} place */
export const isFixed = (place) => place.top < fixedHeight();

/** @param {Place} place */
export const placeY = (place) => place.top - (isFixed(place) ? 0 : state.scrollTop);

/** @param {Band} band */
export const bandY = (band) => placeY(band.place) + band.offset;

/** The index of the last place that begins at or above `top`. @param {number} top */
function indexAt(top) {
  let [low, high] = [0, layout.places.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (layout.places[middle].top <= top) low = middle;
    else high = middle;
  }
  return low;
}

/** @param {number} y */
export const topAt = (y) => (y < fixedHeight() ? y : y + state.scrollTop);

/** @param {number} from @param {number} to */
const placesBetween = (from, to) =>
  layout.places.slice(indexAt(from), indexAt(to) + 1).filter((place) => place.top + place.height > from);

export function visiblePlaces() {
  const fixed = fixedHeight();
  const scrolling = placesBetween(state.scrollTop + fixed, state.scrollTop + layout.canvasHeight - 1);
  return { fixed: fixed ? placesBetween(0, fixed - 1) : [], scrolling };
}

/** The lanes [first, end) of a band that are on the canvas. @param {Band} band */
export function visibleLanes(band) {
  const y = bandY(band);
  const first = Math.max(0, Math.floor(-y / band.laneHeight));
  return { first, end: Math.min(band.lanes, Math.ceil((layout.canvasHeight - y) / band.laneHeight)) };
}

/** @param {Place[]} places */
export const visibleBands = (places) =>
  places.flatMap((place) => place.bands).filter((band) => visibleLanes(band).first < visibleLanes(band).end);

/** @param {number} y @returns {Place | undefined} */
export const placeAt = (y) => placesBetween(topAt(y), topAt(y))[0];

/**
 * The rows between two tops, with those inside folded groups.
 * @param {number} from
 * @param {number} to
 */
export const rowsBetween = (from, to) =>
  placesBetween(from, to).flatMap(({ row }) => (!row.children ? [row] : isFolded(row) ? row.children : []));

/** @param {Row} row */
export const placeOf = (row) => placesByRow.get(row) ?? (row.group ? placesByRow.get(row.group) : undefined);

/**
 * Where a lane is, or else what stands for it; null if it is filtered out.
 * @param {string} series @param {number} depth
 */
export function locate(series, depth) {
  const row = rowsBySeries.get(series);
  const place = row && placeOf(row);
  if (!place || (place.row !== row && !isFolded(place.row))) return null;
  const band = place.row === row ? place.bands.find((one) => one.series.key === series) : undefined;
  if (!band) return { place, y: placeY(place) + PADDING, height: place.height - 2 * PADDING - 1 };
  return {
    place,
    y: bandY(band) + Math.min(depth, band.lanes - 1) * band.laneHeight,
    height: band.laneHeight - 1,
  };
}

/**
 * Unfolds, unfilters and scrolls as needed to show a lane.
 * @param {string} series
 * @param {number} depth
 */
export function revealLane(series, depth) {
  const row = rowsBySeries.get(series);
  if (!row?.group) return;
  if (!state.pinned.has(row.key)) {
    if (!passesFilter(row)) state.filter = "";
    if (isFolded(row.group)) toggle(state.toggled, row.group.key);
  }
  if (isFolded(row)) toggle(state.toggled, row.key);
  announce("layout");
  const lane = locate(series, depth);
  if (
    !lane ||
    isFixed(lane.place) ||
    (lane.y >= fixedHeight() && lane.y + lane.height <= layout.canvasHeight)
  )
    return;
  state.scrollTop = Math.max(
    0,
    Math.round(state.scrollTop + lane.y - (layout.canvasHeight + fixedHeight()) / 2),
  );
  announce("view");
}
