// The strip above the ruler: how busy the whole trace is, and the part in view, which can be dragged.
import { theme } from "../colours.js";
import { byId, followDrag } from "../dom.js";
import { announce, state } from "../state.js";
import { Viewport } from "../viewport.js";
import { fillBox, pointOn, prepareCanvas } from "./canvas.js";

const HEIGHT = 38;
const BAR_PITCH = 3;
const GRIP = 5;

function wholeTrace() {
  const whole = new Viewport();
  whole.width = state.view.width;
  whole.setBounds(state.view.start, state.view.end);
  whole.showAll();
  const left = whole.toX(state.view.begin);
  return { whole, left, right: Math.max(whole.toX(state.view.finish), left + 2) };
}

/** The mean count in each of so many bars. @param {number} bars */
function barHeights(bars) {
  const { overview } = state.trace;
  return Array.from({ length: bars }, (_, bar) => {
    const first = Math.floor((bar * overview.length) / bars);
    const parts = overview.slice(
      first,
      Math.max(first + 1, Math.floor(((bar + 1) * overview.length) / bars)),
    );
    return Math.sqrt(parts.reduce((sum, count) => sum + count, 0) / parts.length);
  });
}

export function drawOverview() {
  const { whole, left, right } = wholeTrace();
  const context = prepareCanvas("overview", whole.width, HEIGHT);
  fillBox(context, theme.css.raised, 0, 0, whole.width, HEIGHT);
  fillBox(context, theme.css.ground, left, 0, right - left, HEIGHT);
  const first = Math.round(whole.toX(whole.start));
  const heights = barHeights(Math.max(1, Math.floor((whole.toX(whole.end) - first) / BAR_PITCH)));
  // A few spikes are cut off, so that they do not flatten the rest.
  const sorted = heights.filter(Boolean).sort((a, b) => a - b);
  const tallest = Math.min(sorted.at(-1) ?? 1, 1.5 * (sorted[Math.floor(sorted.length * 0.97)] ?? 1));
  heights.forEach((value, bar) => {
    const [x, height] = [
      first + bar * BAR_PITCH,
      value ? Math.max(1.5, Math.min(value / tallest, 1) * (HEIGHT - 9)) : 0,
    ];
    const isInView = x + BAR_PITCH > left && x < right;
    context.globalAlpha = isInView ? 0.6 : 0.3;
    fillBox(
      context,
      isInView ? theme.css.accent : theme.css.muted,
      x,
      HEIGHT - 1 - height,
      BAR_PITCH - 1,
      height,
    );
  });
  context.globalAlpha = 1;
  fillBox(context, theme.css.line, 0, HEIGHT - 1, whole.width, 1);
  for (const { begin, end } of state.marks) {
    fillBox(
      context,
      theme.css.mark,
      whole.toX(begin),
      HEIGHT - 3,
      Math.max(2, whole.toX(end) - whole.toX(begin)),
      3,
    );
  }
  if (right - left > whole.width - 1) return;
  Object.assign(context, { strokeStyle: theme.css.accent, lineWidth: 1 });
  context.strokeRect(Math.round(left) + 0.5, 0.5, Math.round(right - left), HEIGHT - 1);
  for (const x of [left, right]) fillBox(context, theme.css.accent, Math.round(x) - 1, HEIGHT / 2 - 7, 3, 14);
}

/** What a drag from x would do. @param {number} x */
function gestureAt(x) {
  const { whole, left, right } = wholeTrace();
  if (right - left > whole.width - 1 || x < left - GRIP || x > right + GRIP) return "select";
  if (right - left < 3 * GRIP) return "move";
  return x < left + GRIP ? "left" : x > right - GRIP ? "right" : "move";
}

/** @param {PointerEvent} press */
function onPress(press) {
  const { view } = state;
  const { whole } = wholeTrace();
  const from = pointOn(press, "overview").x;
  const gesture = gestureAt(from);
  const anchor = {
    left: view.finish,
    right: view.begin,
    select: whole.toTime(from),
    move: (view.begin + view.finish) / 2n,
  }[gesture];
  let moved = false;
  const move = (/** @type {PointerEvent} */ event) => {
    const { x } = pointOn(event, "overview");
    moved ||= Math.abs(x - from) > 2;
    const time = whole.toTime(x);
    if (!moved) return;
    if (gesture === "move") view.centre(anchor + time - whole.toTime(from));
    else view.show(time < anchor ? time : anchor, time < anchor ? anchor : time);
    announce("view");
  };
  followDrag(press, move, () => {
    if (!moved) view.centre(whole.toTime(from));
    announce("view");
  });
}

export function startOverview() {
  const canvas = byId("overview");
  const cursors = { select: "crosshair", move: "grab", left: "ew-resize", right: "ew-resize" };
  canvas.addEventListener("pointerdown", onPress);
  canvas.addEventListener(
    "pointermove",
    (event) => (canvas.style.cursor = cursors[gestureAt(pointOn(event, "overview").x)]),
  );
}
