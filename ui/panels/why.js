// The critical path of the selected slice: the button, the causes, and the steps for the timeline to highlight.
import { requestJson } from "../api.js";
import { element, fill, link } from "../dom.js";
import { formatShare } from "../format.js";
import { isFolded, rowOfSeries } from "../layout.js";
import { SLICES, STATES, seriesKey } from "../rows.js";
import { jumpTo, revealRange } from "../selection.js";
import { announce, state, toggle } from "../state.js";
import { later, section } from "./parts.js";

/**
 * @typedef {{ts: string, dur: string, state: string, utid?: number, track?: number, depth?: number}} Step
 * @typedef {{text: string, dur: number, slice?: number}} Cause
 * @typedef {{dur: number, hasWakers: boolean, causes: Cause[], steps: Step[]}} Why
 */

/** A step outside any slice lies on its thread's states. @param {Step} step */
function placeStep({ ts, dur, state: doing, utid = 0, track, depth }) {
  const onSlices = track !== undefined && (depth !== undefined || !rowOfSeries(seriesKey(STATES, utid)));
  const series = onSlices ? seriesKey(SLICES, track) : seriesKey(STATES, utid);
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
    if (group && isFolded(group)) toggle(state.toggled, group.key);
  }
  announce("layout");
}

/** @param {Why} why */
function describe({ dur, hasWakers, causes }) {
  const items = causes.map(({ text, dur: part, slice }) =>
    element(
      "li",
      {},
      element("span", { class: "muted" }, formatShare(part, dur)),
      element("span", { class: "meter", style: { width: `${(100 * part) / dur}%` } }),
      element("span", {}, text, " ", slice !== undefined && link("Show", () => jumpTo("slice", slice))),
    ),
  );
  const advice =
    "The trace does not say who woke whom, so the path follows flows only. `weft record --system` records wake-ups.";
  const found = section(
    "Critical path",
    element("ol", {}, ...items),
    !hasWakers && element("p", { class: "muted" }, advice),
  );
  found.className = "causes";
  return found;
}

/**
 * The button, and the element in which its answer appears.
 * @param {import("../state.js").Picked} slice
 * @param {AbortSignal} signal
 */
export function criticalPathParts(slice, signal) {
  const result = element("div");
  const title = "Highlight what this slice ran and waited for (C)";
  const button = element(
    "button",
    { id: "critical-path", "aria-pressed": false, title, onclick: flip },
    "Critical path",
  );
  const isOn = () => button.getAttribute("aria-pressed") === "true";

  async function explain() {
    /** @type {Why} */
    const why = await requestJson("why", { parameters: { slice: slice.id }, signal });
    if (!isOn()) return null;
    highlight(why.steps);
    revealRange(slice);
    return describe(why);
  }

  function flip() {
    button.setAttribute("aria-pressed", String(!isOn()));
    state.path = null;
    announce("paint");
    fill(result, isOn() && later(explain(), "Following the path…"));
  }

  if (state.path) flip();
  return { button, result };
}

export function toggleCriticalPath() {
  document.getElementById("critical-path")?.click();
}
