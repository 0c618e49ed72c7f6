// The mouse and the trackpad on the tracks and the ruler, with Perfetto's gestures.
import { byId, followDrag } from "../dom.js";
import { allRows, placeAt, rowsBetween, topAt } from "../layout.js";
import { fitSelection, select, setSelection, tableOfKind } from "../selection.js";
import { announce, on, state, toggle } from "../state.js";
import { pointOn } from "./canvas.js";
import { hitAt, showTooltip } from "./hover.js";

const DRAG_THRESHOLD = 4;
const LINE_PIXELS = 16;

/** A finger pans too, so its tap has to select. @param {PointerEvent} press */
function dragToPan(press) {
  let last = press;
  const move = (/** @type {PointerEvent} */ event) => {
    state.view.pan(last.clientX - event.clientX);
    byId("scroller").scrollBy(0, last.clientY - event.clientY);
    last = event;
    announce("view");
  };
  followDrag(press, move, () => {
    const stayed = Math.hypot(last.clientX - press.clientX, last.clientY - press.clientY) < DRAG_THRESHOLD;
    if (stayed && press.pointerType === "touch") void click(pointOn(press, "tracks"));
  });
}

/** @param {{x: number, y: number}} point */
async function click(point) {
  const hit = hitAt(point);
  const row = placeAt(point.y)?.row;
  if (hit) return select(tableOfKind(hit.kind), hit.id);
  if (!row?.children) return setSelection(null);
  toggle(state.toggled, row.key);
  announce("layout");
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
    if (!state.draft && Math.hypot(to.x - from.x, to.y - from.y) < DRAG_THRESHOLD) return;
    const [time, top] = [within(view.toTime(to.x)), topAt(Math.max(to.y, 0))];
    const [begin, end] = time < anchorTime ? [time, anchorTime] : [anchorTime, time];
    const rows = onRuler ? allRows() : rowsBetween(Math.min(top, anchorTop), Math.max(top, anchorTop));
    state.draft = { table: null, begin, end, rows };
    announce("paint");
  };
  followDrag(press, move, () => {
    const area = state.draft;
    state.draft = null;
    if (area || onRuler) setSelection(area && area.begin < area.end && area.rows.length ? area : null);
    else void click(from);
  });
}

/** @param {PointerEvent} press */
function onPress(press) {
  showTooltip(null);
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
  else return;
  event.preventDefault();
  announce("view");
}

export function startPointer() {
  for (const canvas of [byId("tracks"), byId("ruler")]) {
    canvas.addEventListener("pointerdown", onPress);
    canvas.addEventListener("pointermove", onMove);
    canvas.addEventListener("pointercancel", () => (state.draft = null));
    canvas.addEventListener("pointerleave", () => {
      state.pointerX = null;
      showTooltip(null);
    });
  }
  byId("tracks").addEventListener("dblclick", async (event) => {
    const hit = hitAt(pointOn(event, "tracks"));
    if (hit && (await select(tableOfKind(hit.kind), hit.id))) fitSelection();
  });
  byId("timeline").addEventListener("wheel", onWheel, { passive: false });
  on(["view", "layout"], () => showTooltip(null));
}
