// The details of an area: its slices by name and as flame graphs, and sums for its other kinds of track.
import { query, requestJson } from "../api.js";
import { hueOfName, hueOfState, hueOfThread } from "../colours.js";
import { element, fill } from "../dom.js";
import { formatCount, formatDuration, formatNumber, formatShare, formatState } from "../format.js";
import { COUNTER, SCHED, SLICES, STATES } from "../rows.js";
import { jumpTo } from "../selection.js";
import { state } from "../state.js";
import { processNameOfThread, threadName } from "../trace.js";
import { flameGraph } from "./flame.js";
import { heading, later, swatch, tabs } from "./parts.js";
import { overlapSql } from "./slice.js";
import { sortableTable } from "./table.js";

/**
 * @typedef {import("../state.js").Area} Area
 * @typedef {import("../api.js").SqlRecord} SqlRecord
 * @typedef {import("./table.js").Column<SqlRecord>} Column
 */

let lastView = "";

/** @param {string} title @param {string} field @param {(value: any) => string} show @returns {Column} */
const numbers = (title, field, show = formatDuration) => ({
  title,
  value: (row) => row[field],
  show: (value) => (value === null ? "" : show(value)),
  isNumber: true,
});

/**
 * @param {string} title
 * @param {(row: SqlRecord) => string} value
 * @param {(row: SqlRecord) => number} hue
 * @returns {Column}
 */
const coloured = (title, value, hue) => ({ title, value, show: (text, row) => [swatch(hue(row)), text] });

/** @param {string} text */
const note = (text) => element("p", { class: "muted" }, text);

/** @param {{names: SqlRecord[], nameCount: number}} summary */
function nameTable({ names, nameCount }) {
  if (!names.length) return note("There are no slices in this area.");
  const allSelf = names.reduce((sum, row) => sum + row.self, 0);
  const columns = [
    coloured(
      "Name",
      (row) => row.name,
      (row) => hueOfName(row.name),
    ),
    ...(names.some((row) => row.category)
      ? [{ title: "Category", value: (/** @type {SqlRecord} */ row) => row.category ?? "" }]
      : []),
    numbers("Count", "count", formatNumber),
    numbers("Total", "total"),
    numbers("Self", "self"),
    numbers("Share of self", "self", (self) => formatShare(self, allSelf)),
    numbers("Median", "median"),
    numbers("p99", "p99"),
    numbers("Max", "max"),
  ];
  const table = sortableTable(columns, names, {
    sortedBy: "Self",
    open: (row) => jumpTo("slice", row.slowest),
    hint: "Go to the slowest",
  });
  if (nameCount > names.length)
    table.append(
      note(
        `These are the ${formatNumber(names.length)} of ${formatNumber(nameCount)} names with the most self time.`,
      ),
    );
  return table;
}

/** @param {{stacks: import("./flame.js").Stack[], narrowest: number}} summary @param {boolean} bottomUp */
function flames({ stacks, narrowest }, bottomUp) {
  if (!stacks.length) return note("There are no slices in this area.");
  return element(
    "div",
    {},
    flameGraph(stacks, bottomUp),
    narrowest > 0 && note(`Stacks of less than ${formatDuration(narrowest)} are left out.`),
  );
}

/** @param {Area} area @param {number[]} cpus @param {AbortSignal} signal */
async function cpuTable(area, cpus, signal) {
  const { length, condition } = overlapSql(area);
  const sql = `select utid, count(*) as count, sum(${length}) as total from sched
               where ucpu in (${cpus}) and utid != 0 and ${condition} group by 1 order by 3 desc`;
  const columns = [
    coloured(
      "Thread",
      (row) => threadName(state.trace, row.utid),
      (row) => hueOfThread(state.trace, Number(row.utid)),
    ),
    { title: "Process", value: (/** @type {SqlRecord} */ row) => processNameOfThread(state.trace, row.utid) },
    numbers("Turns", "count", formatNumber),
    numbers("CPU time", "total"),
    numbers("Of one CPU", "total", (total) => formatShare(total, area.end - area.begin)),
  ];
  return sortableTable(columns, await query(sql, signal), { sortedBy: "CPU time" });
}

/** @param {Area} area @param {number[]} threads @param {AbortSignal} signal */
async function stateTable(area, threads, signal) {
  const { length, condition } = overlapSql(area);
  const sql = `select utid, coalesce(state, 'Unknown') as state, count(*) as count, sum(${length}) as total
               from thread_state where utid in (${threads}) and ${condition} group by 1, 2 order by 4 desc`;
  const columns = [
    { title: "Thread", value: (/** @type {SqlRecord} */ row) => threadName(state.trace, row.utid) },
    coloured(
      "State",
      (row) => formatState(row.state),
      (row) => hueOfState(row.state),
    ),
    numbers("Count", "count", formatNumber),
    numbers("Time", "total"),
    numbers("Share", "total", (total) => formatShare(total, area.end - area.begin)),
  ];
  return sortableTable(columns, await query(sql, signal), { sortedBy: "Time" });
}

/** @param {Area} area @param {number[]} tracks @param {AbortSignal} signal */
async function counterTable(area, tracks, signal) {
  const { length, condition } = overlapSql(area);
  const sql = `select track_id, count(*) as count, min(value) as low, max(value) as high,
                      sum(value * (${length})) / sum(${length}) as mean
               from counter where track_id in (${tracks}) and ${condition} group by 1`;
  const rounded = (/** @type {number} */ value) => formatNumber(Number(Number(value).toPrecision(6)));
  const columns = [
    {
      title: "Counter",
      value: (/** @type {SqlRecord} */ row) => state.trace.tracks[row.track_id].name ?? "",
    },
    numbers("Samples", "count", formatNumber),
    numbers("Min", "low", formatNumber),
    numbers("Mean over time", "mean", rounded),
    numbers("Max", "high", formatNumber),
  ];
  return sortableTable(columns, await query(sql, signal));
}

/** @param {Area} area @param {AbortSignal} signal */
export function describeArea(area, signal) {
  const series = area.rows.flatMap((row) => row.series);
  const idsOf = (/** @type {number} */ kind) =>
    series.filter((one) => one.kind === kind).map((one) => one.id);
  /** @type {Record<string, Promise<any>>} */
  const asked = {};
  const parameters = { begin: area.begin, end: area.end };
  const sumsBy = (/** @type {string} */ what) =>
    (asked[what] ??= requestJson(what, { parameters, body: idsOf(SLICES).join(), signal }));
  /** @type {[string, number, (ids: number[]) => Promise<HTMLElement>][]} */
  const all = [
    ["Summary", SLICES, () => sumsBy("names").then(nameTable)],
    ["Top-down", SLICES, () => sumsBy("stacks").then((found) => flames(found, false))],
    ["Bottom-up", SLICES, () => sumsBy("stacks").then((found) => flames(found, true))],
    ["CPU time", SCHED, (ids) => cpuTable(area, ids, signal)],
    ["Thread states", STATES, (ids) => stateTable(area, ids, signal)],
    ["Counters", COUNTER, (ids) => counterTable(area, ids, signal)],
  ];
  const views = all.filter(([, kind]) => idsOf(kind).length);
  const names = views.map(([name]) => name);
  const content = element("div");
  const { list, show } = tabs(names, (chosen) => {
    const [, kind, make] = views[names.indexOf(chosen)];
    lastView = chosen;
    fill(content, later(make(idsOf(kind)), "Summing up…"));
  });
  if (names.length) show(names.includes(lastView) ? lastView : names[0]);
  const title = `${formatDuration(area.end - area.begin)} on ${formatCount(area.rows.length, "track")}`;
  return [heading(null, title, "", list), content];
}
