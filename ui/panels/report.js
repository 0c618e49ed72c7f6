// The drawer's tab for the findings of `weft report`, each of which leads to its place.
import { Latest } from "../api.js";
import { byId, fill } from "../dom.js";
import { source } from "../sources/source.js";
import { renderDocument } from "./document.js";
import { fillWhenShown } from "./drawer.js";
import { later } from "./parts.js";

const asking = new Latest();

export const startReport = () =>
  fillWhenShown("report", () =>
    fill(
      byId("report-panel"),
      later(source.report(asking.restart()).then(renderDocument), "Making the report…"),
    ),
  );
