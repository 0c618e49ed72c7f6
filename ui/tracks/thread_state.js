// A thread's states, as a thin band at the top of its row. Sleep has depth 1, and is drawn in the same lane.
import { hueOfState } from "../colours.js";
import { link } from "../dom.js";
import { formatNumber, formatShare, formatState } from "../format.js";
import { sqlFact, threadFacts, threadLink, timeFacts } from "../panels/owners.js";
import { columns, facts, heading, later, swatch } from "../panels/parts.js";
import { numberColumn, sortableTable, textColumn } from "../panels/table.js";
import { jumpTo } from "../selection.js";
import { findOne, source } from "../sources/source.js";
import { state } from "../state.js";
import { asSpans } from "../timeline/spans.js";
import { processNameOfThread, rangeOf, threadName } from "../trace.js";
import { seriesKey } from "./registry.js";

/** @param {import("../state.js").Area} area @param {number[]} threads @param {AbortSignal} signal */
async function sumUp(area, threads, signal) {
  const found = await source.overlap(
    "thread_state",
    [["utid", "in", threads]],
    area,
    ["utid", "state"],
    signal,
  );
  const shown = [
    textColumn("Thread", (row) => threadName(state.trace, row.utid)),
    textColumn(
      "State",
      (row) => formatState(row.state),
      (row) => hueOfState(row.state),
    ),
    numberColumn("Count", "count", formatNumber),
    numberColumn("Time", "total"),
    numberColumn("Share", "total", (total) => formatShare(total, area.end - area.begin)),
  ];
  return sortableTable(shown, found, {
    sortedBy: "Time",
    open: (row) => jumpTo("thread", row.utid),
    hint: "Go to the thread",
  });
}

/**
 * A running thread's turn on its CPU, or the one that a runnable thread waited for.
 * @param {import("../state.js").Picked} picked @param {AbortSignal} signal
 */
async function describeTurn({ record, end }, signal) {
  const isRunning = record.state === "Running";
  /** @type {import("../sources/source.js").Term[]} */
  const terms = [
    ["utid", "=", record.utid],
    ["ts", "=", isRunning ? record.ts : end],
  ];
  const turn = await findOne("sched", terms, { signal });
  const go = turn && link(`CPU ${state.trace.cpus[turn.ucpu].cpu}`, () => jumpTo("sched", turn.id));
  return facts([
    [isRunning || !turn ? "On" : "Then ran on", go || (record.cpu !== null && `CPU ${record.cpu}`)],
  ]);
}

/** @param {import("../api.js").SqlRecord} record */
function describeWaker({ waker_utid: waker, irq_context: inInterrupt, ts }) {
  if (waker === 0n) return ["an interrupt, on an idle CPU"];
  return inInterrupt && waker
    ? ["an interrupt, while ", threadLink(waker, ts), " ran"]
    : [threadLink(waker, ts)];
}

/** @type {import("./registry.js").Kind} */
export const threadStateKind = {
  name: "thread_state",
  outlineRank: 1,
  laneHeight: (row) => (row.series.length > 1 ? 8 : 18),
  depths: () => ({ first: 0, end: 2 }),
  ...asSpans({ laneOf: () => 0, isBackdrop: true }),
  look: (key, names) => ({ name: formatState(names[key]), hue: hueOfState(names[key]) }),

  arrange(arranger, entries) {
    for (const entry of entries)
      if (entry[0]) arranger.add(arranger.threadRow(entry[0]), threadStateKind, entry);
  },

  spotOf: (record) => ({
    series: seriesKey("thread_state", record.utid),
    depth: 0,
    ...rangeOf(state.trace, record, state.trace.threads[record.utid].file),
  }),

  describe(picked, signal) {
    const { record } = picked;
    const own = facts([
      ...threadFacts(record.utid),
      ["Woken by", ...describeWaker(record)],
      ["Blocked in", record.blocked_function],
    ]);
    return [
      heading(
        swatch(hueOfState(record.state)),
        formatState(record.state),
        processNameOfThread(state.trace, record.utid),
      ),
      columns([own, later(describeTurn(picked, signal))], [facts([...timeFacts(picked), sqlFact(picked)])]),
    ];
  },

  areaTabs: (area, ids, signal) => ({
    "Thread states": () => later(sumUp(area, ids, signal), "Summing up…"),
  }),
};
