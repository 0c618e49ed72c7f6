// The details of a slice. Each section is fetched by itself, so that a slow one holds up no other.
import { query } from "../api.js";
import { hueOfName, hueOfState, theme } from "../colours.js";
import { element, link, muted } from "../dom.js";
import { formatDuration, formatExact, formatShare, formatState, shorten, withId } from "../format.js";
import { rowOfSeries } from "../layout.js";
import { SLICES, seriesKey } from "../rows.js";
import { jumpTo } from "../selection.js";
import { state } from "../state.js";
import { facts, heading, later, section, swatch } from "./parts.js";
import { describePeers } from "./peers.js";
import { timeFacts } from "./record.js";
import { criticalPathParts } from "./why.js";

/** @typedef {import("../state.js").Picked} Picked */

const MAX_FLOWS = 50;

/** @param {Picked} slice */
function describeTimes(slice) {
  const { record } = slice;
  const dur = slice.end - slice.begin;
  const [duration, ...start] = timeFacts(slice);
  const share = (/** @type {bigint} */ part) => muted(` · ${formatShare(part, dur)}`);
  const source = record.source_file && [record.source_file, record.source_line].filter(Boolean).join(":");
  return facts([
    duration,
    ["Self time", dur > 0n && formatExact(record.self_dur), share(record.self_dur)],
    [
      "CPU time",
      record.thread_dur !== null && record.thread_dur >= 0n && formatExact(record.thread_dur),
      share(record.thread_dur),
    ],
    ...start,
    ["Category", record.category],
    ["Source", source],
    [
      "Slice id",
      String(slice.id),
      record.parent_id !== null && " · ",
      record.parent_id !== null && link("parent", () => jumpTo("slice", record.parent_id)),
    ],
  ]);
}

/** @param {Picked} slice @param {AbortSignal} signal */
async function describeArguments({ record }, signal) {
  if (record.arg_set_id === null) return null;
  const found = await query(
    `select key, display_value from args where arg_set_id = ${record.arg_set_id}`,
    signal,
  );
  const list = facts(
    found.map(({ key, display_value: value }) => [
      key.replace(/^(args|debug)\./, ""),
      value || muted(value === null ? "null" : "empty"),
    ]),
  );
  return found.length ? section("Arguments", list) : null;
}

/**
 * SQL for how long each row of a table overlaps a range, and for whether it does.
 * @param {import("../state.js").Range} range
 */
export function overlapSql({ begin, end }) {
  const rowEnd = `iif(dur < 0, ${state.trace.end}, ts + dur)`;
  return {
    length: `min(${rowEnd}, ${end}) - max(ts, ${begin})`,
    condition: `ts < ${end} and ${rowEnd} > ${begin}`,
  };
}

/** @param {Picked} slice @param {AbortSignal} signal */
async function describeStates(slice, signal) {
  const { utid = 0 } = state.trace.tracks[slice.record.track_id];
  if (!utid || !state.trace.threads[utid].states) return null;
  const { length, condition } = overlapSql(slice);
  const found = await query(
    `select coalesce(state, 'Unknown') as state, sum(${length}) as total from thread_state
     where utid = ${utid} and ${condition} group by 1 order by 2 desc`,
    signal,
  );
  if (!found.length) return null;
  const bars = found.map((row) =>
    element("span", {
      style: { flexGrow: String(row.total), background: theme.fills[hueOfState(row.state)] },
    }),
  );
  const list = facts(
    found.map((row) => [
      formatState(row.state),
      formatDuration(row.total),
      muted(` · ${formatShare(row.total, slice.end - slice.begin)}`),
    ]),
  );
  return section("Thread states", element("div", { class: "shares" }, ...bars), list);
}

/** @param {Picked} slice @param {AbortSignal} signal */
async function describeFlows(slice, signal) {
  if (!state.trace.flows) return null;
  const side = (/** @type {string} */ way, /** @type {string} */ own, /** @type {string} */ other) =>
    `select '${way}' as way, s.id, s.name, s.ts, s.track_id from flow f cross join slice s on s.id = f.${other} where f.${own} = ${slice.id}`;
  const found = await query(
    `${side("From", "slice_in", "slice_out")} union all ${side("To", "slice_out", "slice_in")} limit ${MAX_FLOWS}`,
    signal,
  );
  if (!found.length) return null;
  return section(
    "Flows",
    facts(
      found.map(({ way, id, name, ts, track_id: track }) => {
        const gap =
          ts < slice.begin
            ? `${formatDuration(slice.begin - ts)} earlier`
            : `${formatDuration(ts - slice.begin)} later`;
        return [
          way,
          link(shorten(name || "(no name)", 60), () => jumpTo("slice", id)),
          muted(` on ${rowOfSeries(seriesKey(SLICES, track))?.name}, ${gap}`),
        ];
      }),
    ),
  );
}

/** @param {Picked} slice @param {AbortSignal} signal */
export function describeSlice(slice, signal) {
  const name = slice.record.name ?? "";
  const row = rowOfSeries(slice.series);
  const place = [row, row?.group].map((one) => withId(one?.name ?? "", one?.detail)).join(" in ");
  const { button, result } = criticalPathParts(slice, signal);
  const columns = [
    [section("Slice", describeTimes(slice))],
    [describeArguments, describeStates].map((describe) => later(describe(slice, signal))),
    [later(describePeers(slice, signal), "Comparing…"), later(describeFlows(slice, signal))],
  ];
  return [
    heading(swatch(hueOfName(name)), name || "(no name)", place, slice.end > slice.begin && button),
    result,
    element("div", { class: "columns" }, ...columns.map((parts) => element("div", {}, ...parts))),
  ];
}
