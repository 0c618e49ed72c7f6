// Where each row and series lies. A `top` counts CSS pixels from the top of the first row; a `y` from the top of
// the canvas. Pinned rows come first and stay in view. If they would crowd out the others, they scroll by themselves.
import { announce, on, state, toggle } from "./state.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./rows.js").Series} Series
 * @typedef {{series: Series, place: Place, offset: number, laneHeight: number, lanes: number}} Band
 * @typedef {{row: Row, top: number, height: number, pinned: boolean, bands: Band[]}} Place
 * @typedef {{series: string, depth: number}} Lane
 */

const GROUP_HEIGHT = 28;
const COMPACT_HEIGHT = 19;
const MIN_ROW_HEIGHT = 24;
const PADDING = 3;
const MOST_PINNED = 0.7; // Of the canvas's height.

export const layout = {
  placedRows: /** @type {Place[]} */ ([]),
  height: 0,
  pinnedHeight: 0,
  canvasHeight: 0,
};

/** @type {Map<string, Row>} */
const rowsBySeries = new Map();
/** @type {Map<Row, Place>} */
const placesByRow = new Map();

/** A filter shows what it finds at first, and keeps folds of its own. @param {Row} row */
const foldsWithFilter = (row) => Boolean(state.filter) && (row.children !== null || !row.series.length);

/** @param {Row} row */
export const isFolded = (row) =>
  foldsWithFilter(row) ? state.foldedInFilter.has(row.key) : row.startsFolded !== state.toggled.has(row.key);

/** The caller announces the layout. @param {Row} row @param {boolean} folded */
export function setFolded(row, folded) {
  if (isFolded(row) !== folded) toggle(foldsWithFilter(row) ? state.foldedInFilter : state.toggled, row.key);
}

/** @param {Row} row */
export function toggleFold(row) {
  setFolded(row, !isFolded(row));
  announce("layout");
}

/** Those that nest. A folded row ends with the first lane of the first of them. @param {Series} series */
const nests = (series) => (series.kind.outlineRank ?? 0) > 1;

/** @param {Row} row */
export const canFold = (row) =>
  row.children !== null ||
  !row.series.length ||
  row.series.filter(nests).reduce((sum, series) => sum + series.lanes, 0) > 1;

/** @param {string} series */
export const rowOfSeries = (series) => rowsBySeries.get(series);

/** @param {Place} place */
function addOutlineBands(place) {
  const { series } = place.row;
  const laneHeight = Math.min(8, Math.floor((place.height - 2 * PADDING - 2) / series.length));
  const first = Math.round((place.height - laneHeight * series.length) / 2);
  place.bands = series.map((one, i) => ({
    series: one,
    place,
    offset: first + i * laneHeight,
    laneHeight,
    lanes: 1,
  }));
}

/** @param {Row} row @param {Series} series */
function lanesWithOverlays(row, series) {
  const next = row.series[row.series.indexOf(series) + 1];
  return Math.max(series.lanes, next?.overlays ? next.lanes : 0);
}

/** @param {Place} place */
function addBands(place) {
  const { row, bands } = place;
  const folded = isFolded(row);
  let offset = PADDING;
  for (const series of row.series) {
    const last = bands.at(-1);
    if (last && series.overlays) {
      bands.push({ ...last, series });
      continue;
    }
    if (folded && last && nests(last.series)) break;
    const [laneHeight, lanes] = [series.kind.laneHeight(row), folded ? 1 : lanesWithOverlays(row, series)];
    bands.push({ series, place, offset, laneHeight, lanes });
    offset += lanes * laneHeight;
  }
  place.height = Math.max(offset + PADDING, MIN_ROW_HEIGHT);
}

/** @param {Row} row @param {boolean} pinned */
function addPlace(row, pinned) {
  /** @type {Place} */
  const place = {
    row,
    top: layout.height,
    height: row.isCompact ? COMPACT_HEIGHT : GROUP_HEIGHT,
    pinned,
    bands: [],
  };
  if (!row.children) addBands(place);
  else if (isFolded(row)) addOutlineBands(place);
  layout.placedRows.push(place);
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

/** @param {Row} row */
const isPinned = (row) => state.pinned.has(row.key) || state.held === row.key;

/** @param {number | bigint} utid */
export const rowOfThread = (utid) => allRows().find((row) => row.utid === Number(utid));

on(["trace"], () => {
  rowsBySeries.clear();
  for (const row of allRows()) for (const series of row.series) rowsBySeries.set(series.key, row);
});

on(["trace", "layout"], () => {
  Object.assign(layout, { placedRows: [], height: 0 });
  placesByRow.clear();
  for (const row of allRows()) if (isPinned(row)) addPlace(row, true);
  layout.pinnedHeight = layout.height;
  for (const group of state.groups) {
    const rows = (group.children ?? []).filter((row) => !isPinned(row) && passesFilter(row));
    if (rows.length) addPlace(group, false);
    if (isFolded(group)) continue;
    for (const row of rows) if (!row.folder || !isFolded(row.folder)) addPlace(row, false);
  }
});

/** How much of the canvas's top the pinned rows take. */
export const fixedHeight = () => Math.min(layout.pinnedHeight, Math.round(layout.canvasHeight * MOST_PINNED));

/** How tall the canvas would have to be for nothing to scroll but the pinned rows. */
export const sheetHeight = () => layout.height - layout.pinnedHeight + fixedHeight();

/** Keeps both scroll positions within what there is to see. */
export function limitScrolling() {
  state.scrollTop = Math.max(0, Math.min(state.scrollTop, sheetHeight() - layout.canvasHeight));
  state.pinScrollTop = Math.max(0, Math.min(state.pinScrollTop, layout.pinnedHeight - fixedHeight()));
}

/** What to take from a top to get its y. @param {boolean} pinned */
const scrolledBy = (pinned) =>
  pinned ? state.pinScrollTop : state.scrollTop + layout.pinnedHeight - fixedHeight();

/** The part of the canvas that shows the pinned rows, or the others. @param {boolean} pinned */
export const paneOf = (pinned) => ({
  from: pinned ? 0 : fixedHeight(),
  to: pinned ? fixedHeight() : layout.canvasHeight,
});

/** @param {Place} place */
export const placeY = (place) => place.top - scrolledBy(place.pinned);

/** @param {Band} band */
export const bandY = (band) => placeY(band.place) + band.offset;

/** The index of the last place that begins at or above `top`. @param {number} top */
function indexAt(top) {
  let [low, high] = [0, layout.placedRows.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (layout.placedRows[middle].top <= top) low = middle;
    else high = middle;
  }
  return low;
}

/** @param {number} y */
export const topAt = (y) => y + scrolledBy(y < fixedHeight());

/** @param {number} from @param {number} to */
const placesBetween = (from, to) =>
  layout.placedRows.slice(indexAt(from), indexAt(to) + 1).filter((place) => place.top + place.height > from);

export function visiblePlaces() {
  const [fixed, scrolling] = [true, false].map((pinned) => {
    const { from, to } = paneOf(pinned);
    return from < to ? placesBetween(from + scrolledBy(pinned), to - 1 + scrolledBy(pinned)) : [];
  });
  return { fixed, scrolling };
}

/** The lanes [first, end) of a band that are on the canvas. @param {Band} band */
export function visibleLanes(band) {
  const y = bandY(band);
  const first = Math.max(0, Math.floor(-y / band.laneHeight));
  return { first, end: Math.min(band.lanes, Math.ceil((layout.canvasHeight - y) / band.laneHeight)) };
}

/** @param {Place[]} placedRows */
export const visibleBands = (placedRows) =>
  placedRows
    .flatMap((place) => place.bands)
    .filter((band) => visibleLanes(band).first < visibleLanes(band).end);

/** @param {number} y @returns {Place | undefined} */
export const placeAt = (y) => placesBetween(topAt(y), topAt(y))[0];

/** The rows that a folded group or folder stands for, or else the row itself. @param {Row} row */
function rowsBehind(row) {
  if (row.series.length && !row.children) return [row];
  if (!isFolded(row)) return [];
  return (row.children ?? row.group?.children?.filter((other) => other.folder === row) ?? []).filter(
    passesFilter,
  );
}

/** @param {number} from @param {number} to Tops. */
export const rowsBetween = (from, to) => placesBetween(from, to).flatMap(({ row }) => rowsBehind(row));

/** A row's place, or that of the folded row which stands for it. @param {Row} row */
function placeOf(row) {
  const standIn = [row.group, row.folder].find((one) => one && isFolded(one));
  return placesByRow.get(row) ?? (standIn ? placesByRow.get(standIn) : undefined);
}

/**
 * Where a lane is, or else what stands for it; null if it is filtered out. A depth of -1 is the whole row.
 * @param {Lane} lane
 */
export function locate({ series, depth }) {
  const row = rowsBySeries.get(series);
  const place = row && placeOf(row);
  if (!place) return null;
  const band = place.row === row && depth >= 0 && place.bands.find((one) => one.series.key === series);
  if (!band) return { place, y: placeY(place) + PADDING, height: place.height - 2 * PADDING - 1 };
  return {
    place,
    y: bandY(band) + Math.min(depth, band.lanes - 1) * band.laneHeight,
    height: band.laneHeight - 1,
  };
}

/** Scrolls no more than it takes to see a lane, with so much room around it. @param {Lane} lane */
export function scrollToLane(lane, room = PADDING) {
  const found = locate(lane);
  if (!found) return;
  const { from, to } = paneOf(found.place.pinned);
  if (found.y >= from && found.y + found.height <= to) return;
  const spare = Math.max(0, Math.min(room, (to - from - found.height) / 2));
  const move = Math.min(found.y - from - spare, Math.max(0, found.y + found.height + spare - to));
  state[found.place.pinned ? "pinScrollTop" : "scrollTop"] += Math.round(move);
  limitScrolling();
  announce("view");
}

/** Unfolds, unfilters and scrolls as needed to show a lane. @param {Lane} lane */
export function revealLane(lane) {
  const row = rowsBySeries.get(lane.series);
  if (!row?.group) return;
  if (!isPinned(row)) {
    if (!passesFilter(row)) state.filter = "";
    for (const hider of [row.group, row.folder]) if (hider) setFolded(hider, false);
  }
  setFolded(row, false);
  announce("layout");
  scrollToLane(lane, layout.canvasHeight);
}

/**
 * Shows two lanes at once. If they lie too far apart, the other's row is pinned until the selection changes.
 * @param {Lane} lane @param {Lane} other
 */
export function revealLanes(lane, other) {
  revealLane(other);
  revealLane(lane);
  const [near, far] = [locate(lane), locate(other)];
  if (!near || !far) return;
  const fits = Math.abs(near.y - far.y) + 2 * near.height + 2 * PADDING < layout.canvasHeight - fixedHeight();
  if (!fits && !near.place.pinned && near.place !== far.place) {
    state.held = far.place.row.key;
    announce("layout");
  }
  scrollToLane(other);
  scrollToLane(lane, fits ? PADDING : layout.canvasHeight);
}
