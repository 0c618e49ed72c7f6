// Finds the flow arrows to draw: the chains through the selected slice, or on request all those in view.
import { Latest, query } from "./api.js";
import { byId } from "./dom.js";
import { SLICES, seriesKey } from "./rows.js";
import { announce, on, state } from "./state.js";

const MAX_ARROWS = 1000;
const SETTLE_MS = 120;
const finding = new Latest();
let timer = 0;

/** @param {string} flows A table of them. @param {string} condition @param {AbortSignal} signal */
async function findArrows(flows, condition, signal) {
  const found = await query(
    `select a.track_id as from_track, a.depth as from_depth, max(a.ts, min(a.end_ts, b.ts)) as from_ts,
            b.track_id as to_track, b.depth as to_depth, b.ts as to_ts
     from ${flows} f cross join slice a on a.id = f.slice_out cross join slice b on b.id = f.slice_in
     where ${condition} limit ${MAX_ARROWS}`,
    signal,
  );
  return found.map((flow) => ({
    from: { series: seriesKey(SLICES, flow.from_track), depth: Number(flow.from_depth), time: flow.from_ts },
    to: { series: seriesKey(SLICES, flow.to_track), depth: Number(flow.to_depth), time: flow.to_ts },
  }));
}

async function update() {
  const signal = finding.restart();
  const { selection, view } = state;
  const searches = [];
  if (state.trace.flows && state.allFlows) {
    searches.push(findArrows("flow", `a.ts <= ${view.finish} and b.ts >= ${view.begin}`, signal));
  } else if (state.trace.flows && selection?.table === "slice") {
    for (const way of ["following", "preceding"])
      searches.push(findArrows(`${way}_flow(${selection.id})`, "1", signal));
  }
  state.flows = (await Promise.all(searches)).flat();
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
