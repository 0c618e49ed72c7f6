// Draws the timeline, at most once a frame and only after a change, and keeps it in step with the scroll bar.
import { theme } from "../colours.js";
import { byId } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { supply } from "../items.js";
import { fixedHeight, isFolded, layout, placeY, visibleBands, visiblePlaces } from "../layout.js";
import { COUNTER } from "../rows.js";
import { announce, on, state } from "../state.js";
import { fillBox, prepareCanvas, rule } from "./canvas.js";
import { drawCounter } from "./counters.js";
import { showHeaders, startHeaders } from "./headers.js";
import { isMoving } from "./motion.js";
import { drawArea, drawOverlays } from "./overlays.js";
import { drawOverview, startOverview } from "./overview.js";
import { startPointer } from "./pointer.js";
import { drawRuler, ticksInView } from "./ruler.js";
import { drawSpans } from "./spans.js";

const scroller = byId("scroller");
let isScheduled = false;

/**
 * @param {import("./canvas.js").Context} context
 * @param {import("../layout.js").Place[]} places
 * @param {number} height
 */
function drawPlaces(context, places, height) {
  const { width } = state.view;
  fillBox(context, theme.css.ground, 0, 0, width, height);
  for (const { x } of ticksInView().ticks) rule(context, theme.css.grid, x, 0, height);
  for (const place of places) {
    const isGroup = place.row.children !== null;
    if (isGroup) fillBox(context, theme.css.raised, 0, placeY(place), width, place.height);
    fillBox(
      context,
      isGroup ? theme.css.line : theme.css.grid,
      0,
      placeY(place) + place.height - 1,
      width,
      1,
    );
    if (!isGroup || place.bands.length || !isFolded(place.row)) continue;
    // Only counters have no outline to stand for them.
    context.fillStyle = theme.css.muted;
    context.fillText(
      formatCount(place.row.children?.length ?? 0, "counter"),
      12,
      placeY(place) + place.height / 2,
    );
  }
  const bands = visibleBands(places);
  drawSpans(
    context,
    bands.filter((band) => band.series.kind !== COUNTER),
  );
  for (const band of bands) if (band.series.kind === COUNTER) drawCounter(context, band);
  drawArea(context, places);
}

/** Fits the sheet and the scroll bar to the state. */
function measure() {
  layout.canvasHeight = scroller.clientHeight;
  state.view.width = Math.max(1, scroller.clientWidth - byId("headers").offsetWidth);
  state.scrollTop = Math.max(0, Math.min(state.scrollTop, layout.height - layout.canvasHeight));
  byId("sheet").style.height = `${Math.max(layout.height, layout.canvasHeight)}px`;
  byId("stage").style.height = `${layout.canvasHeight}px`;
  if (Math.abs(scroller.scrollTop - state.scrollTop) >= 1) scroller.scrollTop = state.scrollTop;
}

/** Draws one frame from what has been fetched, and asks for what is missing. */
export function draw() {
  isScheduled = false;
  measure();
  const { fixed, scrolling } = visiblePlaces();
  const isComplete = supply(visibleBands([...fixed, ...scrolling]));
  const context = prepareCanvas("tracks", state.view.width, layout.canvasHeight);
  drawPlaces(context, scrolling, layout.canvasHeight);
  if (fixed.length) {
    drawPlaces(context, fixed, fixedHeight());
    fillBox(context, theme.css.muted, 0, fixedHeight() - 1, state.view.width, 1);
  }
  drawOverlays(context);
  drawRuler();
  drawOverview();
  showHeaders([...fixed, ...scrolling]);
  byId("extent").textContent = `${formatDuration(state.view.spanNs)} in view`;
  byId("empty").hidden = layout.places.length > 0;
  byId("empty").textContent = state.groups.length
    ? "No track matches the filter."
    : "This trace has no events to draw.";
  byId("timeline").setAttribute("aria-busy", String(!isComplete || isMoving()));
}

function schedule() {
  if (isScheduled) return;
  isScheduled = true;
  byId("timeline").setAttribute("aria-busy", "true");
  requestAnimationFrame(draw);
}

export function startTimeline() {
  measure();
  startHeaders();
  startOverview();
  startPointer();
  on(["trace", "view", "layout", "selection", "paint", "theme"], schedule);
  // The drawer may open for a selection, and whoever then scrolls to it needs the new height.
  on(["selection"], () => queueMicrotask(() => (layout.canvasHeight = scroller.clientHeight)));
  new ResizeObserver(schedule).observe(scroller);
  scroller.addEventListener("scroll", () => {
    state.scrollTop = Math.round(scroller.scrollTop);
    announce("view");
  });
}
