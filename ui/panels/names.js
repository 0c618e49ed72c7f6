// An area's slices, summed up by name.
import { hueOfName } from "../colours.js";
import { element, note } from "../dom.js";
import { formatCount, formatDuration, formatNumber, formatShare } from "../format.js";
import { jumpTo } from "../selection.js";
import { source } from "../sources/source.js";
import { inTwoSteps } from "./parts.js";
import { numberColumn, sortableTable, textColumn } from "./table.js";

/**
 * @typedef {object} Names
 * @property {import("../api.js").SqlRecord[]} names Those with the most self time.
 * @property {number} nameCount This and the next two are of all names.
 * @property {number} count
 * @property {number} self
 * @property {number} totalsLeftOut
 * @property {boolean} [partial]
 */

/** @param {number} [count] */
export const totalsNote = (count = 0) =>
  count > 0 &&
  note(`Left out, as in the report: ${formatCount(count, "track")} whose slices only sum up others.`);

/** @param {Names} found */
function nameTable({ names, nameCount, count, self, totalsLeftOut }) {
  if (!names.length) return totalsNote(totalsLeftOut) || note("There are no slices in this area.");
  const rest = (/** @type {string} */ field, /** @type {number} */ all) =>
    names.reduce((left, row) => left - row[field], all);
  const otherSelf = rest("self", self);
  const other =
    nameCount > names.length &&
    note(
      `Other: ${formatCount(nameCount - names.length, "more name")}, with ${formatCount(rest("count", count), "slice")} ` +
        `and ${formatDuration(otherSelf)} of self time (${formatShare(otherSelf, self)}).`,
    );
  const columns = [
    textColumn(
      "Name",
      (row) => row.name,
      (row) => hueOfName(row.name),
    ),
    ...(names.some((row) => row.category) ? [textColumn("Category", (row) => row.category ?? "")] : []),
    numberColumn("Count", "count", formatNumber),
    numberColumn("Total", "total"),
    numberColumn("Self", "self"),
    numberColumn("Share of self", "self", (part) => formatShare(part, self)),
    numberColumn("Median", "median"),
    numberColumn("p99", "p99"),
    numberColumn("Max", "max"),
  ];
  const open = (/** @type {import("../api.js").SqlRecord} */ row) => jumpTo("slice", row.slowest);
  const table = sortableTable(columns, names, { sortedBy: "Self", open, hint: "Go to the slowest" });
  return element("div", {}, other, table, totalsNote(totalsLeftOut));
}

/** @param {import("../state.js").Range} range @param {number[]} tracks @param {AbortSignal} signal */
export const describeNames = (range, tracks, signal) =>
  inTwoSteps((limit) => source.names(tracks, range, { limit, signal }), nameTable);
