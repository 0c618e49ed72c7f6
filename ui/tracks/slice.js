// Slices. A thread's own lie in its row; a track shares one with those that it overflowed to or that have its name.
import { hueOfName } from "../colours.js";
import { itemsOf, scaleOf } from "../items.js";
import { visibleBands, visiblePlaces } from "../layout.js";
import { describeNames } from "../panels/names.js";
import { describeSlice } from "../panels/slice.js";
import { BEGIN, END, ROW, WORDS } from "../records.js";
import { ROW_RANKS } from "../rows.js";
import { state } from "../state.js";
import { asSpans } from "../timeline/spans.js";
import { rangeOf } from "../trace.js";
import { seriesKey } from "./registry.js";

/** @param {import("../rows.js").Arranger} arranger @param {number} id */
function rowOfTrack(arranger, id) {
  const first = arranger.trace.tracks[id].overflowOf ?? id;
  const { name, owner } = arranger.lineage(first);
  if (owner?.utid !== undefined && !name) return arranger.threadRow(owner.utid);
  const identity = `slices ${owner?.utid} ${owner?.upid} ${owner?.cpu} ${arranger.trace.tracks[first].file} ${name}`;
  return arranger.ownedRow(identity, owner, { name: name || "Slices", rank: ROW_RANKS.track });
}

/** @type {import("./registry.js").Kind} */
export const sliceKind = {
  name: "slice",
  outlineRank: 3,
  laneHeight: () => 18,
  ...asSpans({ nests: true }),
  look: (key, names) => ({ name: names[key], hue: hueOfName(names[key]) }),

  arrange(arranger, entries) {
    for (const entry of entries) arranger.add(rowOfTrack(arranger, entry[0]), sliceKind, entry);
  },

  spotOf: (record) => ({
    series: seriesKey("slice", record.track_id),
    depth: Number(record.depth),
    ...rangeOf(state.trace, record, state.trace.tracks[record.track_id].file),
  }),
  describe: describeSlice,
  areaTabs: (area, ids, signal) => ({ Summary: () => describeNames(area, ids, signal) }),
  measures: (ids) => [{ title: "Slices", unit: "nanoseconds", of: "slice", ids }],
};

/** The first slice in view, from the top left, for the keyboard to start from. */
export function firstSliceInView() {
  const { fixed, scrolling } = visiblePlaces();
  for (const band of visibleBands([...fixed, ...scrolling])) {
    const items = band.series.kind === sliceKind && !band.place.row.children && itemsOf(band);
    if (!items) continue;
    const { offset, scale } = scaleOf(items);
    for (let at = 0; at < items.count * WORDS; at += WORDS) {
      const [left, right] = [BEGIN, END].map((field) => offset + items.floats[at + field] * scale);
      if (right >= 0 && left <= state.view.width) return items.words[at + ROW];
    }
  }
  return undefined;
}
