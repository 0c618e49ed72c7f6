// A track of slices or of a counter as something to select, for the links that lead to one.
import { rowOfSeries } from "../layout.js";
import { ownerFacts, sqlFact } from "../panels/owners.js";
import { columns, facts, heading } from "../panels/parts.js";
import { state } from "../state.js";
import { ownerName } from "../trace.js";
import { seriesKey } from "./registry.js";

/** @type {import("./registry.js").Selectable} */
export const trackDetails = {
  name: "track",
  recordOf: (id) => state.trace.tracks[id] && { id },
  spotOf: ({ id }) => ({
    series: ["slice", "counter"].map((kind) => seriesKey(kind, id)).find(rowOfSeries) ?? "",
    depth: -1,
    begin: state.trace.start,
    end: state.trace.end,
  }),

  describe(picked) {
    const track = state.trace.tracks[picked.id];
    return [
      heading(null, track.name ?? "Track", ownerName(state.trace, track)),
      columns([facts([...ownerFacts(track), ["Unit", track.unit], sqlFact(picked)])]),
    ];
  },
};
