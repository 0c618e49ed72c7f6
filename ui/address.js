// Keeps the view in the URL's fragment, so that a reload or a copied link shows the same.
import { allRows, rowOfSeries } from "./layout.js";
import { showNote } from "./notices.js";
import { setPanel } from "./panels/drawer.js";
import { pick, pickAt, setSelection } from "./selection.js";
import { announce, on, state } from "./state.js";
import { selectables } from "./tracks/registry.js";

/**
 * @typedef {import("./state.js").Range} Range
 * @typedef {import("./rows.js").Row} Row
 */

const PAUSE_MS = 150; // Browsers limit how often the address may change.
let timer = 0;
let isReading = false;

/** @param {Range} range */
const writeRange = ({ begin, end }) => `${begin}..${end}`;

/** @param {string | null} text @returns {Range[]} Empty if the text is no range. */
function readRange(text) {
  const match = /^(-?\d{1,19})\.\.(-?\d{1,19})$/.exec(text ?? "");
  return match && BigInt(match[1]) <= BigInt(match[2])
    ? [{ begin: BigInt(match[1]), end: BigInt(match[2]) }]
    : [];
}

/** The keys of the rows, or of their group if they are all of it; none for all there are. @param {Row[]} rows */
function keysOfRows(rows) {
  const chosen = new Set(rows);
  const isChosen = (/** @type {Row} */ row) => chosen.has(row) || !row.series.length;
  if (allRows().every(isChosen)) return [];
  return state.groups.flatMap(({ key, children }) =>
    children?.every(isChosen)
      ? [key]
      : (children ?? []).filter((row) => chosen.has(row)).map((row) => row.key),
  );
}

/** @param {URLSearchParams} fields */
function readRows(fields) {
  const [rows, keys] = [allRows(), new Set(fields.getAll("row"))];
  // Addresses of the first release have runs of indexes, as in "0-4.7-7".
  const runs = Array.from((fields.get("rows") ?? "").matchAll(/(\d+)-(\d+)/g));
  if (runs.length) return runs.flatMap((run) => rows.slice(Number(run[1]), Number(run[2]) + 1));
  return rows.filter((row) => !keys.size || keys.has(row.key) || keys.has(row.group?.key ?? ""));
}

/** An id means something else in another snapshot, so the place goes with it. @param {URLSearchParams} fields */
function writeSelection(fields) {
  const { selection } = state;
  if (selection?.table === null) {
    fields.set("area", writeRange(selection));
    for (const key of keysOfRows(selection.rows)) fields.append("row", key);
  } else if (selection) {
    fields.set(selection.table, String(selection.id));
    fields.set("at", String(selection.record.ts ?? ""));
    fields.set("on", rowOfSeries(selection.series)?.key ?? "");
    fields.set("depth", String(selection.depth));
  }
}

/** @param {URLSearchParams} fields @returns {Promise<import("./state.js").Selection>} */
async function readSelection(fields) {
  const [area] = readRange(fields.get("area"));
  if (area) return { ...area, table: null, rows: readRows(fields) };
  const table = [...selectables.keys()].find((name) => /^\d{1,10}$/.test(fields.get(name) ?? ""));
  if (!table) return null;
  const [at, key, depth] = [fields.get("at") ?? "", fields.get("on"), Number(fields.get("depth")) || 0];
  const byId = await pick(table, Number(fields.get(table)));
  const isSame =
    byId &&
    String(byId.record.ts ?? "") === at &&
    (rowOfSeries(byId.series)?.key ?? "") === key &&
    Number(byId.record.depth ?? depth) === depth;
  if (byId && (isSame || key === null)) return isSame ? { ...byId, depth } : byId;
  const row = allRows().find((one) => one.key === key);
  const byPlace =
    row && /^-?\d{1,19}$/.test(at) ? await pickAt(table, row, BigInt(at), Math.max(depth, 0)) : null;
  if (!byPlace) showNote("What the address selects is not in this trace, or no longer.");
  return byPlace;
}

function write() {
  if (isReading) return;
  const { view, trace, filter, search, sql, scrollTop, selection, panel } = state;
  const fields = new URLSearchParams();
  if (!state.isFollowing && (trace.busy || !view.showsAll))
    fields.set("time", writeRange({ begin: view.toTime(0), end: view.toTime(view.width) }));
  writeSelection(fields);
  for (const mark of state.marks) fields.append("mark", writeRange(mark));
  for (const key of state.pinned) fields.append("pin", key);
  for (const key of state.toggled) fields.append("fold", key);
  if (panel !== (selection ? "selection" : "closed")) fields.set("panel", panel);
  for (const [name, value] of Object.entries({
    y: Math.round(scrollTop),
    height: state.panelHeight,
    flows: Number(state.allFlows),
    filter,
    search,
    sql,
  })) {
    if (value) fields.set(name, String(value));
  }
  const fragment = String(fields);
  if (fragment !== location.hash.slice(1))
    history.replaceState(null, "", fragment ? `#${fragment}` : location.pathname);
}

function showAll() {
  state.view.showAll();
  announce("view");
}

/** @param {Range | undefined} time */
function showTime(time) {
  const { view, trace } = state;
  if (time) return view.show(time.begin, time.end);
  if (!trace.busy || state.isFollowing) return view.showAll();
  view.show(trace.busy.begin, trace.busy.end, 0.02);
  showNote("Nearly all events lie in this small part of the trace.", "Show the whole trace", showAll);
}

/** Sets the state from the address. Whatever in it makes no sense is ignored. */
export async function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  isReading = true;
  showTime(readRange(fields.get("time"))[0]);
  state.marks = fields.getAll("mark").flatMap(readRange);
  state.pinned = new Set(fields.getAll("pin"));
  state.toggled = new Set(fields.getAll("fold"));
  state.allFlows = fields.has("flows");
  state.panelHeight = Math.max(0, Number(fields.get("height")) || 0);
  for (const name of /** @type {const} */ (["filter", "search", "sql"])) state[name] = fields.get(name) ?? "";
  announce("trace");
  const selection = await readSelection(fields).finally(() => (isReading = false));
  setSelection(selection);
  setPanel(fields.get("panel") ?? (selection ? "selection" : "closed"));
  // Only now is the timeline as tall as it was.
  state.scrollTop = Math.max(0, Number(fields.get("y")) || 0);
  announce("view");
}

export function startAddress() {
  on(["view", "layout", "selection", "panel", "address"], () => {
    clearTimeout(timer);
    timer = setTimeout(write, PAUSE_MS);
  });
  addEventListener("hashchange", readAddress);
}
