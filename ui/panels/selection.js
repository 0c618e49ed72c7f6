// Fills the drawer's first tab with whatever is selected.
import { Latest } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { goBack } from "../selection.js";
import { on, state } from "../state.js";
import { selectables } from "../tracks/registry.js";
import { describeArea } from "./area.js";
import { setPanel } from "./drawer.js";

const describing = new Latest();
const panel = byId("selection-panel");

function describe() {
  const { selection, trail } = state;
  const signal = describing.restart();
  if (panel.contains(document.activeElement)) byId("scroller").focus({ preventScroll: true });
  if (!selection)
    fill(panel, element("div", { class: "heading muted" }, "Click a slice, or drag across an area."));
  else if (selection.table === null) fill(panel, ...describeArea(selection, signal));
  else fill(panel, ...(selectables.get(selection.table)?.describe(selection, signal) ?? []));
  panel.scrollTop = 0;
  const before = trail.at(-1)?.selection;
  byId("back").hidden = !before;
  byId("back").textContent = `← Back to the ${before?.table?.replace("_", " ") ?? "area"}`;
}

export function startSelectionPanel() {
  byId("back").addEventListener("click", goBack);
  on(["selection"], () => {
    // Someone who steps through the rows of a query or of the report keeps them in sight.
    const isInOtherTab = document.activeElement?.closest(".panel:not(#selection-panel)");
    describe();
    if (state.selection && !isInOtherTab) setPanel("selection");
  });
  on(["reconnected"], () => panel.querySelector(".failure") && describe());
}
