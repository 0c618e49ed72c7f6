// The SQL panel. A row that names a slice or a time leads to it.
import { Latest, query, request, runSql, wasCancelled } from "../api.js";
import { byId, element, fill, muted } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { TABLES, jumpTo, revealRange, setSelection } from "../selection.js";
import { announce, on, state } from "../state.js";
import { openDrawer } from "./drawer.js";
import { failure } from "./parts.js";
import { sortableTable } from "./table.js";

/** @typedef {import("../api.js").Cell} Cell */

const EXAMPLE = "select id, name, ts, dur, self_dur\nfrom slice\norder by self_dur desc\nlimit 100";

const running = new Latest();
const editor = element("textarea", { "aria-label": "SQL", spellcheck: false });
const runButton = element("button", { class: "primary", title: "Ctrl+Enter", onclick: run }, "Run");
const stopButton = element("button", { hidden: "", onclick: stop }, "Stop");
const status = element("span", { class: "muted clipped", role: "status" });
const result = element("div", { id: "sql-result" });

/**
 * Which table's row a result row is, if any. An `id` alone is taken for a slice's, unless the query names another
 * of the timeline's tables; a `ts` beside it has to agree.
 * @param {string} sql @param {Record<string, Cell>} row
 */
async function findTable(sql, { id, ts }) {
  if (typeof id !== "bigint") return undefined;
  const tables = /** @type {(keyof typeof TABLES)[]} */ (Object.keys(TABLES));
  for (const table of tables.filter((name) => sql.toLowerCase().includes(name)).reverse()) {
    const sameTime = typeof ts === "bigint" ? ` and ts = ${ts}` : "";
    if ((await query(`select id from ${table} where id = ${id}${sameTime}`)).length) return table;
  }
  return undefined;
}

/** @param {string} sql @param {Record<string, Cell>} row */
async function jump(sql, row) {
  const { id, ts, dur } = row;
  const slice = row.slice_id ?? row.slice_out ?? row.slice_in;
  if (typeof slice === "bigint") return jumpTo("slice", slice);
  const table = await findTable(sql, row);
  if (table) return jumpTo(table, /** @type {bigint} */ (id));
  if (typeof ts !== "bigint") return;
  const range = { begin: ts, end: typeof dur === "bigint" && dur > 0n ? ts + dur : ts };
  setSelection({ ...range, table: null, rows: state.groups.flatMap((group) => group.children ?? []) });
  revealRange(range);
}

/** @param {string} sql @param {import("../api.js").SqlResult} found */
function resultTable(sql, { columns, rows }) {
  const leadsSomewhere = columns.some((name) =>
    ["id", "ts", "slice_id", "slice_out", "slice_in"].includes(name),
  );
  const open = (/** @type {Cell[]} */ row) =>
    jump(sql, Object.fromEntries(columns.map((name, index) => [name, row[index]])));
  const described = columns.map((title, index) => ({
    title,
    value: (/** @type {Cell[]} */ row) => row[index],
    show: (/** @type {Cell} */ cell) => (cell === null ? [muted("NULL")] : String(cell)),
    isNumber: rows.some((row) => row[index] !== null) && rows.every((row) => typeof row[index] !== "string"),
  }));
  return sortableTable(described, rows, leadsSomewhere ? { open, hint: "Show on the timeline" } : {});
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
    fill(result, failure(error));
  }
  stopButton.hidden = true;
}

function stop() {
  running.restart();
  status.textContent = "Stopped";
  stopButton.hidden = true;
}

function run() {
  const sql = (state.sql = editor.value);
  announce("address");
  return perform(async (signal) => {
    const began = performance.now();
    const found = await runSql(sql, signal);
    const elapsed = formatDuration((performance.now() - began) * 1e6);
    fill(result, resultTable(sql, found));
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

export function openSql() {
  openDrawer("sql");
  editor.focus();
}

export function startSql() {
  const save = element("button", { title: "Every row, up to 512 MB", onclick: download }, "Download CSV");
  const actions = element("div", { class: "actions" }, runButton, stopButton, save, status);
  fill(byId("sql-panel"), element("div", {}, editor, actions), result);
  byId("open-sql").addEventListener("click", openSql);
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void run();
  });
  // A query from the address is not run until the user asks: links come from others.
  on(["trace"], () => {
    editor.value = state.sql || editor.value || EXAMPLE;
    fill(
      result,
      element(
        "p",
        { class: "muted" },
        "Ctrl+Enter runs the query. A row with an id or a ts leads to the timeline.",
      ),
    );
  });
}
