// What lies over the tracks: the selection, marks, flow arrows and the critical path.
import { theme } from "../colours.js";
import { layout, locate, paneOf, placeY } from "../layout.js";
import { state } from "../state.js";
import { historyStartOf } from "../trace.js";
import { fillBox, nearby, rule } from "./canvas.js";
import { INSTANT_RADIUS } from "./spans.js";

/** @typedef {import("./canvas.js").Context} Context */

/** @param {bigint} time */
const toX = (time) => nearby(state.view.toX(time), state.view.width);

/**
 * Like locate, but a lane that has scrolled past the edge of the pinned rows is null too.
 * @param {{series: string, depth: number}} where
 */
function shownLane(where) {
  const lane = locate(where);
  if (!lane) return null;
  const { from, to } = paneOf(lane.place.pinned);
  return (lane.place.pinned ? lane.y >= to : from > 0 && lane.y + lane.height <= from) ? null : lane;
}

/** @param {Context} context @param {import("../layout.js").Place[]} placedRows */
export function drawArea(context, placedRows) {
  const area = state.dragged ?? state.selection;
  if (area?.table !== null) return;
  const rows = new Set(area.rows.flatMap((row) => [row, row.group]));
  const [left, right] = [toX(area.begin), toX(area.end)];
  for (const place of placedRows.filter(({ row }) => rows.has(row))) {
    const top = Math.max(placeY(place), 0);
    const height = Math.min(placeY(place) + place.height, layout.canvasHeight) - top;
    fillBox(context, theme.css.wash, left, top, right - left, height);
    for (const x of [left, right]) rule(context, theme.css.accent, x, top, height);
  }
}

/**
 * Hatches the time before a thread's history begins, which would otherwise pass for idleness.
 * @param {Context} context @param {import("../layout.js").Place[]} placedRows
 */
export function drawLostHistory(context, placedRows) {
  for (const place of placedRows) {
    const { row, height } = place;
    const begins = place.bands.length ? historyStartOf(state.trace, row) : null;
    const right = begins === null ? 0 : toX(begins);
    if (right <= 0) continue;
    const top = Math.max(placeY(place), 0);
    const shown = Math.min(placeY(place) + height - 1, layout.canvasHeight) - top;
    context.save();
    context.beginPath();
    context.rect(0, top, right, shown);
    context.clip();
    context.globalAlpha = 0.7;
    fillBox(context, theme.css.sunken, 0, top, right, shown);
    context.beginPath();
    for (let x = right; x > -shown; x -= 10) {
      context.moveTo(x, top + shown);
      context.lineTo(x + shown, top);
    }
    Object.assign(context, { strokeStyle: theme.css.muted, lineWidth: 1, globalAlpha: 0.2 }).stroke();
    Object.assign(context, { fillStyle: theme.css.muted, textAlign: "right", globalAlpha: 1 });
    if (right > 90) context.fillText("overwritten", Math.min(right, state.view.width) - 6, top + shown - 9);
    context.restore();
    rule(context, theme.css.mark, right, top, shown);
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
