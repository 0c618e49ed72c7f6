// The banners under the top bar: for data that the trace lost, and for requests that failed.
import { messageOf, wasCancelled } from "./api.js";
import { byId, element, fill, icon, link } from "./dom.js";
import { formatNumber } from "./format.js";
import { state } from "./state.js";

/** @param {HTMLElement} banner @param {string} text @param {...Node} actions */
function show(banner, text, ...actions) {
  const dismiss = link("Dismiss", () => (banner.hidden = true));
  fill(
    banner,
    icon("warning"),
    element("span", { class: "clipped", title: text }, text),
    ...actions,
    dismiss,
  );
  banner.hidden = false;
}

/** @param {unknown} error */
export function showProblem(error) {
  if (!wasCancelled(error)) show(byId("problem"), messageOf(error));
}

export function clearProblem() {
  byId("problem").hidden = true;
}

/** @param {() => void} showDetails */
export function showLoss(showDetails) {
  const stats = state.trace.stats.filter((stat) => stat.value > 0 && stat.severity !== "info");
  const list = stats
    .map((stat) => `${stat.description ?? stat.name} (${formatNumber(stat.value)})`)
    .join("; ");
  const lead = stats.some((stat) => stat.severity === "data_loss")
    ? "This trace lost data"
    : "This trace has faults";
  if (stats.length) show(byId("loss"), `${lead}: ${list}`, link("Details", showDetails));
  else byId("loss").hidden = true;
}
