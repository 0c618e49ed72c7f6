// Draws values as steps. Its scale covers the whole trace and zero, so that it holds still while panning.
import { hueOfName, theme } from "../colours.js";
import { formatCompact } from "../format.js";
import { itemsOf, scaleOf } from "../items.js";
import { bandY } from "../layout.js";
import { BEGIN, HIGH, LAST, LOW, VALUE_ROW, WORDS } from "../records.js";
import { state } from "../state.js";
import { fillBox, nearby } from "./canvas.js";

/** @param {import("./canvas.js").Context} context @param {string} text @param {number} y */
function drawScale(context, text, y) {
  context.save();
  context.font = `10px ${theme.css.sans}`;
  context.globalAlpha = 0.75;
  fillBox(context, theme.css.ground, 2, y, context.measureText(text).width + 6, 12);
  context.globalAlpha = 1;
  context.fillStyle = theme.css.muted;
  context.fillText(text, 5, y + 6.5);
  context.restore();
}

/** @param {import("./canvas.js").Context} context @param {import("../layout.js").Band} band */
export function drawPlot(context, band) {
  const items = itemsOf(band);
  if (!items?.count || !items.plot) return;
  const { plot } = items;
  const { width } = state.view;
  const { offset, scale } = scaleOf(items);
  const [low, high] = [Math.min(plot.low, 0), Math.max(plot.high, 0)].map((end) =>
    Number.isFinite(end) ? end : 0,
  );
  const [top, height] = [bandY(band) + 1, band.laneHeight - 2];
  const toY = (/** @type {number} */ value) =>
    top + height * Math.min(1, Math.max(0, (high - value) / (high - low || 1) + Number(high === low)));
  const toX = (/** @type {number} */ i) =>
    Math.round(
      nearby(offset + (i < items.count ? items.floats[i * WORDS + BEGIN] : plot.endNs) * scale, width),
    );
  const zero = toY(0);

  // Boxes are far cheaper to paint than a jagged path. A NaN leaves a gap, as its boxes are not drawn.
  context.fillStyle = theme.plots[hueOfName(band.place.row.name) % theme.plots.length];
  context.globalAlpha = 0.22;
  for (let i = 0; i < items.count; i++) {
    const y = toY(items.doubles[4 * i + LAST]);
    context.fillRect(toX(i), y, toX(i + 1) - toX(i), zero - y);
  }
  context.globalAlpha = 1;
  for (let i = 0, before = NaN; i < items.count; i++) {
    const [x, y] = [toX(i), toY(items.doubles[4 * i + LAST])];
    const reach = [toY(items.doubles[4 * i + HIGH]), toY(items.doubles[4 * i + LOW]), before].filter(
      (end) => end >= top,
    );
    context.fillRect(x, Math.min(...reach) - 0.75, 1, Math.max(...reach) - Math.min(...reach) + 1.5);
    context.fillRect(x, y - 0.75, toX(i + 1) - x, 1.5);
    before = y;
  }
  drawScale(
    context,
    low < 0 ? `${formatCompact(low)} to ${formatCompact(high)}` : formatCompact(high),
    top - 2,
  );
}

/** The value that holds at x, and the range of those merged with it. @param {import("../layout.js").Band} band @param {number} x */
export function valueAt(band, x) {
  const items = itemsOf(band);
  if (!items?.plot) return null;
  const { offset, scale } = scaleOf(items);
  let found = -1;
  while (found + 1 < items.count && offset + items.floats[(found + 1) * WORDS + BEGIN] * scale <= x + 0.5)
    found++;
  if (found < 0 || x > offset + items.plot.endNs * scale + 2) return null;
  const [low, high, last] = [LOW, HIGH, LAST].map((field) => items.doubles[4 * found + field]);
  return { row: items.words[found * WORDS + VALUE_ROW], low, high, last };
}
