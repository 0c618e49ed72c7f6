// The ruler. Its times count from the trace's start. It also shows how long the marks and the selected area are.
import { theme } from "../colours.js";
import { formatDuration, formatExact } from "../format.js";
import { state } from "../state.js";
import { fillBox, nearby, prepareCanvas, rule } from "./canvas.js";

/** @typedef {import("./canvas.js").Context} Context */

const HEIGHT = 24;
const MIN_TICK_SPACING = 120;

/** The round times in view, from the trace's start, a step of 1, 2 or 5 times a power of ten apart. */
export function ticksInView() {
  const { view } = state;
  const least = Math.max(1, view.nsPerPixel * MIN_TICK_SPACING);
  const power = 10n ** BigInt(Math.floor(Math.log10(least)));
  const step = power * ([1n, 2n, 5n].find((factor) => Number(power * factor) >= least) ?? 10n);
  const ticks = [];
  for (let tick = ((view.begin - view.start) / step) * step; tick <= view.finish - view.start; tick += step) {
    if (tick >= 0n) ticks.push({ tick, x: view.toX(view.start + tick) });
  }
  return { ticks, step };
}

/** @param {Context} context @param {string} text @param {number} centre @param {string} colour */
function drawTag(context, text, centre, colour) {
  const width = context.measureText(text).width + 12;
  const left = Math.max(0, Math.min(centre - width / 2, state.view.width - width));
  fillBox(context, theme.css.ground, left - 4, 0, width + 8, HEIGHT - 3);
  context.fillStyle = colour;
  context.beginPath();
  context.roundRect(left, 4, width, 16, 4);
  context.fill();
  context.fillStyle = theme.css["on-accent"];
  context.fillText(text, left + 6, 12.5);
}

/** @param {Context} context @param {import("../state.js").Range} range @param {string} colour */
function drawRange(context, { begin, end }, colour) {
  const { view } = state;
  const [left, right] = [nearby(view.toX(begin), view.width), nearby(view.toX(end), view.width)];
  if (right < 0 || left > view.width) return;
  fillBox(context, colour, left, HEIGHT - 3, right - left + 1, 3);
  for (const x of [left, right]) rule(context, colour, x, 10);
  drawTag(context, formatDuration(end - begin), (left + right) / 2, colour);
}

export function drawRuler() {
  const { view } = state;
  const context = prepareCanvas("ruler", view.width, HEIGHT);
  const { ticks, step } = ticksInView();
  for (const { tick, x } of ticks) {
    rule(context, theme.css.line, x, 6);
    context.fillStyle = theme.css.muted;
    const label = tick ? formatExact(tick, step, view.finish - view.start) : "0";
    if (x >= 0 && x + 6 + context.measureText(label).width < view.width)
      context.fillText(label, Math.round(x) + 5, 13);
  }
  for (const mark of state.marks) drawRange(context, mark, theme.css.mark);
  const area = state.dragged ?? state.selection;
  if (area?.table === null) drawRange(context, area, theme.css.accent);
}
