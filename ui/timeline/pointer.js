// The mouse and the trackpad on the tracks and the ruler, with Perfetto's gestures.
import { byId, followDrag } from "../dom.js";
import {
  allRows,
  fixedHeight,
  layout,
  placeAt,
  rowsBetween,
  scrollToLane,
  toggleFold,
  topAt,
} from "../layout.js";
import { fitSelection, select, setSelection } from "../selection.js";
import { announce, on, state } from "../state.js";
import { pointOn } from "./canvas.js";
import { hitAt, showTooltip } from "./hover.js";

const DRAG_THRESHOLD = 4;
const LINE_PIXELS = 16;

let wasDragged = false;
/** @type {import("../tracks/registry.js").Hit | null} What the last click anywhere selected. */
let clicked = null;

/** @param {PointerEvent} press */
function dragToPan(press) {
  let last = press;
  const move = (/** @type {PointerEvent} */ event) => {
    state.view.pan(last.clientX - event.clientX);
    byId("scroller").scrollBy(0, last.clientY - event.clientY);
    last = event;
    wasDragged ||= Math.hypot(last.clientX - press.clientX, last.clientY - press.clientY) >= DRAG_THRESHOLD;
    announce("view");
  };
  followDrag(press, move);
}

/** @param {MouseEvent} event */
async function onClick(event) {
  if (wasDragged) return;
  const point = pointOn(event, "tracks");
  const row = placeAt(point.y)?.row;
  const hit = (clicked = hitAt(point));
  if (!hit) return row && (row.children || !row.series.length) ? toggleFold(row) : setSelection(null);
  const picked = await select(hit.table, hit.id, hit.spot);
  if (picked) scrollToLane(picked); // The panel may have opened over it.
}

/**
 * A first click opens the panel and can move the rows, so the second one of a double-click may land on anything.
 * It is taken from there, and goes to what the first one hit.
 * @param {MouseEvent} event
 */
function interceptDoubleClick(event) {
  const hit = event.detail === 2 && !wasDragged ? clicked : null;
  if (event.type === "click") clicked = null;
  if (!hit) return;
  event.preventDefault();
  event.stopPropagation();
  if (event.type === "click")
    void select(hit.table, hit.id, hit.spot).then((picked) => picked && fitSelection());
}

/**
 * On the ruler, the area takes in every row.
 * @param {PointerEvent} press
 * @param {boolean} onRuler
 */
function dragToSelect(press, onRuler) {
  const { view } = state;
  const from = pointOn(press, "tracks");
  const within = (/** @type {bigint} */ time) =>
    time < view.start ? view.start : time > view.end ? view.end : time;
  const [anchorTime, anchorTop] = [within(view.toTime(from.x)), topAt(from.y)];
  const move = (/** @type {PointerEvent} */ event) => {
    const to = pointOn(event, "tracks");
    if (!state.dragged && Math.hypot(to.x - from.x, to.y - from.y) < DRAG_THRESHOLD) return;
    const [time, top] = [within(view.toTime(to.x)), topAt(Math.max(to.y, 0))];
    const [begin, end] = time < anchorTime ? [time, anchorTime] : [anchorTime, time];
    const rows = onRuler ? allRows() : rowsBetween(Math.min(top, anchorTop), Math.max(top, anchorTop));
    state.dragged = { table: null, begin, end, rows };
    wasDragged = true;
    announce("paint");
  };
  followDrag(press, move, () => {
    const area = state.dragged;
    state.dragged = null;
    if (area || onRuler) setSelection(area && area.begin < area.end && area.rows.length ? area : null);
  });
}

/** @param {PointerEvent} press */
function onPress(press) {
  showTooltip(null);
  wasDragged = false;
  if (press.button === 1 || press.shiftKey || press.pointerType === "touch") dragToPan(press);
  else if (press.button === 0) dragToSelect(press, press.currentTarget === byId("ruler"));
}

/** @param {PointerEvent} event */
function onMove(event) {
  const point = pointOn(event, "tracks");
  const hit = event.buttons || point.y < 0 ? null : hitAt(point);
  state.pointerX = point.x;
  byId("tracks").style.cursor = hit ? "pointer" : "";
  showTooltip(hit, event);
}

/**
 * A plain turn scrolls the tracks, and zooms above them. A pinch arrives as a turn with Ctrl.
 * @param {WheelEvent} event
 */
function onWheel(event) {
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
  const [sideways, upright] = [event.deltaX * unit, event.deltaY * unit];
  const { x, y } = pointOn(event, "tracks");
  if (event.shiftKey || Math.abs(sideways) > Math.abs(upright)) state.view.pan(sideways || upright);
  else if (event.ctrlKey || event.metaKey || y < 0)
    state.view.zoom(Math.exp(Math.min(Math.max(upright, -35), 35) / 100), Math.max(x, 0));
  else if (y < fixedHeight() && layout.pinnedHeight > fixedHeight()) state.pinScrollTop += upright;
  else return;
  event.preventDefault();
  announce("view");
}

export function startPointer() {
  for (const canvas of [byId("tracks"), byId("ruler")]) {
    canvas.addEventListener("pointerdown", onPress);
    canvas.addEventListener("pointermove", onMove);
    canvas.addEventListener("pointercancel", () => (state.dragged = null));
    canvas.addEventListener("pointerleave", () => {
      state.pointerX = null;
      showTooltip(null);
    });
  }
  byId("tracks").addEventListener("click", onClick);
  addEventListener("mousedown", interceptDoubleClick, { capture: true });
  addEventListener("click", interceptDoubleClick, { capture: true });
  byId("timeline").addEventListener("wheel", onWheel, { passive: false });
  on(["view", "layout"], () => showTooltip(null));
}
