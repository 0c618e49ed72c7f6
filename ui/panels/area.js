// The details of an area: a tab for each way in which its kinds of track can be summed up.
import { Latest } from "../api.js";
import { element, fill, note } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { allRows } from "../layout.js";
import { moveSelection } from "../selection.js";
import { state } from "../state.js";
import { kinds } from "../tracks/registry.js";
import { heading, later, tabs } from "./parts.js";
import { profileTabs } from "./profile_views.js";
import { explainPath } from "./why.js";

/** @typedef {import("../rows.js").Row} Row */

const FIRST_TAB = "Summary";
let lastTab = "";

/**
 * Selects these rows over a range, with the rows of their threads' samples, and shows the flame graph.
 * @param {import("../state.js").Range} range @param {...Row} rows
 */
export function openProfileOf({ begin, end }, ...rows) {
  const threads = new Set(rows.map((row) => row.utid));
  const isOfThreads = (/** @type {import("../rows.js").Series} */ { kind, id }) =>
    kind.name === "sample" && threads.has(state.trace.sampleSeries[id].utid ?? -1);
  const all = allRows().filter((row) => rows.includes(row) || row.series.some(isOfThreads));
  lastTab = "Top-down";
  moveSelection({ table: null, begin, end, rows: all });
}

/** @param {import("../state.js").Area} area @param {AbortSignal} signal */
export function describeArea(area, signal) {
  const series = area.rows.flatMap((row) => row.series);
  const present = kinds
    .map((kind) => ({ kind, ids: series.filter((one) => one.kind === kind).map((one) => one.id) }))
    .filter(({ ids }) => ids.length);
  const measures = present.toReversed().flatMap(({ kind, ids }) => kind.measures?.(ids) ?? []);
  /** @type {Record<string, (signal: AbortSignal) => import("../dom.js").Child>} */
  const views = Object.assign(
    profileTabs(measures, area, signal, (title) => show(title)),
    ...present.map(({ kind, ids }) => kind.areaTabs?.(area, ids, signal)),
  );
  const threads = area.rows.flatMap(({ utid }) => utid ?? []);
  const showing = new Latest();
  signal.addEventListener("abort", () => showing.restart());
  if (threads.length === 1) {
    const stretch = { utid: threads[0], begin: area.begin, end: area.end };
    views["Critical path"] = (tabSignal) => later(explainPath(stretch, tabSignal), "Looking…");
  }
  const names = Object.keys(views).sort((a, b) => Number(b === FIRST_TAB) - Number(a === FIRST_TAB));
  const content = element("div", {}, note("These tracks have nothing to sum up."));
  const { list, show } = tabs(names, (chosen) => fill(content, views[(lastTab = chosen)](showing.restart())));
  if (names.length) show(names.includes(lastTab) ? lastTab : names[0]);
  const tracks = area.rows.filter((row) => row.series.length).length;
  return [
    heading(null, `${formatDuration(area.end - area.begin)} on ${formatCount(tracks, "track")}`, "", list),
    content,
  ];
}
