// The banners under the top bar: for data that the trace lost, for requests that failed, and for notes.
import { Unreachable, messageOf, wasCancelled } from "./api.js";
import { byId, element, fill, icon, link } from "./dom.js";
import { formatNumber } from "./format.js";
import { source } from "./sources/source.js";
import { announce, state } from "./state.js";

const RETRY_MS = 1000;
let isProbing = false;
let dismissedLoss = "";

/** @param {HTMLElement} banner @param {string} text @param {...import("./dom.js").Child} actions */
function show(banner, text, ...actions) {
  fill(
    banner,
    icon(banner.id === "note" ? "info" : "warning"),
    element("span", { class: "clipped", title: text }, text),
    ...actions,
    link("Dismiss", () => hide(banner)),
  );
  banner.hidden = false;
}

/** @param {HTMLElement} banner */
function hide(banner) {
  if (banner.id === "loss") dismissedLoss = banner.dataset.names ?? "";
  banner.hidden = true;
  fill(banner);
}

/** Asks until the server answers again, and then has the page fetch what it missed. */
async function awaitServer() {
  if (isProbing) return;
  isProbing = true;
  for (let isAway = true; isAway;) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    isAway = await source.status().then(
      () => (clearProblem(), announce("reconnected"), false),
      (error) => error instanceof Unreachable || (show(byId("problem"), messageOf(error)), false),
    );
  }
  isProbing = false;
}

/** @param {unknown} error */
export function showProblem(error) {
  if (!wasCancelled(error)) show(byId("problem"), messageOf(error));
  if (error instanceof Unreachable) void awaitServer();
}

export const clearProblem = () => hide(byId("problem"));

/** @param {string} text @param {string} [offer] @param {() => void} [accept] */
export function showNote(text, offer, accept) {
  const banner = byId("note");
  show(banner, text, offer && link(offer, () => (hide(banner), accept?.())));
}

/** A stack of one moment is a line on the timeline, and easy to miss. @param {() => void} showReport */
export function pointToStacks(showReport) {
  const has = (/** @type {string} */ kind) => state.trace.sampleSeries.some((series) => series.kind === kind);
  if (has("crash")) showNote("A process died of a signal.", "Show its stack", showReport);
  else if (has("stack"))
    showNote("This snapshot holds the threads' stacks.", "Show them, and any deadlock", showReport);
}

/** Once dismissed, it comes back only for a new kind of loss. @param {() => void} showDetails */
export function showLoss(showDetails) {
  const banner = byId("loss");
  const stats = state.trace.stats.filter((stat) => stat.value > 0 && stat.severity !== "info");
  const list = stats
    .map((stat) => `${stat.description ?? stat.name} (${formatNumber(stat.value)})`)
    .join("; ");
  const opening = stats.some((stat) => stat.severity === "data_loss")
    ? "This trace lost data"
    : "This trace has faults";
  banner.dataset.names = stats.map((stat) => stat.name).join();
  if (!stats.length || banner.dataset.names === dismissedLoss) banner.hidden = true;
  else show(banner, `${opening}: ${list}`, link("Details", showDetails));
}
