// The answers of `weft why`: for a slice, for the slow slices of its name, and for a stretch of a thread. The timeline
// highlights the steps of a critical path.
import { Latest, requestJson } from "../api.js";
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

const needsWeft = () => note("This needs Weft: open the trace itself with `weft view`.");

/**
 * @param {import("../api.js").Ask["parameters"]} parameters A slice, or a thread and two times.
 * @param {AbortSignal} signal
 */
export async function explainPath(parameters, signal) {
  if (source.isSaved) return needsWeft();
  /** @type {Why} */
  const why = await requestJson("why", { parameters, signal });
  highlight(why.steps);
  signal.addEventListener("abort", () => ((state.path = null), announce("paint")));
  return renderDocument(why.document);
}

/** @param {import("../state.js").Picked} slice @param {AbortSignal} signal */
const explainTail = async (slice, signal) =>
  source.isSaved
    ? needsWeft()
    : renderDocument(await requestJson("tail", { parameters: { slice: slice.id }, signal }));

/**
 * Buttons, of which one at most is on, and the element in which its answer appears.
 * @param {import("../state.js").Picked} slice
 * @param {AbortSignal} outerSignal
 */
export function whyParts(slice, outerSignal) {
  const result = element("div", { class: "causes" });
  const asking = new Latest();
  outerSignal.addEventListener("abort", () => asking.restart());

  /** @param {string} id @param {string} text @param {string} title @param {(signal: AbortSignal) => Promise<Node>} explain */
  function makeButton(id, text, title, explain) {
    const button = element("button", { id, title, "aria-pressed": false }, text);
    button.addEventListener("click", () => {
      const [turnsOn, signal] = [button.getAttribute("aria-pressed") !== "true", asking.restart()];
      for (const one of buttons) one.setAttribute("aria-pressed", String(turnsOn && one === button));
      fill(result, turnsOn && later(explain(signal), "Looking…"));
    });
    return button;
  }

  const buttons = [
    makeButton(
      "tail",
      "Slow ones",
      "What the slowest slices of this name spend their time on, beside typical ones",
      (signal) => explainTail(slice, signal),
    ),
    makeButton(
      "critical-path",
      "Critical path",
      "Highlight what this slice ran and waited for (C)",
      (signal) => (revealRange(slice), explainPath({ slice: slice.id }, signal)),
    ),
  ];
  return { buttons, result };
}

/** If the answer is there but hidden behind another tab, this brings it to the front. */
export function toggleCriticalPath() {
  const button = document.getElementById("critical-path");
  if (!button) return;
  const wasHidden = state.panel !== "selection";
  setPanel("selection");
  if (!wasHidden || button.getAttribute("aria-pressed") !== "true") button.click();
}
