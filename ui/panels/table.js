// A table that sorts by any column, and shows its rows a page at a time.
import { element, fill } from "../dom.js";
import { formatDuration } from "../format.js";
import { swatch } from "./parts.js";

const PAGE_ROWS = 200;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("../api.js").Cell} value What it sorts by.
 * @property {(value: any, row: Row) => import("../dom.js").Child[] | string} [show]
 * @property {boolean} [isNumber]
 */

/** @typedef {import("../api.js").SqlRecord} SqlRecord */

/** @param {string} title @param {string} field @param {(value: any) => string} show @returns {Column<SqlRecord>} */
export const numberColumn = (title, field, show = formatDuration) => ({
  title,
  value: (row) => row[field],
  show: (value) => (value === null ? "" : show(value)),
  isNumber: true,
});

/**
 * @param {string} title @param {(row: SqlRecord) => string} value
 * @param {(row: SqlRecord) => number} [hue] For a swatch before the text.
 * @returns {Column<SqlRecord>}
 */
export const textColumn = (title, value, hue) => ({
  title,
  value,
  show: (text, row) => [hue && swatch(hue(row)), text],
});

/**
 * As SQL orders them: NULL, numbers, text.
 * @param {import("../api.js").Cell} a
 * @param {import("../api.js").Cell} b
 */
function compare(a, b) {
  const [rankA, rankB] = [a, b].map((cell) => (cell === null ? 0 : typeof cell === "string" ? 2 : 1));
  return rankA - rankB || (a === null || b === null ? 0 : Number(a > b) - Number(a < b));
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {{sortedBy?: string, open?: (row: Row) => unknown, hint?: string}} [options] `sortedBy` names the column
 *   by which the rows already fall; `open` is called for a click or Enter on a row.
 */
export function sortableTable(columns, rows, { sortedBy, open, hint } = {}) {
  const body = element("tbody");
  const more = element("button", { onclick: addPage }, "Show more");
  const headers = columns.map((column) => {
    const button = element("button", { class: "link", onclick: () => sortBy(column) }, column.title);
    const order = column.title === sortedBy ? "descending" : undefined;
    return element("th", { class: column.isNumber ? "number" : undefined, "aria-sort": order }, button);
  });
  let sorted = rows;

  /** @param {Row} row */
  function makeRow(row) {
    const cells = columns.map(({ value, show = String, isNumber }) => {
      const cell = element(
        "td",
        { class: isNumber ? "number" : undefined },
        ...[show(value(row), row)].flat(),
      );
      if (!isNumber && (cell.textContent?.length ?? 0) > 60) cell.title = cell.textContent ?? "";
      return cell;
    });
    const onkeydown = (/** @type {KeyboardEvent} */ event) =>
      event.key === "Enter" && event.target === event.currentTarget && open?.(row);
    return element(
      "tr",
      open ? { tabindex: 0, title: hint, onclick: () => open(row), onkeydown } : {},
      ...cells,
    );
  }

  function addPage() {
    body.append(...sorted.slice(body.rows.length, body.rows.length + PAGE_ROWS).map(makeRow));
    more.hidden = body.rows.length === rows.length;
  }

  /** @param {Column<Row>} column */
  function sortBy(column) {
    const header = headers[columns.indexOf(column)];
    const before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : column.isNumber;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sorted = rows.toSorted((a, b) => compare(column.value(a), column.value(b)) * (descending ? -1 : 1));
    fill(body);
    addPage();
  }

  addPage();
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headers)), body);
  return element("div", {}, table, element("p", {}, more));
}
