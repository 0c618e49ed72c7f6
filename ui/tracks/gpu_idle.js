// The gaps in which a GPU ran nothing, each named after what the launching thread was mostly in. The description of
// the trace has them all, and a gap's id is its place there.
import { hueOfName } from "../colours.js";
import { link, muted, note } from "../dom.js";
import { formatDuration, formatNumber, formatShare } from "../format.js";
import { processLink, timeFacts } from "../panels/owners.js";
import { columns, facts, heading, swatch } from "../panels/parts.js";
import { numberColumn, sortableTable, textColumn } from "../panels/table.js";
import { ItemMerger } from "../records.js";
import { ROW_RANKS } from "../rows.js";
import { jumpTo } from "../selection.js";
import { state } from "../state.js";
import { asSpans } from "../timeline/spans.js";
import { seriesKey } from "./registry.js";

/** A device's gaps that touch a range. @param {number[]} devices @param {import("../state.js").Range} range */
const gapsIn = (devices, { begin, end }) =>
  state.trace.gpuGaps.filter((gap) => gap.end >= begin && gap.begin <= end && devices.includes(gap.upid));

/** @param {import("../state.js").Area} area @param {number[]} devices */
function sumUp(area, devices) {
  const byCause = new Map();
  for (const { id, cause, begin, end } of gapsIn(devices, area)) {
    const length = Number((end < area.end ? end : area.end) - (begin > area.begin ? begin : area.begin));
    const sum = byCause.get(cause) ?? byCause.set(cause, { cause, count: 0, total: 0, max: -1 }).get(cause);
    Object.assign(
      sum,
      { count: sum.count + 1, total: sum.total + length },
      length > sum.max && { max: length, id },
    );
  }
  if (!byCause.size) return note("The GPU was not idle here.");
  const shown = [
    textColumn(
      "Main cause of the gap",
      (row) => row.cause,
      (row) => hueOfName(row.cause),
    ),
    numberColumn("Gaps", "count", formatNumber),
    numberColumn("Idle", "total"),
    numberColumn("Longest", "max"),
  ];
  const rows = [...byCause.values()].sort((a, b) => b.total - a.total);
  return sortableTable(shown, rows, {
    sortedBy: "Idle",
    open: (row) => jumpTo("gpu_idle", row.id),
    hint: "Go to the longest",
  });
}

/** @type {import("./registry.js").Kind} */
export const gpuIdleKind = {
  name: "gpu_idle",
  laneHeight: () => 18,
  ...asSpans({}),
  look: (id) => ({
    name: `idle: ${state.trace.gpuGaps[id].cause}`,
    hue: hueOfName(state.trace.gpuGaps[id].cause),
  }),

  arrange(arranger) {
    const { gpuGaps, leastGpuGap } = arranger.trace;
    for (const upid of new Set(gpuGaps.map((gap) => gap.upid))) {
      const detail = leastGpuGap ? `gaps from ${formatDuration(leastGpuGap)}` : "";
      const looks = { key: "idle", name: "GPU idle", detail, rank: [ROW_RANKS.track] };
      arranger.add(arranger.row(`gpu ${upid}`, arranger.processGroup(upid), looks), gpuIdleKind, [
        upid,
        0,
        1,
        0,
      ]);
    }
  },

  makeRecords({ series }, extent) {
    const merger = new ItemMerger(extent.cellNs, Number(extent.begin - state.trace.start));
    for (const { id, begin, end } of gapsIn([series.id], extent))
      merger.add(Number(begin - extent.begin), Number(end - extent.begin), 0, id, id);
    return merger.finish();
  },

  recordOf: (id) => state.trace.gpuGaps[id],
  spotOf: ({ upid, begin, end }) => ({ series: seriesKey("gpu_idle", upid), depth: 0, begin, end }),

  describe(picked) {
    const { upid, cause, causeDur, slice, launch } = picked.record;
    const own = facts([
      [
        "Mostly",
        slice === undefined ? cause : link(cause, () => jumpTo("slice", slice)),
        muted(` · ${formatDuration(causeDur)}, ${formatShare(causeDur, picked.end - picked.begin)}`),
      ],
      ["Launch", launch !== undefined && link(`slice ${launch}`, () => jumpTo("slice", launch))],
      ["Device", processLink(upid)],
    ]);
    return [heading(swatch(hueOfName(cause)), "GPU idle", ""), columns([own], [facts(timeFacts(picked))])];
  },

  areaTabs: (area, ids) => ({ "GPU idle": () => sumUp(area, ids) }),
};
