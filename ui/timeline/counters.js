// Draws a counter as steps. Its scale covers the whole trace and zero, so that it holds still while panning.
import { hueOfName, theme } from "../colours.js";
import { formatCompact } from "../format.js";
import { BEGIN, HIGH, LAST, LOW, WORDS, itemsOf, scaleOf } from "../items.js";
import { bandY } from "../layout.js";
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
export function drawCounter(context, band) {
  const items = itemsOf(band);
  if (!items?.count) return;
  const { width } = state.view;
  const { offset, scale } = scaleOf(items);
  const [low, high] = [Math.min(items.low, 0), Math.max(items.high, 0)].map((end) =>
    Number.isFinite(end) ? end : 0,
  );
  const [top, height] = [bandY(band) + 1, band.laneHeight - 2];
  const toY = (/** @type {number} */ value) =>
    top + height * Math.min(1, Math.max(0, (high - value) / (high - low || 1) + Number(high === low)));
  const toX = (/** @type {number} */ i) =>
    Math.round(
      nearby(
        i < items.count ? offset + items.floats[i * WORDS + BEGIN] * scale : state.view.toX(state.trace.end),
        width,
      ),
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
