// Counters, drawn as plots. Those that every process has, such as its memory, lie in a folder of their own.
import { hueOfName } from "../colours.js";
import { formatNumber } from "../format.js";
import { ownerFacts, sqlFact, timeFacts } from "../panels/owners.js";
import { columns, facts, heading, later, swatch } from "../panels/parts.js";
import { numberColumn, sortableTable, textColumn } from "../panels/table.js";
import { ROW_RANKS } from "../rows.js";
import { jumpTo } from "../selection.js";
import { source } from "../sources/source.js";
import { state } from "../state.js";
import { drawPlot, valueAt } from "../timeline/plot.js";
import { ownerName, rangeOf } from "../trace.js";
import { seriesKey } from "./registry.js";

/** A counter is routine if so many processes have one of its name. */
const ROUTINE_FROM = 4;
/** The state of `cpuidle` for a CPU that does not idle, as in src/analysis/lod/kinds/counter.c. */
export const NOT_IDLE = 2 ** 32 - 1;

/** @param {number | bigint} track */
export const isIdleState = (track) => state.trace.tracks[Number(track)].name === "cpuidle";

/** @param {number | bigint | null} value @param {number | bigint} track */
function formatValue(value, track) {
  const isMissing = value === null || Number.isNaN(value);
  if (isIdleState(track) && (isMissing || Number(value) === NOT_IDLE)) return "Not idle";
  return isMissing
    ? "Not a number"
    : `${formatNumber(value)} ${state.trace.tracks[Number(track)].unit ?? ""}`.trim();
}

/** @param {import("../state.js").Area} area @param {number[]} tracks @param {AbortSignal} signal */
async function sumUp(area, tracks, signal) {
  const { trace } = state;
  const found = await Promise.all([
    source.counterSums([["track_id", "in", tracks.filter((id) => !isIdleState(id))]], area, signal),
    source.counterSums(
      [
        ["track_id", "in", tracks.filter(isIdleState)],
        ["value", "!=", NOT_IDLE],
      ],
      area,
      signal,
    ),
  ]);
  // Rounding must not take a mean out of its range.
  const rows = found.flat();
  for (const row of rows)
    row.mean &&= Math.min(Math.max(Number(row.mean.toPrecision(6)), Number(row.low)), Number(row.high));
  const shown = [
    textColumn("Counter", (row) => trace.tracks[row.track_id].name ?? ""),
    textColumn("Of", (row) => ownerName(trace, trace.tracks[row.track_id])),
    numberColumn("Values", "count", formatNumber),
    numberColumn("Min", "low", formatNumber),
    numberColumn("Mean over time", "mean", formatNumber),
    numberColumn("Max", "high", formatNumber),
    textColumn("Unit", (row) => trace.tracks[row.track_id].unit ?? ""),
  ];
  return sortableTable(shown, rows, {
    open: (row) => jumpTo("track", row.track_id),
    hint: "Go to the track",
  });
}

/** @param {import("../rows.js").Arranger} arranger @param {import("../rows.js").Row} row */
function putInFolder(arranger, row) {
  const looks = { key: "counters", name: "Counters", rank: [ROW_RANKS.folder, 0] };
  row.folder = Object.assign(arranger.row(`counters ${row.group?.key}`, row.group, looks), {
    startsFolded: true,
  });
  row.rank = [ROW_RANKS.folder, 1];
}

/** @type {import("./registry.js").Kind} */
export const counterKind = {
  name: "counter",
  laneHeight: () => 30,
  draw: (context, bands) => bands.forEach((band) => drawPlot(context, band)),

  hitAt(band, x) {
    const value = valueAt(band, x);
    if (!value) return null;
    const note =
      value.low < value.high ? `${formatNumber(value.low)} to ${formatNumber(value.high)} here` : "";
    return { table: "counter", id: value.row, name: formatValue(value.last, band.series.id), note };
  },

  arrange(arranger, entries) {
    /** @type {Map<string, import("../rows.js").Row[]>} */
    const ofProcesses = new Map();
    for (const entry of entries) {
      const { name, owner } = arranger.lineage(entry[0]);
      const looks = {
        name: name || "Counter",
        rank: ROW_RANKS.counter,
        unit: arranger.trace.tracks[entry[0]].unit,
      };
      const row = arranger.ownedRow(`counter ${entry[0]}`, owner, looks);
      arranger.add(row, counterKind, entry);
      if (owner?.upid !== undefined)
        (ofProcesses.get(name) ?? ofProcesses.set(name, []).get(name))?.push(row);
    }
    for (const rows of ofProcesses.values())
      if (rows.length >= ROUTINE_FROM) for (const row of rows) putInFolder(arranger, row);
  },

  spotOf: (record) => ({
    series: seriesKey("counter", record.track_id),
    depth: 0,
    ...rangeOf(state.trace, record, undefined),
  }),

  describe(picked) {
    const { track_id: id, value, delta } = picked.record;
    const track = state.trace.tracks[id];
    const name = track.name ?? "Counter";
    const change = delta !== null && !isIdleState(id) && `${delta > 0 ? "+" : ""}${formatNumber(delta)}`;
    return [
      heading(swatch(hueOfName(name)), name, ownerName(state.trace, track)),
      columns(
        [facts([["Value", formatValue(value, id)], ["Change", change], ...ownerFacts(track)])],
        [facts([...timeFacts(picked), sqlFact(picked)])],
      ),
    ];
  },

  areaTabs: (area, ids, signal) => ({ Counters: () => later(sumUp(area, ids, signal), "Summing up…") }),
};
