// What lies over the tracks: the selection, marks, flow arrows and the critical path.
import { theme } from "../colours.js";
import { fixedHeight, isFixed, layout, locate, placeY } from "../layout.js";
import { state } from "../state.js";
import { fillBox, nearby, rule } from "./canvas.js";
import { INSTANT_RADIUS } from "./spans.js";

/** @typedef {import("./canvas.js").Context} Context */

/** @param {bigint} time */
const toX = (time) => nearby(state.view.toX(time), state.view.width);

/**
 * Like locate, but a lane that has scrolled behind the pinned rows is null too.
 * @param {{series: string, depth: number}} where
 */
function shownLane({ series, depth }) {
  const lane = locate(series, depth);
  return lane && (isFixed(lane.place) || !fixedHeight() || lane.y >= fixedHeight()) ? lane : null;
}

/** @param {Context} context @param {import("../layout.js").Place[]} places */
export function drawArea(context, places) {
  const area = state.draft ?? state.selection;
  if (area?.table !== null) return;
  const rows = new Set(area.rows.flatMap((row) => [row, row.group]));
  const [left, right] = [toX(area.begin), toX(area.end)];
  for (const place of places.filter(({ row }) => rows.has(row))) {
    const top = Math.max(placeY(place), 0);
    const height = Math.min(placeY(place) + place.height, layout.canvasHeight) - top;
    fillBox(context, theme.css.wash, left, top, right - left, height);
    for (const x of [left, right]) rule(context, theme.css.accent, x, top, height);
  }
}

/** @param {Context} context */
function drawPicked(context) {
  const picked = state.selection;
  const lane = picked?.table && shownLane(picked);
  if (!picked || !lane) return;
  const spread = picked.begin === picked.end ? INSTANT_RADIUS + 1 : 0;
  const [left, right] = [Math.floor(toX(picked.begin)) - spread, Math.floor(toX(picked.end)) + spread];
  Object.assign(context, { strokeStyle: theme.css.ink, lineWidth: 2 });
  context.beginPath();
  context.roundRect(left, lane.y, Math.max(right - left, 2), lane.height, 2);
  context.stroke();
}

/** @param {Context} context @param {import("../state.js").Flow} flow */
function drawArrow(context, { from, to }) {
  const [source, target] = [shownLane(from), shownLane(to)];
  if (!source || !target) return;
  const far = (/** @type {bigint} */ time) => Math.min(Math.max(state.view.toX(time), -1e5), 1e5);
  const [x1, y1, x2, y2] = [
    far(from.time),
    source.y + source.height / 2,
    far(to.time),
    target.y + target.height / 2,
  ];
  const bend = Math.min(Math.max(Math.abs(x2 - x1) / 2, 28), 160);
  context.beginPath();
  context.moveTo(x1, y1);
  context.bezierCurveTo(x1 + bend, y1, x2 - bend - 6, y2, x2 - 6, y2);
  context.stroke();
  context.beginPath();
  context.arc(x1, y1, 2.5, 0, 2 * Math.PI);
  context.moveTo(x2, y2);
  context.lineTo(x2 - 7, y2 - 4);
  context.lineTo(x2 - 7, y2 + 4);
  context.fill();
}

/**
 * A solid line runs under work and a thin one under waiting; upright ones join them.
 * @param {Context} context
 */
function drawPath(context) {
  let lastY = NaN;
  for (const step of state.path ?? []) {
    const lane = shownLane(step);
    if (!lane) continue;
    const [left, right, y] = [toX(step.begin), toX(step.end), lane.y + lane.height];
    context.save();
    context.globalAlpha = step.waiting ? 0.1 : 0.28;
    context.globalCompositeOperation = theme.name === "dark" ? "screen" : "multiply"; // Labels stay readable.
    fillBox(context, theme.css.path, left, lane.y, right - left, lane.height);
    context.restore();
    const thickness = step.waiting ? 1 : 3;
    fillBox(context, theme.css.path, left, y - thickness + 1, Math.max(right - left, 1), thickness);
    rule(context, theme.css.path, left, Math.min(y, lastY), Math.abs(y - lastY));
    lastY = y;
  }
}

/** @param {Context} context */
export function drawOverlays(context) {
  for (const { begin, end } of state.marks)
    for (const time of [begin, end]) rule(context, theme.css.mark, toX(time));
  drawPath(context);
  drawPicked(context);
  Object.assign(context, {
    strokeStyle: theme.css.accent,
    fillStyle: theme.css.accent,
    lineWidth: state.allFlows ? 1 : 1.5,
  });
  if (!state.path) for (const flow of state.flows) drawArrow(context, flow);
}
