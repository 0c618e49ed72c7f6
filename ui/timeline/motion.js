// Zooming and panning with W, A, S and D. A tap moves one step, eased; a held key keeps adding to that.
import { announce, state } from "../state.js";

/** @type {Record<string, [zoom: number, pan: number]>} */
const DIRECTIONS = { W: [-1, 0], S: [1, 0], A: [0, -1], D: [0, 1] };
const ZOOM_STEP = 1.4;
const PAN_STEP = 0.12; // Of the view's width.
const HELD_STEP_MS = 110;
const HOLD_DELAY_MS = 120;
const EASING_MS = 45;

/** @type {Map<string, {name: string, since: number}>} The keys that are down, by their codes. */
const held = new Map();
const owed = [0, 0]; // Steps still to make, of zoom and of pan.
let lastFrame = 0;

/** @param {string} name @param {number} steps */
function owe(name, steps) {
  DIRECTIONS[name].forEach((direction, axis) => (owed[axis] += direction * steps));
}

function frame() {
  const now = performance.now();
  const elapsed = Math.min(now - lastFrame, 100);
  for (const { name, since } of held.values())
    if (now - since > HOLD_DELAY_MS) owe(name, elapsed / HELD_STEP_MS);
  const isLast = !held.size && owed.every((steps) => Math.abs(steps) < 0.01);
  const share =
    isLast || matchMedia("(prefers-reduced-motion)").matches ? 1 : 1 - Math.exp(-elapsed / EASING_MS);
  const { view } = state;
  view.zoom(ZOOM_STEP ** (owed[0] * share), state.pointerX ?? view.width / 2);
  view.pan(owed[1] * share * PAN_STEP * view.width);
  owed.forEach((steps, axis) => (owed[axis] = steps * (1 - share)));
  lastFrame = isLast ? 0 : now;
  if (!isLast) requestAnimationFrame(frame);
  announce("view");
}

export const isMoving = () => lastFrame > 0;

/** @param {string} name */
export const isMotionKey = (name) => Object.hasOwn(DIRECTIONS, name);

/** @param {string} name @param {string} code */
export function pressMotionKey(name, code) {
  if (held.has(code)) return;
  held.set(code, { name, since: performance.now() });
  owe(name, 1);
  if (isMoving()) return;
  lastFrame = performance.now();
  requestAnimationFrame(frame);
  announce("paint");
}

/** @param {string} [code] Without one, all of them. */
export function releaseMotionKeys(code) {
  if (code === undefined) held.clear();
  else held.delete(code);
}
