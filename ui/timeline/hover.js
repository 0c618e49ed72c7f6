// What is under the pointer, and the tooltip that names it.
import { byId, element, fill, muted } from "../dom.js";
import { formatDuration, formatNumber } from "../format.js";
import {
  BEGIN,
  BUSY,
  COUNT,
  DEPTH,
  END,
  FLAGS,
  HIGH,
  KEY,
  LAST,
  LOW,
  ROW,
  SAMPLE_ROW,
  UNFINISHED,
  WORDS,
  itemsOf,
  scaleOf,
} from "../items.js";
import { bandY, placeAt, visibleBands, visiblePlaces } from "../layout.js";
import { COUNTER, SCHED, SLICES, STATES } from "../rows.js";
import { state } from "../state.js";
import { processNameOfThread } from "../trace.js";
import { INSTANT_RADIUS } from "./spans.js";

/**
 * @typedef {import("../layout.js").Band} Band
 * @typedef {import("../items.js").Items} Items
 * @typedef {{kind: number, id: number, name: string, note: string}} Hit
 */

/** @param {Band} band @param {Items} items @param {number} x @returns {Hit | null} */
function sampleAt(band, items, x) {
  const { offset, scale } = scaleOf(items);
  let found = -1;
  while (found + 1 < items.count && offset + items.floats[(found + 1) * WORDS + BEGIN] * scale <= x + 0.5)
    found++;
  if (found < 0) return null;
  const [low, high, last] = [LOW, HIGH, LAST].map((field) => formatNumber(items.doubles[4 * found + field]));
  const name = `${last} ${band.series.unit ?? ""}`.trim();
  return {
    kind: COUNTER,
    id: items.words[found * WORDS + SAMPLE_ROW],
    name,
    note: low === high ? "" : `${low} to ${high} here`,
  };
}

/**
 * The nearest within a few pixels. Narrow ones win, as they are the harder to hit.
 * @param {Band} band
 * @param {Items} items
 * @param {number} x
 * @param {number} lane
 * @returns {Hit | null}
 */
function spanAt(band, items, x, lane) {
  const { floats, words } = items;
  const { kind } = band.series;
  const { offset, scale } = scaleOf(items);
  let [found, best] = [-1, INSTANT_RADIUS];
  for (let at = 0; at < items.count * WORDS; at += WORDS) {
    if (kind !== STATES && words[at + DEPTH] !== lane) continue;
    const [left, right] = [offset + floats[at + BEGIN] * scale, offset + floats[at + END] * scale];
    const distance = Math.max(left - x, x - right, 0) + (right - left > 4 ? 1.5 : 0);
    if (distance <= best) [found, best] = [at, distance];
  }
  if (found < 0) return null;
  const [key, count, duration] = [
    words[found + KEY],
    words[found + COUNT],
    formatDuration(floats[found + BUSY]),
  ];
  const notes = [
    count > 1
      ? `and ${formatNumber(count - 1)} more, ${duration} in all`
      : floats[found + BUSY]
        ? duration
        : "instant",
    words[found + FLAGS] & UNFINISHED ? "did not end" : "",
    kind === SCHED ? processNameOfThread(state.trace, key) : "",
  ];
  return {
    kind,
    id: words[found + ROW],
    name: items.lookOf(key).name || "(no name)",
    note: notes.filter(Boolean).join(" · "),
  };
}

/** @param {{x: number, y: number}} point On the tracks' canvas. */
export function hitAt({ x, y }) {
  const place = placeAt(y);
  const band = place?.bands.find((one) => y >= bandY(one) && y < bandY(one) + one.lanes * one.laneHeight);
  const items = band && itemsOf(band);
  if (!band || !items || place?.row.children) return null;
  if (band.series.kind === COUNTER) return sampleAt(band, items, x);
  return spanAt(band, items, x, Math.floor((y - bandY(band)) / band.laneHeight));
}

/** The first slice in view, from the top left, for the keyboard to start from. */
export function firstSliceInView() {
  const { fixed, scrolling } = visiblePlaces();
  for (const band of visibleBands([...fixed, ...scrolling])) {
    const items = band.series.kind === SLICES && !band.place.row.children && itemsOf(band);
    if (!items) continue;
    const { offset, scale } = scaleOf(items);
    for (let at = 0; at < items.count * WORDS; at += WORDS) {
      const [left, right] = [BEGIN, END].map((field) => offset + items.floats[at + field] * scale);
      if (right >= 0 && left <= state.view.width) return items.words[at + ROW];
    }
  }
  return undefined;
}

/** @param {Hit | null} hit @param {MouseEvent} [event] */
export function showTooltip(hit, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !hit;
  if (!hit || !event) return;
  fill(tooltip, element("b", {}, hit.name), " ", muted(hit.note));
  tooltip.style.left = "0";
  const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8);
  const top = Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 8);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}
