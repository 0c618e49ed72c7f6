// Draws spans of time, such as slices, and finds the one under the pointer. Every item gets at least one pixel.
import { FADED, isSleep, theme } from "../colours.js";
import { formatDuration, formatNumber } from "../format.js";
import { itemsOf, scaleOf } from "../items.js";
import { bandY, visibleLanes } from "../layout.js";
import {
  BEGIN,
  BUSY,
  COUNT,
  DEPTH,
  END,
  FLAGS,
  KEY,
  MATCHES_SEARCH,
  ROW,
  UNFINISHED,
  WORDS,
} from "../records.js";
import { state } from "../state.js";
import { Raster } from "./raster.js";

/**
 * @typedef {import("../layout.js").Band} Band
 * @typedef {import("./canvas.js").Context} Context
 * @typedef {{left: number, right: number, y: number, height: number, name: string, hue: number}} Shape
 * @typedef {{labels: Shape[], instants: Shape[], unfinished: Shape[]}} Details What is drawn over the bars.
 *
 * @typedef {object} SpanStyle
 * @property {(band: Band, depth: number) => number} [laneOf] The lane of a depth, or -1. Without it, they are equal.
 * @property {boolean} [isBackdrop] Its spans leave no gaps, as a thread's states do, and never fade.
 * @property {boolean} [nests] Runs of narrow spans are always pale, and a span without length is a diamond.
 */

const MIN_LABEL_WIDTH = 22;
const MIN_LABEL_HEIGHT = 12;
const LABEL_PADDING = 4;
// A run of narrow bars is the paler the less of its time they fill. For slices it is always paler than a wide
// bar, so as not to pass for one.
const NESTED_RUN_OPACITY = [130, 195];
const FLAT_RUN_OPACITY = [80, 255];
export const INSTANT_RADIUS = 4;

/** Whether a search or the critical path leaves a span aside. @param {import("../items.js").Items} items @param {number} at */
const isAside = (items, at) => state.path || (items.search && !(items.words[at + FLAGS] & MATCHES_SEARCH));

/** @param {Band} band @param {SpanStyle} style @param {Raster} raster @param {Details} details */
function addBand(band, { laneOf, isBackdrop, nests }, raster, details) {
  const items = itemsOf(band);
  if (!items) return;
  const { floats, words } = items;
  const { offset, scale } = scaleOf(items);
  const { first, end } = visibleLanes(band);
  const { pixels, width } = raster;
  const [top, height, ratio] = [bandY(band), band.laneHeight - 1, devicePixelRatio];
  const starts = Array.from({ length: end - first }, (_, i) =>
    raster.addLane(top + (first + i) * band.laneHeight, height),
  );
  const painted = starts.map(() => 0); // Each lane's pixels are taken up to here.
  const lastInstant = starts.map(() => -Infinity);
  const [faintest, strongest] = nests ? NESTED_RUN_OPACITY : FLAT_RUN_OPACITY;

  for (let at = 0; at < items.count * WORDS; at += WORDS) {
    const lane = (laneOf ? laneOf(band, words[at + DEPTH]) : words[at + DEPTH]) - first;
    const left = offset + floats[at + BEGIN] * scale;
    const right = offset + floats[at + END] * scale;
    if (lane < 0 || lane >= starts.length || right < 0 || left * ratio >= width) continue;
    const look = items.lookOf(words[at + KEY]);
    const isSleeping = isSleep(look.hue);
    if (isSleeping && band.place.row.children) continue;
    const hue = !isBackdrop && isAside(items, at) ? FADED : look.hue;

    // A wide bar keeps clear of its neighbours.
    const isWide = right - left >= 4 && words[at + COUNT] === 1;
    const gap = Number(!isBackdrop);
    const taken = painted[lane] && painted[lane] + (isWide ? gap : 0);
    const from = Math.max(Math.floor(left * ratio), isWide || isSleeping ? taken : 0);
    const edge = isWide ? Math.floor(right * ratio) - gap : Math.ceil(right * ratio);
    const to = Math.min(Math.max(edge, isSleeping ? from : from + Math.round(ratio)), width);
    const isInRun = !isWide && !isSleeping && from <= taken && taken > 0;
    const occupancy = Math.min(floats[at + BUSY] / items.extent.cellNs, 1);
    const opacity = isInRun ? faintest + (strongest - faintest) * occupancy : 255;
    const pixel = (theme.pixels[hue] & 0xffffff) | (opacity << 24);
    for (let x = isInRun ? taken : from; x < to; x++) pixels[starts[lane] + x] = pixel;
    if (!isSleeping) painted[lane] = Math.max(painted[lane], to);

    if (height < MIN_LABEL_HEIGHT) continue;
    const isUnfinished = words[at + FLAGS] & UNFINISHED;
    const isInstant = nests && floats[at + BUSY] === 0 && left > lastInstant[lane] + INSTANT_RADIUS;
    if (!isInstant && !isUnfinished && right - left < MIN_LABEL_WIDTH) continue;
    const shape = { left, right, y: top + (first + lane) * band.laneHeight, height, name: look.name, hue };
    if (isUnfinished) details.unfinished.push(shape);
    if (isInstant) lastInstant[lane] = left;
    if (isInstant) details.instants.push(shape);
    else if (words[at + COUNT] === 1 && !isSleeping) details.labels.push(shape);
  }
}

/** @type {Map<string, number>} */
const textWidths = new Map();

/**
 * The text, cut to a width; "" if too little of it would be left.
 * @param {Context} context
 * @param {string} text
 * @param {number} room
 */
function fitText(context, text, room) {
  if (textWidths.size > 20000) textWidths.clear();
  const measure = (/** @type {string} */ part) =>
    textWidths.get(part) ??
    /** @type {number} */ (textWidths.set(part, context.measureText(part).width).get(part));
  const whole = measure(text);
  if (whole <= room) return text;
  for (let length = Math.floor((text.length * (room - 6)) / whole); length >= 2; length--) {
    const part = `${text.slice(0, length).replace(/[\ud800-\udbff ]$/, "")}…`;
    if (measure(part) <= room) return part;
  }
  return "";
}

/**
 * A label stays in view while its slice is partly off the screen.
 * @param {Context} context
 * @param {Shape} shape
 */
function drawLabel(context, { left, right, y, height, name, hue }) {
  const x = Math.max(left, 0) + LABEL_PADDING;
  context.fillStyle = hue === FADED ? theme.css.muted : theme.css["on-slice"];
  context.fillText(
    fitText(context, name, Math.min(right, state.view.width) - x - 2),
    Math.round(x),
    y + height / 2 + 0.5,
  );
}

/** @param {Context} context @param {Shape} shape */
function drawInstant(context, { left, y, height, hue }) {
  const x = Math.floor(left) + 0.5;
  context.beginPath();
  context.moveTo(x, y + height / 2 - INSTANT_RADIUS - 1.5);
  context.lineTo(x + INSTANT_RADIUS, y + height / 2);
  context.lineTo(x, y + height / 2 + INSTANT_RADIUS + 1.5);
  context.lineTo(x - INSTANT_RADIUS, y + height / 2);
  context.closePath();
  Object.assign(context, { strokeStyle: theme.css.ground, lineWidth: 1.5 }).stroke();
  context.fillStyle = hue === FADED ? theme.fills[hue] : theme.plots[hue % theme.plots.length];
  context.fill();
}

/**
 * Hatches a slice that never ended, and frays its end.
 * @param {Context} context
 * @param {Shape} shape
 */
function drawUnfinished(context, { left, right, y, height }) {
  const [from, to] = [Math.max(left, 0), Math.min(right, state.view.width + 64)];
  context.save();
  context.beginPath();
  context.rect(from, y, to - from, height);
  context.clip();
  context.beginPath();
  for (let x = to; x > from - height; x -= 9) {
    context.moveTo(x, y + height);
    context.lineTo(x + height, y);
  }
  Object.assign(context, { strokeStyle: theme.css.ground, lineWidth: 2, globalAlpha: 0.35 }).stroke();
  const fade = context.createLinearGradient(Math.max(to - 40, (from + to) / 2), 0, to, 0);
  fade.addColorStop(0, `${theme.css.ground}00`);
  fade.addColorStop(1, theme.css.ground);
  context.globalAlpha = 0.8;
  context.fillStyle = fade;
  context.fillRect(from, y, to - from, height);
  context.restore();
}

/** @param {Context} context @param {Band[]} bands @param {SpanStyle} style */
export function drawSpans(context, bands, style) {
  const lanes = bands.map(visibleLanes).reduce((sum, { first, end }) => sum + end - first, 0);
  const raster = new Raster(context.canvas.width, lanes);
  /** @type {Details} */
  const details = { labels: [], instants: [], unfinished: [] };
  for (const band of bands) addBand(band, style, raster, details);
  raster.paint(context);
  for (const shape of details.unfinished) drawUnfinished(context, shape);
  for (const shape of details.instants) drawInstant(context, shape);
  for (const shape of details.labels) drawLabel(context, shape);
}

/**
 * The nearest span within a few pixels. Narrow ones win, as they are the harder to hit.
 * @param {Band} band @param {number} x @param {number} lane @param {SpanStyle} style
 * @returns {(import("../tracks/registry.js").Hit & {items: import("../items.js").Items, at: number}) | null}
 */
export function spanAt(band, x, lane, { laneOf }) {
  const items = itemsOf(band);
  if (!items) return null;
  const { floats, words } = items;
  const { offset, scale } = scaleOf(items);
  let [found, best] = [-1, INSTANT_RADIUS];
  for (let at = 0; at < items.count * WORDS; at += WORDS) {
    if ((laneOf ? laneOf(band, words[at + DEPTH]) : words[at + DEPTH]) !== lane) continue;
    const [left, right] = [offset + floats[at + BEGIN] * scale, offset + floats[at + END] * scale];
    const distance = Math.max(left - x, x - right, 0) + (right - left > 4 ? 1.5 : 0);
    if (distance <= best) [found, best] = [at, distance];
  }
  if (found < 0) return null;
  const [count, busy] = [words[found + COUNT], floats[found + BUSY]];
  const alone = busy ? formatDuration(busy) : "instant";
  const length = count > 1 ? `and ${formatNumber(count - 1)} more, ${formatDuration(busy)} in all` : alone;
  const { name, note } = items.lookOf(words[found + KEY]);
  const notes = [length, words[found + FLAGS] & UNFINISHED && "did not end", note];
  return {
    table: band.series.kind.name,
    id: words[found + ROW],
    name: name || "(no name)",
    note: notes.filter(Boolean).join(" · "),
    items,
    at: found,
  };
}

/** The members of a kind that is drawn as spans. @param {SpanStyle} style */
export const asSpans = (style) => ({
  draw: (/** @type {Context} */ context, /** @type {Band[]} */ bands) => drawSpans(context, bands, style),
  hitAt: (/** @type {Band} */ band, /** @type {number} */ x, /** @type {number} */ lane) =>
    spanAt(band, x, lane, style),
});
