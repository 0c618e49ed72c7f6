// Fills the drawer's first tab with whatever is selected.
import { Latest } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { on, state } from "../state.js";
import { describeArea } from "./area.js";
import { openDrawer } from "./drawer.js";
import { describeRecord } from "./record.js";
import { describeSlice } from "./slice.js";

const describing = new Latest();

function describe() {
  const { selection } = state;
  const signal = describing.restart();
  const panel = byId("selection-panel");
  if (panel.contains(document.activeElement)) byId("scroller").focus({ preventScroll: true });
  if (!selection)
    fill(panel, element("div", { class: "heading muted" }, "Click a slice, or drag across an area."));
  else if (selection.table === null) fill(panel, ...describeArea(selection, signal));
  else if (selection.table === "slice") fill(panel, ...describeSlice(selection, signal));
  else fill(panel, ...describeRecord(selection));
  panel.scrollTop = 0;
}

export function startSelectionPanel() {
  on(["theme"], describe);
  on(["selection"], () => {
    describe();
    // Someone who steps through the rows of a query keeps them in sight.
    if (state.selection && !byId("sql-panel").contains(document.activeElement)) openDrawer("selection");
  });
}
