// Canvases that are drawn on in CSS pixels and stay sharp on any screen.
import { theme } from "../colours.js";
import { byId } from "../dom.js";

/** @typedef {CanvasRenderingContext2D} Context */

/**
 * Sizes a canvas and fills it with the ground colour.
 * @param {string} id
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(id, width, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  const [wide, high] = [width, height].map((size) => Math.max(1, Math.round(size * devicePixelRatio)));
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  Object.assign(canvas.style, {
    width: `${wide / devicePixelRatio}px`,
    height: `${high / devicePixelRatio}px`,
  });
  const context = /** @type {Context} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.textBaseline = "middle";
  context.font = `11px ${theme.css.sans}`;
  fillBox(context, theme.css.ground, 0, 0, width + 1, height + 1);
  return context;
}

/** @param {Context} context @param {string} colour @param {[number, number, number, number]} box */
export function fillBox(context, colour, ...box) {
  context.fillStyle = colour;
  context.fillRect(...box);
}

/**
 * A vertical line one pixel wide.
 * @param {Context} context
 * @param {string} colour
 * @param {number} x
 */
export function rule(context, colour, x, top = 0, height = 1e4) {
  if (x > -2 && x < 1e5) fillBox(context, colour, Math.round(x), top, 1, height);
}

/**
 * Keeps an x near the canvas, where drawing is exact.
 * @param {number} x
 * @param {number} width
 */
export const nearby = (x, width) => Math.min(Math.max(x, -16), width + 16);

/**
 * A pointer event's place on an element, in CSS pixels.
 * @param {MouseEvent} event
 * @param {string} id
 */
export function pointOn(event, id) {
  const { left, top } = byId(id).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}
