// The threads that ran on each CPU. The idle thread has a depth of its own, which is not fetched.
import { hueOfThread } from "../colours.js";
import { formatNumber, formatShare, formatState } from "../format.js";
import { sqlFact, threadFacts, timeFacts } from "../panels/owners.js";
import { columns, facts, heading, later, swatch } from "../panels/parts.js";
import { numberColumn, sortableTable, textColumn } from "../panels/table.js";
import { GROUP_RANKS } from "../rows.js";
import { jumpTo } from "../selection.js";
import { source } from "../sources/source.js";
import { state } from "../state.js";
import { asSpans } from "../timeline/spans.js";
import { fileNote, processNameOfThread, rangeOf, threadName } from "../trace.js";
import { seriesKey } from "./registry.js";

/** @param {import("../state.js").Area} area @param {number[]} cpus @param {AbortSignal} signal */
async function sumUp(area, cpus, signal) {
  const { trace } = state;
  const found = await source.overlap(
    "sched",
    [
      ["ucpu", "in", cpus],
      ["utid", "!=", 0],
    ],
    area,
    ["utid"],
    signal,
  );
  const shown = [
    textColumn(
      "Thread",
      (row) => threadName(trace, row.utid),
      (row) => hueOfThread(trace, Number(row.utid)),
    ),
    textColumn("Process", (row) => processNameOfThread(trace, row.utid)),
    numberColumn("Turns", "count", formatNumber),
    numberColumn("CPU time", "total"),
    numberColumn("Of one CPU", "total", (total) => formatShare(total, area.end - area.begin)),
  ];
  return sortableTable(shown, found, {
    sortedBy: "CPU time",
    open: (row) => jumpTo("thread", row.utid),
    hint: "Go to the thread",
  });
}

/** @type {import("./registry.js").Kind} */
export const schedKind = {
  name: "sched",
  outlineRank: 2,
  laneHeight: () => 18,
  ...asSpans({}),
  look: (utid) => ({
    name: threadName(state.trace, utid),
    hue: hueOfThread(state.trace, utid),
    note: processNameOfThread(state.trace, utid),
  }),

  arrange(arranger, entries) {
    for (const entry of entries) {
      const { cpu, file } = arranger.trace.cpus[entry[0]];
      const looks = {
        key: String(cpu),
        name: `CPU ${cpu}`,
        detail: fileNote(arranger.trace, file),
        rank: [file, cpu],
      };
      const row = arranger.row(`cpu ${entry[0]}`, arranger.namedGroup("CPUs", GROUP_RANKS.cpus), looks);
      arranger.add(row, schedKind, entry);
    }
  },

  spotOf: (record) => ({
    series: seriesKey("sched", record.ucpu),
    depth: 0,
    ...rangeOf(state.trace, record, state.trace.cpus[record.ucpu].file),
  }),

  describe(picked) {
    const { trace } = state;
    const { utid, ts, ucpu, end_state: then, priority } = picked.record;
    const own = facts([
      ...threadFacts(utid, ts),
      ["CPU", `${trace.cpus[ucpu].cpu} ${fileNote(trace, trace.cpus[ucpu].file)}`.trim()],
      ["Then", then && formatState(then)],
      ["Priority", priority !== null && String(priority)],
    ]);
    return [
      heading(
        swatch(hueOfThread(trace, Number(utid))),
        threadName(trace, utid),
        processNameOfThread(trace, utid),
      ),
      columns([own], [facts([...timeFacts(picked), sqlFact(picked)])]),
    ];
  },

  areaTabs: (area, ids, signal) => ({ "CPU time": () => later(sumUp(area, ids, signal), "Summing up…") }),
};
