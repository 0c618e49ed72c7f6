// The critical path of the selected slice: the answer of `weft why`, and the steps for the timeline to highlight.
import { requestJson } from "../api.js";
import { element, fill, note } from "../dom.js";
import { rowOfSeries, setFolded } from "../layout.js";
import { revealRange } from "../selection.js";
import { source } from "../sources/source.js";
import { announce, state } from "../state.js";
import { seriesKey } from "../tracks/registry.js";
import { renderDocument } from "./document.js";
import { setPanel } from "./drawer.js";
import { later } from "./parts.js";

/**
 * @typedef {{ts: string, dur: string, state: string, utid?: number, track?: number, depth?: number}} Step
 * @typedef {{document: import("./document.js").Block[], steps: Step[]}} Why
 */

/** A step outside any slice lies on its thread's states. @param {Step} step */
function placeStep({ ts, dur, state: doing, utid = 0, track, depth }) {
  const onSlices =
    track !== undefined && (depth !== undefined || !rowOfSeries(seriesKey("thread_state", utid)));
  const series = onSlices ? seriesKey("slice", track) : seriesKey("thread_state", utid);
  return {
    begin: BigInt(ts),
    end: BigInt(ts) + BigInt(dur),
    series,
    depth: depth ?? 0,
    waiting: doing !== "working",
  };
}

/** @param {Step[]} steps */
function highlight(steps) {
  state.path = steps.map(placeStep);
  for (const { series } of state.path) {
    const group = rowOfSeries(series)?.group;
    if (group) setFolded(group, false);
  }
  announce("layout");
}

/**
 * The buttons, and the element in which their answer appears.
 * @param {import("../state.js").Picked} slice
 * @param {AbortSignal} signal
 */
export function criticalPathParts(slice, signal) {
  const result = element("div", { class: "causes" });
  const title = "Highlight what this slice ran and waited for (C)";
  const button = element(
    "button",
    { id: "critical-path", "aria-pressed": false, title, onclick: flip },
    "Critical path",
  );
  const isOn = () => button.getAttribute("aria-pressed") === "true";

  async function explain() {
    if (source.isSaved) return note("The critical path needs Weft: open the trace with `weft view`.");
    /** @type {Why} */
    const why = await requestJson("why", { parameters: { slice: slice.id }, signal });
    if (!isOn()) return null;
    highlight(why.steps);
    revealRange(slice);
    return renderDocument(why.document);
  }

  function flip() {
    button.setAttribute("aria-pressed", String(!isOn()));
    state.path = null;
    announce("paint");
    fill(result, isOn() && later(explain(), "Following the path…"));
  }

  return { buttons: [button], result };
}

/** If the answer is there but hidden behind another tab, this brings it to the front. */
export function toggleCriticalPath() {
  const button = document.getElementById("critical-path");
  if (!button) return;
  const wasHidden = state.panel !== "selection";
  setPanel("selection");
  if (!wasHidden || button.getAttribute("aria-pressed") !== "true") button.click();
}
