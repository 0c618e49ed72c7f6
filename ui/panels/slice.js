// The details of a slice. Each section is fetched by itself, so that a slow one holds up no other.
import { cssOfHue, hueOfName, hueOfState } from "../colours.js";
import { element, link, muted, note } from "../dom.js";
import { formatDuration, formatExact, formatShare, formatState, shorten, withId } from "../format.js";
import { rowOfSeries } from "../layout.js";
import { followFlow, jumpTo } from "../selection.js";
import { source } from "../sources/source.js";
import { state } from "../state.js";
import { seriesKey } from "../tracks/registry.js";
import { openProfileOf } from "./area.js";
import { describeHottest } from "./hottest.js";
import { ownerFacts, timeFacts } from "./owners.js";
import { columns, facts, heading, later, section, swatch } from "./parts.js";
import { describePeers } from "./peers.js";
import { describeArguments, describeStack } from "./stack.js";
import { whyParts } from "./why.js";

/** @typedef {import("../state.js").Picked} Picked */

const MAX_FLOWS = 50;

/** @param {Picked} slice */
function describeTimes(slice) {
  const { record } = slice;
  const dur = slice.end - slice.begin;
  const [duration, ...start] = timeFacts(slice);
  const share = (/** @type {bigint} */ part) => muted(` · ${formatShare(part, dur)}`);
  const place = record.source_file && [record.source_file, record.source_line].filter(Boolean).join(":");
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
    ["Source", place],
    ...ownerFacts(state.trace.tracks[record.track_id]),
    [
      "Slice id",
      String(slice.id),
      record.parent_id !== null && " · ",
      record.parent_id !== null && link("parent", () => jumpTo("slice", record.parent_id)),
    ],
  ]);
}

/** @param {Picked} slice @param {AbortSignal} signal */
async function describeStates(slice, signal) {
  const { utid = 0 } = state.trace.tracks[slice.record.track_id];
  if (!utid || !state.trace.threads[utid].states) return null;
  const found = await source.overlap("thread_state", [["utid", "=", utid]], slice, ["state"], signal);
  if (!found.length) return null;
  const bars = found.map((row) =>
    element("span", {
      style: { flexGrow: String(row.total), background: cssOfHue(hueOfState(row.state)) },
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

/**
 * @param {Picked} slice @param {"From" | "To"} way @param {AbortSignal} signal
 * @returns {Promise<import("./parts.js").Fact[]>}
 */
async function flowFacts(slice, way, signal) {
  const [own, other] = way === "From" ? ["slice_in", "slice_out"] : ["slice_out", "slice_in"];
  const flows = await source.find("flow", [[own, "=", slice.id]], { limit: MAX_FLOWS + 1, signal });
  const ids = flows.slice(0, MAX_FLOWS).map((flow) => Number(flow[other]));
  const ends = ids.length ? await source.find("slice", [["id", "in", ids]], { signal }) : [];
  return ends.map(({ id, name, ts, track_id: track }, index) => {
    const gap =
      ts < slice.begin
        ? `${formatDuration(slice.begin - ts)} earlier`
        : `${formatDuration(ts - slice.begin)} later`;
    return [
      way,
      link(shorten(name || "(no name)", 60), () => followFlow(id)),
      muted(` on ${rowOfSeries(seriesKey("slice", track))?.name}, ${gap}`),
      flows.length > MAX_FLOWS && index === ends.length - 1 && note(`These are the first ${MAX_FLOWS}.`),
    ];
  });
}

/** @param {Picked} slice @param {AbortSignal} signal */
async function describeFlows(slice, signal) {
  if (!state.trace.flows) return null;
  const found = (
    await Promise.all([flowFacts(slice, "From", signal), flowFacts(slice, "To", signal)])
  ).flat();
  return found.length ? section("Flows", facts(found)) : null;
}

/** @param {Picked} slice @param {AbortSignal} signal */
export function describeSlice(slice, signal) {
  const { record } = slice;
  const name = record.name ?? "";
  const row = rowOfSeries(slice.series);
  const place = [row, row?.group].map((one) => withId(one?.name ?? "", one?.detail)).join(" in ");
  const { utid } = state.trace.tracks[record.track_id];
  const { buttons, result } = whyParts(slice, signal);
  const title = "Flame graphs of this slice's time";
  const profile = row && element("button", { title, onclick: () => openProfileOf(slice, row) }, "Profile");
  return [
    heading(
      swatch(hueOfName(name)),
      name || "(no name)",
      place,
      ...(slice.end > slice.begin ? [profile, ...buttons] : []),
    ),
    result,
    columns(
      [section("Slice", describeTimes(slice))],
      [
        describeArguments(record, signal),
        describeStates(slice, signal),
        describeStack(record.origin_callsite_id, signal),
      ].map((part) => later(part)),
      [describePeers(slice, signal), later(describeFlows(slice, signal))],
      describeHottest(utid, slice, signal),
    ),
  ];
}
