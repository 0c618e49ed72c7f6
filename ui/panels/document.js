// Shows a document of src/render/document.h: what a command would print, with links to the timeline.
import { element, link } from "../dom.js";
import { allRows, rowOfThread } from "../layout.js";
import { jumpTo, jumpToArea } from "../selection.js";
import { selectables } from "../tracks/registry.js";

/**
 * @typedef {{row?: number, table?: string, id?: number, ts?: string, dur?: string}} Link To a record or a time.
 * @typedef {{heading?: string, line?: string, item?: string, table?: string[][], alignments?: string, links?: Link[]}} Block
 */

/** What following these links does, if anything. A time and a thread together mean that part of its row. @param {Link[]} links */
function actionOf(links) {
  const record = links.find(({ table }) => table && selectables.has(table));
  const time = links.find(({ ts }) => ts);
  const { table = "", id = 0 } = record ?? {};
  if (!time || (record && table !== "thread")) return record && (() => jumpTo(table, id));
  const begin = BigInt(time.ts ?? 0);
  return () => {
    const row = record && rowOfThread(id);
    jumpToArea({ begin, end: begin + BigInt(time.dur ?? 0) }, row ? [row] : allRows());
  };
}

/** @param {Block} block */
function renderTable({ table: [titles, ...rows] = [], alignments = "", links = [] }) {
  const classOf = (/** @type {number} */ column) => ({
    class: alignments[column] === "r" ? "number" : undefined,
  });
  const body = rows.map((cells, index) => {
    const action = actionOf(links.filter(({ row }) => row === index));
    const linked = action ? alignments.indexOf("l") : -1;
    const made = cells.map((text, column) =>
      element("td", classOf(column), column === linked ? link(text, () => {}) : text),
    );
    return element("tr", { onclick: action, class: action && "leads" }, ...made);
  });
  const head = element("tr", {}, ...titles.map((text, column) => element("th", classOf(column), text)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
}

/** @param {Block} block */
function renderBlock(block) {
  if (block.table) return renderTable(block);
  const text = block.heading ?? block.line ?? block.item ?? "";
  const action = actionOf(block.links ?? []);
  return element(
    block.heading ? "h4" : "p",
    { class: block.item && "item" },
    action ? link(text, action) : text,
  );
}

/** @param {Block[]} blocks */
export const renderDocument = (blocks) => element("div", { class: "document" }, ...blocks.map(renderBlock));
