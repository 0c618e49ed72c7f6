// The lives of processes. Where many are short, as in a build, one row shows them all, packed into few lanes.
import { hueOfName } from "../colours.js";
import { element, link } from "../dom.js";
import { formatDuration, formatExact, formatNumber } from "../format.js";
import { allRows } from "../layout.js";
import { openProfileOf } from "../panels/area.js";
import { processLink, sqlFact, threadLink } from "../panels/owners.js";
import { columns, facts, heading, section, swatch } from "../panels/parts.js";
import { ItemMerger, UNFINISHED } from "../records.js";
import { GROUP_RANKS } from "../rows.js";
import { jumpTo } from "../selection.js";
import { state } from "../state.js";
import { asSpans } from "../timeline/spans.js";
import { commandLabel, lifetimeOf, processName } from "../trace.js";
import { seriesKey } from "./registry.js";

const MAX_LISTED = 30;

/** @type {{upid: number, lane: number, begin: bigint, end: bigint}[]} In the order in which they began. */
let lives = [];

/**
 * Each takes the first free lane below its parent's.
 * @param {import("../trace.js").Trace} trace @returns {number} How many lanes that takes.
 */
function packLives(trace) {
  lives = trace.processes
    .flatMap((process, upid) =>
      upid && (process.start ?? process.end) ? [{ upid, lane: 0, ...lifetimeOf(trace, process) }] : [],
    )
    .sort((a, b) => Number(a.begin - b.begin));
  /** @type {bigint[]} */
  const busyUntil = [];
  const laneOf = new Map();
  for (const life of lives) {
    life.lane = (laneOf.get(trace.processes[life.upid].parent) ?? -1) + 1;
    while (busyUntil[life.lane] > life.begin) life.lane++;
    busyUntil[life.lane] = life.end;
    laneOf.set(life.upid, life.lane);
  }
  return busyUntil.length;
}

/** @param {string} title @param {import("../dom.js").Child[]} links */
function listOf(title, links) {
  const shown = links.slice(0, MAX_LISTED).map((one) => element("div", {}, one));
  return (
    links.length > 0 &&
    section(links.length > MAX_LISTED ? `${title} (${MAX_LISTED} of ${links.length})` : title, ...shown)
  );
}

/** @type {import("./registry.js").Kind} */
export const processKind = {
  name: "process",
  outlineRank: 2,
  laneHeight: () => 16,
  ...asSpans({ nests: true }),

  look(upid) {
    const process = state.trace.processes[upid];
    return {
      name: commandLabel(process),
      hue: hueOfName(process.name ?? ""),
      note: `process ${process.pid}`,
    };
  },

  arrange(arranger) {
    lives = [];
    if (!arranger.hasManyShortProcesses) return;
    const lanes = packLives(arranger.trace);
    const looks = {
      key: "lives",
      name: "Lifetimes",
      detail: `${formatNumber(lives.length)} processes`,
      rank: [0],
    };
    const row = arranger.row("lives", arranger.namedGroup("Processes", GROUP_RANKS.lifetimes), looks);
    arranger.add(row, processKind, [0, lives.length, lanes, 0]);
  },

  makeRecords({ first, end: endLane }, extent) {
    const merger = new ItemMerger(extent.cellNs, Number(extent.begin - state.trace.start));
    for (const { upid, lane, begin, end } of lives) {
      if (end < extent.begin || begin > extent.end || lane < first || lane >= endLane) continue;
      const flags = state.trace.processes[upid].end === undefined ? UNFINISHED : 0;
      merger.add(Number(begin - extent.begin), Number(end - extent.begin), lane, upid, upid, flags);
    }
    return merger.finish();
  },

  recordOf: (id) => state.trace.processes[id] && { id },

  spotOf({ id }) {
    const life = lives.find(({ upid }) => upid === id);
    const series = life
      ? seriesKey("process", 0)
      : allRows().find((row) => row.group?.upid === id)?.series[0]?.key;
    return {
      series: series ?? "",
      depth: life?.lane ?? -1,
      ...lifetimeOf(state.trace, state.trace.processes[id]),
    };
  },

  describe(picked) {
    const { trace } = state;
    const process = trace.processes[picked.id];
    const { name = "Process", cmdline, exitStatus, parent, start, end } = process;
    const rows = allRows().filter((row) => row.group?.upid === picked.id);
    const own = facts([
      ["Command", cmdline],
      ["Started", start ? formatExact(picked.begin - trace.start) : "before the trace"],
      ["Lasted", `${start && end ? "" : "at least "}${formatDuration(picked.end - picked.begin)}`],
      ["Exit status", exitStatus !== undefined && String(exitStatus)],
      ["Parent", processLink(parent)],
      sqlFact(picked),
    ]);
    const threads = trace.threads.flatMap(({ upid }, utid) => (upid === picked.id ? [threadLink(utid)] : []));
    const children = trace.processes.flatMap((child, upid) =>
      child.parent === picked.id
        ? [link(`${commandLabel(child)} ${child.pid}`, () => jumpTo("process", upid))]
        : [],
    );
    const profile =
      rows.length > 0 && element("button", { onclick: () => openProfileOf(picked, ...rows) }, "Profile");
    return [
      heading(swatch(hueOfName(name)), processName(trace, picked.id), "", profile),
      columns([own], [listOf("Threads", threads), listOf("Children", children)]),
    ];
  },
};
