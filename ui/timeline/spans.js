// Draws slices, thread states and the threads on a CPU. Every item gets at least one pixel.
import { FADED, isSleep, theme } from "../colours.js";
import { BEGIN, BUSY, COUNT, DEPTH, END, FLAGS, KEY, UNFINISHED, WORDS, itemsOf, scaleOf } from "../items.js";
import { bandY, visibleLanes } from "../layout.js";
import { SLICES, STATES } from "../rows.js";
import { state } from "../state.js";
import { Raster } from "./raster.js";

/**
 * @typedef {import("../layout.js").Band} Band
 * @typedef {import("./canvas.js").Context} Context
 * @typedef {{left: number, right: number, y: number, height: number, name: string, hue: number}} Shape
 * @typedef {{labels: Shape[], instants: Shape[], unfinished: Shape[]}} Details What is drawn over the bars.
 */

const MIN_LABEL_WIDTH = 22;
const MIN_LABEL_HEIGHT = 12;
const LABEL_PADDING = 4;
// A run of narrow bars is the paler the less of its time they fill. For slices it is always paler than a wide
// bar, so as not to pass for one.
const SLICE_RUN_OPACITY = [130, 195];
const CPU_RUN_OPACITY = [80, 255];
export const INSTANT_RADIUS = 4;

/** @param {Band} band @param {import("../items.js").Look} look */
function hueOf(band, { name, hue }) {
  if (isSleep(hue)) return hue;
  const isAside = state.path || (state.highlight && !name.toLowerCase().includes(state.highlight));
  return isAside && band.series.kind !== STATES ? FADED : hue;
}

/** @param {Band} band @param {Raster} raster @param {Details} details */
function addBand(band, raster, details) {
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
  const isStates = band.series.kind === STATES;
  const [faintest, strongest] = band.series.kind === SLICES ? SLICE_RUN_OPACITY : CPU_RUN_OPACITY;

  for (let at = 0; at < items.count * WORDS; at += WORDS) {
    const isSleeping = isStates && words[at + DEPTH] === 1;
    const lane = (isStates ? 0 : words[at + DEPTH]) - first;
    const left = offset + floats[at + BEGIN] * scale;
    const right = offset + floats[at + END] * scale;
    if (lane < 0 || lane >= starts.length || right < 0 || left * ratio >= width) continue;
    if (isSleeping && band.place.row.children) continue;
    const look = items.lookOf(words[at + KEY]);
    const hue = hueOf(band, look);

    // A wide bar keeps clear of its neighbours.
    const isWide = right - left >= 4 && words[at + COUNT] === 1;
    const gap = Number(!isStates);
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
    const isInstant =
      band.series.kind === SLICES && floats[at + BUSY] === 0 && left > lastInstant[lane] + INSTANT_RADIUS;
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

/** @param {Context} context @param {Band[]} bands */
export function drawSpans(context, bands) {
  const lanes = bands.map(visibleLanes).reduce((sum, { first, end }) => sum + end - first, 0);
  const raster = new Raster(context.canvas.width, lanes);
  /** @type {Details} */
  const details = { labels: [], instants: [], unfinished: [] };
  for (const band of bands) addBand(band, raster, details);
  raster.paint(context);
  for (const shape of details.unfinished) drawUnfinished(context, shape);
  for (const shape of details.instants) drawInstant(context, shape);
  for (const shape of details.labels) drawLabel(context, shape);
}
