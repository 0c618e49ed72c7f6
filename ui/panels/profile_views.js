// The views of a call tree, which an area and the whole trace share: top-down, bottom-up, a list of the functions,
// and one function's callers, callees and source lines. They weigh slices, or any one kind of sample.
import { Latest } from "../api.js";
import { hueOfName } from "../colours.js";
import { element, fill, link, muted, note } from "../dom.js";
import { baseName, formatCount, formatNumber, formatShare, formatWeight, shorten } from "../format.js";
import { source } from "../sources/source.js";
import { flameGraph } from "./flame.js";
import { totalsNote } from "./names.js";
import { inTwoSteps, section } from "./parts.js";
import { numberColumn, sortableTable, textColumn } from "./table.js";

/**
 * @typedef {import("../sources/source.js").Profile} Profile
 * @typedef {import("../sources/source.js").FunctionName} FunctionName
 * @typedef {{title: string, unit: string, of: "slice" | "sample", ids: number[]}} Measure What is weighed.
 * @typedef {{unit: string, offer: (of: FunctionName | null) => void, focusOn: (of: FunctionName) => void}} Setting
 */

const TYPING_PAUSE_MS = 200;
const FOCUS_TAB = "Callers and callees";

/** These stay from one selection to the next. */
const chosen = { measure: "", search: "", focus: /** @type {FunctionName | null} */ (null) };

/** @param {Profile} profile @param {Setting} setting @param {number} [tree] @param {boolean} [hasOneRoot] */
const graphOf = ({ trees, functions, total }, { unit, offer }, tree = 0, hasOneRoot = false) =>
  flameGraph(trees[tree], functions, {
    unit,
    whole: total,
    search: chosen.search,
    hasOneRoot,
    onZoom: offer,
  });

/** @param {Profile} profile @param {string} unit */
const weightColumns = ({ total }, unit) => [
  numberColumn("Self", "self", (weight) => formatWeight(weight, unit)),
  numberColumn("Share of self", "self", (weight) => formatShare(weight, total)),
  numberColumn("Total", "total", (weight) => formatWeight(weight, unit)),
  numberColumn("Share of total", "total", (weight) => formatShare(weight, total)),
];

/** @param {Profile} profile @param {Setting} setting */
function functionList(profile, { unit, focusOn }) {
  const { sums = [], sumCount = 0, total } = profile;
  const columns = [
    textColumn(
      "Function",
      (row) => row.name,
      (row) => hueOfName(row.name),
    ),
    textColumn("In", (row) => baseName(row.module)),
    ...weightColumns(profile, unit),
  ];
  const open = (/** @type {any} */ { name, module }) => focusOn({ name, module });
  const rest = sums.reduce((left, { self }) => left - self, total);
  const share = chosen.search ? "" : `, with ${formatWeight(rest, unit)} (${formatShare(rest, total)})`;
  return element(
    "div",
    {},
    sumCount > sums.length && note(`Other: ${formatNumber(sumCount - sums.length)} more${share}.`),
    sortableTable(columns, sums, { sortedBy: "Self", open, hint: FOCUS_TAB }),
  );
}

/** @param {Profile} profile @param {Setting} setting */
function focusView(profile, setting) {
  const { lines = [], trees } = profile;
  if (!trees[0]?.length) return note("No function here matches.");
  const columns = [
    textColumn("Line", (row) => `${row.file}:${row.line}`),
    ...weightColumns(profile, setting.unit),
  ];
  return element(
    "div",
    { class: "focus" },
    section("Called by", graphOf(profile, setting, 0, true)),
    section("Calls", graphOf(profile, setting, 1, true)),
    lines.length > 0 && section("Hot lines", sortableTable(columns, lines, { sortedBy: "Total" })),
  );
}

/** @type {[title: string, view: string, render: (profile: Profile, setting: Setting) => HTMLElement][]} */
const VIEWS = [
  ["Top-down", "top-down", graphOf],
  ["Bottom-up", "bottom-up", graphOf],
  ["Functions", "functions", functionList],
  [FOCUS_TAB, "focus", focusView],
];

/** @param {Profile} profile @param {Measure} measure @param {() => HTMLElement} render */
function withNotes({ total, matched, spansLeftOut, totalsLeftOut, categoriesLeftOut }, { unit, of }, render) {
  return element(
    "div",
    {},
    total > 0 &&
      chosen.search &&
      note(`${formatWeight(matched, unit)} (${formatShare(matched, total)}) is in or below a match.`),
    total
      ? render()
      : note(of === "slice" ? "No slice here takes any time." : "There are no samples of this kind here."),
    Boolean(spansLeftOut) &&
      note(
        `Left out: ${formatCount(spansLeftOut ?? 0, "slice")} on no thread, whose time is not a thread's work.`,
      ),
    totalsNote(totalsLeftOut),
    categoriesLeftOut &&
      note(
        `Left out, as in the report: categories that repeat other slices (${categoriesLeftOut.replaceAll(",", ", ")}).`,
      ),
  );
}

/**
 * @param {typeof VIEWS[0]} kind @param {Measure[]} measures @param {import("../state.js").Range | null} range
 * @param {AbortSignal} outerSignal @param {(title: string) => void} openTab
 */
function makeView([, view, render], measures, range, outerSignal, openTab) {
  const asking = new Latest();
  outerSignal.addEventListener("abort", () => asking.restart());
  const [content, offered] = [element("div"), element("span", { class: "clipped" })];
  const focusOn = (/** @type {FunctionName} */ of) => ((chosen.focus = of), openTab(FOCUS_TAB));
  const offer = (/** @type {FunctionName | null} */ of) =>
    fill(offered, of && link(`${FOCUS_TAB} of ${shorten(of.name, 60)}`, () => focusOn(of)));
  const menu = element(
    "select",
    { "aria-label": "What to weigh" },
    ...measures.map(({ title }) => element("option", {}, title)),
  );
  menu.selectedIndex = Math.max(
    0,
    measures.findIndex(({ title }) => title === chosen.measure),
  );
  const search = element("input", {
    type: "text",
    placeholder: "Find a function",
    "aria-label": "Find a function",
    spellcheck: false,
  });
  search.value = chosen.search;

  function refresh() {
    const measure = measures[menu.selectedIndex];
    const signal = asking.restart();
    const ask = { view, focus: chosen.focus, search: chosen.search };
    const setting = { unit: measure.unit, offer, focusOn };
    offer(null);
    fill(
      content,
      inTwoSteps(
        (limit) => source.profile({ of: measure.of, ids: measure.ids, range }, ask, { limit, signal }),
        (profile) => withNotes(profile, measure, () => render(profile, setting)),
      ),
    );
  }

  let timer = 0;
  menu.addEventListener("change", () => ((chosen.measure = menu.value), refresh()));
  search.addEventListener("input", () => {
    Object.assign(chosen, { search: search.value.trim(), focus: null });
    clearTimeout(timer);
    timer = setTimeout(refresh, TYPING_PAUSE_MS);
  });
  refresh();
  const what = measures.length > 1 ? menu : muted(measures[0].title);
  return element("div", {}, element("div", { class: "tools" }, what, search, offered), content);
}

/**
 * The tabs by their titles; none if there is nothing to weigh.
 * @param {Measure[]} measures @param {import("../state.js").Range | null} range Null for the whole trace.
 * @param {AbortSignal} signal @param {(title: string) => void} openTab
 * @returns {Record<string, () => HTMLElement>}
 */
export const profileTabs = (measures, range, signal, openTab) =>
  Object.fromEntries(
    measures.length
      ? VIEWS.map((view) => [view[0], () => makeView(view, measures, range, signal, openTab)])
      : [],
  );
