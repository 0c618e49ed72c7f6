// The search box. Threads of that name come first, and then the slices in time order. A step starts from the
// selection, or else from the view's edge.
import { Latest } from "./api.js";
import { byId, inputById } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { allRows } from "./layout.js";
import { jumpTo } from "./selection.js";
import { FIRST_ANSWER_ROWS, source } from "./sources/source.js";
import { announce, on, state } from "./state.js";

const TYPING_PAUSE_MS = 150;
const searching = new Latest();
let timer = 0;

/** Those with the text in their name, or as their id. */
function matchingThreads() {
  const text = state.search.toLowerCase();
  return allRows().flatMap(({ utid }) => {
    const { name, tid } = state.trace.threads[utid ?? -1] ?? {};
    return utid !== undefined && (name?.toLowerCase().includes(text) || tid === text) ? [utid] : [];
  });
}

/** @param {string} text */
function report(text) {
  byId("matches").textContent = text;
}

/** Fades the rest only if some slice matches. @param {number} slices */
function highlight(slices) {
  state.highlight = slices ? state.search : "";
  announce("paint");
}

/**
 * Asks for the nearest match. In a large trace, `meanwhile` gets an answer about the nearest slices alone.
 * @param {1 | -1} direction @param {{ts: bigint, id: number}} cursor
 * @param {(found: {count: number, slice?: number}) => unknown} meanwhile
 */
async function ask(direction, cursor, meanwhile) {
  const signal = searching.restart();
  const first = await source.search(state.search, direction, cursor, { limit: FIRST_ANSWER_ROWS, signal });
  if (!first.partial) return first;
  report(first.count ? `${formatNumber(first.count)} so far…` : "Searching…");
  highlight(first.count);
  await meanwhile(first);
  return source.search(state.search, direction, cursor, { signal });
}

async function count() {
  if (!state.search) {
    searching.restart();
    report("");
    return highlight(0);
  }
  const threads = matchingThreads().length;
  const { count: slices } = await ask(1, { ts: state.view.begin, id: -1 }, () => {});
  const parts = [threads && formatCount(threads, "thread"), slices && formatCount(slices, "slice")];
  report(threads ? parts.filter(Boolean).join(", ") : slices ? `${formatNumber(slices)} found` : "No match");
  highlight(slices);
}

/** @param {number[]} threads @param {number} index */
async function showThread(threads, index) {
  searching.restart();
  await jumpTo("thread", threads[index]);
  report(`Thread ${index + 1} of ${threads.length}`);
}

/** @param {1 | -1} direction */
export async function stepSearch(direction) {
  clearTimeout(timer);
  if (!state.search) return;
  const { selection, view } = state;
  const threads = matchingThreads();
  const current = selection?.table === "thread" ? threads.indexOf(selection.id) : -1;
  const isStepping = current >= 0 || / of |…/.test(byId("matches").textContent ?? "");
  const next = current >= 0 ? current + direction : !isStepping && direction > 0 ? 0 : -1;
  if (next >= 0 && next < threads.length) return showThread(threads, next);

  const [from, to] = current >= 0 ? [view.start, view.end + 1n] : [view.begin, view.finish];
  const edge = { ts: direction > 0 ? from : to, id: -1 };
  const cursor = selection?.table === "slice" ? { ts: selection.begin, id: selection.id } : edge;
  let shown = -1;
  const show = async (/** @type {{slice?: number}} */ { slice }) =>
    slice === undefined || slice === shown || jumpTo("slice", (shown = slice));
  const found = await ask(direction, cursor, show);
  const { count: total, rank = 0 } = found;
  const wrapped = !total || (selection?.table === "slice" && rank === (direction > 0 ? 1 : total));
  if (threads.length && wrapped && shown < 0)
    return showThread(threads, direction > 0 ? 0 : threads.length - 1);
  await show(found);
  report(total ? `${formatNumber(rank)} of ${formatNumber(total)}` : "No match");
  highlight(total);
}

export function startSearch() {
  const input = inputById("search");
  input.addEventListener("input", () => {
    state.search = input.value.trim();
    searching.restart();
    report("");
    announce("address");
    clearTimeout(timer);
    timer = setTimeout(count, TYPING_PAUSE_MS);
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") void stepSearch(event.shiftKey ? -1 : 1);
  });
  byId("next-match").addEventListener("click", () => stepSearch(1));
  byId("previous-match").addEventListener("click", () => stepSearch(-1));
  on(["trace"], () => {
    if (input.value.trim() !== state.search) input.value = state.search;
    void count();
  });
}
