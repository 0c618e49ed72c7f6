// Keeps the view in the URL's fragment, so that a reload or a copied link shows the same.
import { allRows } from "./layout.js";
import { TABLES, select, setSelection } from "./selection.js";
import { announce, on, state } from "./state.js";

/** @typedef {import("./state.js").Range} Range */

const PAUSE_MS = 150; // Browsers limit how often the address may change.
let timer = 0;

/** @param {Range} range */
const writeRange = ({ begin, end }) => `${begin}..${end}`;

/** @param {string | null} text @returns {Range[]} Empty if the text is no range. */
function readRange(text) {
  const match = /^(-?\d{1,19})\.\.(-?\d{1,19})$/.exec(text ?? "");
  return match && BigInt(match[1]) <= BigInt(match[2])
    ? [{ begin: BigInt(match[1]), end: BigInt(match[2]) }]
    : [];
}

/** Rows as runs of their indexes, as in "0-4.7-7". @param {import("./rows.js").Row[]} rows */
function writeRows(rows) {
  const chosen = new Set(rows);
  const marks = allRows()
    .map((row) => Number(chosen.has(row)))
    .join("");
  return Array.from(marks.matchAll(/1+/g), (run) => `${run.index}-${run.index + run[0].length - 1}`).join(
    ".",
  );
}

/** @param {string} text */
function readRows(text) {
  const rows = allRows();
  return Array.from(text.matchAll(/(\d+)-(\d+)/g)).flatMap((run) =>
    rows.slice(Number(run[1]), Number(run[2]) + 1),
  );
}

function write() {
  const { view, selection } = state;
  const fields = new URLSearchParams();
  if (view.spanNs < view.maxSpanNs * 0.9999)
    fields.set("time", writeRange({ begin: view.toTime(0), end: view.toTime(view.width) }));
  if (selection?.table) fields.set(selection.table, String(selection.id));
  if (selection?.table === null) {
    fields.set("area", writeRange(selection));
    fields.set("rows", writeRows(selection.rows));
  }
  for (const mark of state.marks) fields.append("mark", writeRange(mark));
  for (const key of state.pinned) fields.append("pin", key);
  for (const key of state.toggled) fields.append("fold", key);
  const { filter, search, sql, scrollTop } = state;
  for (const [name, value] of Object.entries({
    y: Math.round(scrollTop),
    flows: Number(state.allFlows),
    filter,
    search,
    sql,
  })) {
    if (value) fields.set(name, String(value));
  }
  const fragment = String(fields);
  history.replaceState(null, "", fragment ? `#${fragment}` : location.pathname);
}

/** Sets the state from the address. Whatever in it makes no sense is ignored. */
export async function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [time] = readRange(fields.get("time"));
  if (time) state.view.show(time.begin, time.end);
  else state.view.showAll();
  state.marks = fields.getAll("mark").flatMap(readRange);
  state.pinned = new Set(fields.getAll("pin"));
  state.toggled = new Set(fields.getAll("fold"));
  state.scrollTop = Math.max(0, Number(fields.get("y")) || 0);
  state.allFlows = fields.has("flows");
  for (const name of /** @type {const} */ (["filter", "search", "sql"])) state[name] = fields.get(name) ?? "";
  announce("trace");

  const [area] = readRange(fields.get("area"));
  setSelection(area ? { ...area, table: null, rows: readRows(fields.get("rows") ?? "") } : null);
  for (const table of /** @type {(keyof typeof TABLES)[]} */ (Object.keys(TABLES))) {
    if (/^\d{1,10}$/.test(fields.get(table) ?? "")) await select(table, Number(fields.get(table)));
  }
  announce("view");
}

export function startAddress() {
  on(["view", "layout", "selection", "address"], () => {
    clearTimeout(timer);
    timer = setTimeout(write, PAUSE_MS);
  });
  addEventListener("hashchange", readAddress);
}
