// Finds the flow arrows to draw: the chains through the selected slice, or on request those in view.
import { Latest } from "./api.js";
import { byId } from "./dom.js";
import { formatNumber } from "./format.js";
import { source } from "./sources/source.js";
import { announce, on, state } from "./state.js";
import { seriesKey } from "./tracks/registry.js";

const MAX_ARROWS = 1000;
const SETTLE_MS = 120;
const finding = new Latest();
let timer = 0;

async function update() {
  const effort = { limit: MAX_ARROWS + 1, signal: finding.restart() };
  const { selection, view, allFlows } = state;
  const of = allFlows
    ? { begin: view.begin, end: view.finish }
    : selection?.table === "slice" && selection.id;
  const found = state.trace.flows && of !== false ? await source.flows(of, effort) : [];
  state.flows = found.slice(0, MAX_ARROWS).map((flow) => ({
    from: { series: seriesKey("slice", flow.from_track), depth: Number(flow.from_depth), time: flow.from_ts },
    to: { series: seriesKey("slice", flow.to_track), depth: Number(flow.to_depth), time: flow.to_ts },
  }));
  const advice = allFlows ? "flows in view: zoom in for the rest" : "flows of this chain";
  byId("flows-note").textContent =
    found.length > MAX_ARROWS ? `Only ${formatNumber(MAX_ARROWS)} of the ${advice}` : "";
  announce("paint");
}

export function toggleAllFlows() {
  state.allFlows = !state.allFlows;
  announce("view");
  return update();
}

export function startFlows() {
  const button = byId("flows");
  button.addEventListener("click", toggleAllFlows);
  on(["trace"], () => (button.hidden = !state.trace.flows));
  on(["selection", "trace"], update);
  on(["view"], () => {
    button.setAttribute("aria-pressed", String(state.allFlows));
    clearTimeout(timer);
    if (state.allFlows) timer = setTimeout(update, SETTLE_MS);
  });
}
