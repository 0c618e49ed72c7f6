// What is under the pointer, and the tooltip that names it.
import { byId, element, fill, muted } from "../dom.js";
import { bandY, placeAt } from "../layout.js";

/** @typedef {import("../tracks/registry.js").Hit} Hit */

/** @param {{x: number, y: number}} point On the tracks' canvas. @returns {Hit | null} */
export function hitAt({ x, y }) {
  const place = placeAt(y);
  for (const band of place && !place.row.children ? place.bands : []) {
    const lane = Math.floor((y - bandY(band)) / band.laneHeight);
    const hit = lane >= 0 && lane < band.lanes && band.series.kind.hitAt(band, x, lane);
    if (hit) return hit;
  }
  return null;
}

/** @param {Hit | null} hit @param {MouseEvent} [event] */
export function showTooltip(hit, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !hit;
  if (!hit || !event) return;
  fill(tooltip, element("b", {}, hit.name), " ", muted(hit.note));
  tooltip.style.left = "0";
  const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8);
  const top = Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 8);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}
