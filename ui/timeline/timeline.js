// Draws the timeline, at most once a frame and only after a change, and keeps it in step with the scroll bar.
import { theme } from "../colours.js";
import { byId } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { awaitsFirstItems, supply } from "../items.js";
import {
  fixedHeight,
  isFolded,
  layout,
  limitScrolling,
  placeY,
  sheetHeight,
  visibleBands,
  visiblePlaces,
} from "../layout.js";
import { announce, on, state } from "../state.js";
import { lifetimeOf } from "../trace.js";
import { kinds } from "../tracks/registry.js";
import { fillBox, nearby, prepareCanvas, rule } from "./canvas.js";
import { showHeaders, startHeaders } from "./headers.js";
import { isMoving } from "./motion.js";
import { drawArea, drawLostHistory, drawOverlays } from "./overlays.js";
import { drawOverview, startOverview } from "./overview.js";
import { startPointer } from "./pointer.js";
import { drawRuler, ticksInView } from "./ruler.js";

const scroller = byId("scroller");
let isScheduled = false;

/**
 * What a folded group has behind its outline: a short process's life, or a word if there is no outline.
 * @param {import("./canvas.js").Context} context @param {import("../layout.js").Place} place
 */
function drawFoldedGroup(context, place) {
  const { view, trace } = state;
  const { isCompact, upid = -1, children } = place.row;
  if (isCompact) {
    const { begin, end } = lifetimeOf(trace, trace.processes[upid]);
    const [left, right] = [begin, end].map((time) => nearby(view.toX(time), view.width));
    fillBox(context, theme.css.line, left, placeY(place) + 3, Math.max(right - left, 1), place.height - 7);
  } else if (!place.bands.length) {
    context.fillStyle = theme.css.muted;
    const tracks = children?.filter((row) => row.series.length).length ?? 0;
    context.fillText(formatCount(tracks, "track"), 12, placeY(place) + place.height / 2);
  }
}

/**
 * @param {import("./canvas.js").Context} context
 * @param {import("../layout.js").Place[]} placedRows
 * @param {number} height
 */
function drawRows(context, placedRows, height) {
  const { width } = state.view;
  context.save();
  context.beginPath();
  context.rect(0, 0, width, height);
  context.clip();
  fillBox(context, theme.css.ground, 0, 0, width, height);
  for (const { x } of ticksInView().ticks) rule(context, theme.css.grid, x, 0, height);
  for (const place of placedRows) {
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
    if (isGroup && isFolded(place.row)) drawFoldedGroup(context, place);
  }
  drawLostHistory(context, placedRows);
  const bands = visibleBands(placedRows);
  for (const kind of kinds)
    kind.draw(
      context,
      bands.filter((band) => band.series.kind === kind),
    );
  drawArea(context, placedRows);
  context.restore();
}

/** Fits the sheet and the scroll bar to the state. */
function measure() {
  layout.canvasHeight = scroller.clientHeight;
  state.view.width = Math.max(1, scroller.clientWidth - byId("headers").offsetWidth);
  limitScrolling();
  byId("sheet").style.height = `${Math.max(sheetHeight(), layout.canvasHeight)}px`;
  byId("stage").style.height = `${layout.canvasHeight}px`;
  if (Math.abs(scroller.scrollTop - state.scrollTop) >= 1) scroller.scrollTop = state.scrollTop;
}

/** Draws one frame from what has been fetched, and asks for what is missing. */
export function draw() {
  isScheduled = false;
  measure();
  const { fixed, scrolling } = visiblePlaces();
  const isComplete = supply(visibleBands([...fixed, ...scrolling]));
  if (awaitsFirstItems() && state.isFollowing) return; // The last snapshot's picture stays, or it would flicker.
  const context = prepareCanvas("tracks", state.view.width, layout.canvasHeight);
  drawRows(context, scrolling, layout.canvasHeight);
  if (fixed.length) {
    drawRows(context, fixed, fixedHeight());
    fillBox(context, theme.css.muted, 0, fixedHeight() - 1, state.view.width, 1);
  }
  drawOverlays(context);
  drawRuler();
  drawOverview();
  showHeaders([...fixed, ...scrolling]);
  byId("extent").textContent = `${formatDuration(state.view.spanNs)} in view`;
  byId("empty").hidden = layout.placedRows.length > 0;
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
  on(["trace", "view", "layout", "selection", "paint", "theme", "reconnected"], schedule);
  // Whoever scrolls to a selection just after the drawer has opened needs the new height.
  on(["panel"], () => (layout.canvasHeight = scroller.clientHeight));
  new ResizeObserver(schedule).observe(scroller);
  scroller.addEventListener("scroll", () => {
    state.scrollTop = Math.round(scroller.scrollTop);
    announce("view");
  });
}
