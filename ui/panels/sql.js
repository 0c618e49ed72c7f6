// The SQL panel. The server tells which table each column of ids belongs to, and those cells lead to the timeline.
import { Latest, messageOf, request, requestJson, runSql, wasCancelled } from "../api.js";
import { byId, element, fill, link, muted, note } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { allRows } from "../layout.js";
import { jumpTo, jumpToArea } from "../selection.js";
import { source } from "../sources/source.js";
import { announce, on, state } from "../state.js";
import { selectables } from "../tracks/registry.js";
import { fillWhenShown, setPanel } from "./drawer.js";
import { facts, failure, later } from "./parts.js";
import { sortableTable } from "./table.js";

/** @typedef {import("../api.js").Cell} Cell */

const EXAMPLE = "select id, name, ts, dur, self_dur\nfrom slice\norder by self_dur desc\nlimit 100";

const running = new Latest();
const editor = element("textarea", { "aria-label": "SQL", spellcheck: false });
const runButton = element("button", { class: "primary", title: "Ctrl+Enter", onclick: run }, "Run");
const stopButton = element("button", { hidden: "", onclick: stop }, "Stop");
const status = element("span", { class: "muted clipped", role: "status" });
const result = element("div", { id: "sql-result" });

/** @param {...import("../dom.js").Child} children */
function showResult(...children) {
  fill(result, ...children);
  result.classList.remove("stale");
  result.scrollTo(0, 0);
}

/**
 * A row leads to its first event, or else to its time, or else to its first thread, process or track.
 * @param {(string | null)[]} links @param {Cell[]} row
 */
function openRow(links, row) {
  const found = links.flatMap((table, index) => {
    const id = row[index];
    return table && typeof id === "bigint" ? [{ table, id }] : [];
  });
  const [ts, dur = 0n] = ["ts", "dur"].map((role) => found.find(({ table }) => table === role)?.id);
  const records = found.filter(({ table }) => selectables.has(table));
  const record =
    records.find(({ table }) => !selectables.get(table)?.recordOf) ?? (ts === undefined && records[0]);
  if (record) return jumpTo(record.table, record.id);
  if (ts !== undefined) jumpToArea({ begin: ts, end: dur > 0n ? ts + dur : ts }, allRows());
}

/** @param {Cell} cell @param {string | null} table */
function showCell(cell, table) {
  if (cell === null) return [muted("NULL")];
  if (!table || !selectables.has(table) || typeof cell !== "bigint") return String(cell);
  const made = link(String(cell), (event) => (event.stopPropagation(), jumpTo(table, cell)));
  return [Object.assign(made, { title: `Show this ${table.replace("_", " ")}` })];
}

/** @param {import("../api.js").SqlResult} found */
function resultTable({ columns, links: origins, rows }) {
  // A time that the query has worked out is known by its name alone.
  const links = origins.map(
    (table, index) => table ?? (["ts", "dur"].includes(columns[index]) ? columns[index] : null),
  );
  const leadsSomewhere = links.some((table) => table === "ts" || selectables.has(table ?? ""));
  const described = columns.map((title, index) => ({
    title,
    value: (/** @type {Cell[]} */ row) => row[index],
    show: (/** @type {Cell} */ cell) => showCell(cell, links[index]),
    isNumber: rows.some((row) => row[index] !== null) && rows.every((row) => typeof row[index] !== "string"),
  }));
  const open = (/** @type {Cell[]} */ row) => openRow(links, row);
  return sortableTable(described, rows, leadsSomewhere ? { open, hint: "Show on the timeline" } : {});
}

/** Selects the word that an error's "line 2, column 5" points at. @param {unknown} error */
function pointAt(error) {
  const [, line, column] = /^line (\d+), column (\d+)/.exec(messageOf(error))?.map(Number) ?? [];
  if (!line) return;
  const lines = editor.value.split("\n");
  const before = [
    ...lines.slice(0, line - 1),
    [...(lines[line - 1] ?? "")].slice(0, column - 1).join(""),
  ].join("\n");
  editor.focus();
  editor.setSelectionRange(
    before.length,
    before.length + (/^[\w.]+/.exec(editor.value.slice(before.length))?.[0].length ?? 1),
  );
}

/**
 * Runs work that Stop cancels, and shows how it ended.
 * @param {(signal: AbortSignal) => Promise<string>} work
 */
async function perform(work) {
  const signal = running.restart();
  status.textContent = "Running…";
  stopButton.hidden = false;
  try {
    status.textContent = await work(signal);
  } catch (error) {
    if (wasCancelled(error)) return;
    status.textContent = "";
    showResult(failure(error));
    pointAt(error);
  }
  stopButton.hidden = true;
}

function stop() {
  running.restart();
  status.textContent = "Stopped";
  stopButton.hidden = true;
  if (result.classList.contains("stale")) showResult(note("The query was stopped before it gave any rows."));
}

function run() {
  const sql = (state.sql = editor.value);
  announce("address");
  result.classList.add("stale");
  return perform(async (signal) => {
    const began = performance.now();
    const found = await runSql(sql, signal);
    const elapsed = formatDuration((performance.now() - began) * 1e6);
    showResult(resultTable(found));
    return `${found.more ? "The first " : ""}${formatCount(found.rows.length, "row")} in ${elapsed}`;
  });
}

function download() {
  return perform(async (signal) => {
    const href = URL.createObjectURL(await (await request("csv", { body: editor.value, signal })).blob());
    element("a", { href, download: "query.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return "Saved as query.csv";
  });
}

function listTables() {
  /** @param {{name: string, columns: string[]}[]} tables */
  function describe(tables) {
    const list = facts(tables.map(({ name, columns }) => [name, columns.join(", ")]));
    list.classList.add("tables");
    return list;
  }
  showResult(
    note("Ctrl+Enter runs the query. Ids and times in its rows lead to the timeline."),
    later(requestJson("tables").then(describe)),
  );
}

export function openSql() {
  setPanel("sql");
  editor.focus();
}

export function startSql() {
  byId("open-sql").addEventListener("click", openSql);
  if (source.isSaved)
    return fill(
      byId("sql-panel"),
      note("SQL needs Weft: open the trace itself with `weft view` or `weft query`."),
    );
  const save = element("button", { title: "Every row, up to 512 MB", onclick: download }, "Download CSV");
  const tables = element("button", { onclick: listTables }, "Tables");
  const actions = element("div", { class: "actions" }, runButton, stopButton, save, tables, status);
  fill(byId("sql-panel"), element("div", {}, editor, actions), result);
  editor.addEventListener("input", () => {
    state.sql = editor.value;
    announce("address");
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void run();
  });
  // A query from the address is not run until the user asks: links come from others.
  on(["trace"], () => (editor.value = state.sql || EXAMPLE));
  // The rows of an older snapshot go, since their ids would lead to other records.
  fillWhenShown("sql", () => ((status.textContent = ""), listTables()));
}
