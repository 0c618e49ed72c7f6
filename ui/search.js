// The search box. Matches are in time order; a step starts from the selection, or else from the view's edge.
import { Latest, requestJson } from "./api.js";
import { byId, inputById } from "./dom.js";
import { formatNumber } from "./format.js";
import { jumpTo } from "./selection.js";
import { announce, on, state } from "./state.js";

const TYPING_PAUSE_MS = 150;
const searching = new Latest();
let timer = 0;

/**
 * @param {1 | -1} direction
 * @returns {Promise<{count: number, byName: boolean, slice?: number, rank?: number}>}
 */
function ask(direction) {
  const { selection, view } = state;
  const edge = { ts: direction > 0 ? view.begin : view.finish, id: -1 };
  const cursor = selection?.table === "slice" ? { ts: selection.begin, id: selection.id } : edge;
  return requestJson("search", {
    parameters: { text: state.search, direction, ...cursor },
    signal: searching.restart(),
  });
}

/** @param {string} text */
function highlight(text) {
  state.highlight = text;
  announce("paint");
}

async function count() {
  if (!state.search) {
    searching.restart();
    byId("matches").textContent = "";
    return highlight("");
  }
  const found = await ask(1);
  byId("matches").textContent = found.count ? `${formatNumber(found.count)} found` : "No match";
  highlight(found.byName ? state.search.toLowerCase() : "");
}

/** @param {1 | -1} direction */
export async function stepSearch(direction) {
  clearTimeout(timer);
  if (!state.search) return;
  const { count: total, byName, slice, rank = 0 } = await ask(direction);
  if (slice !== undefined) await jumpTo("slice", slice);
  byId("matches").textContent = total ? `${formatNumber(rank)} of ${formatNumber(total)}` : "No match";
  highlight(byName ? state.search.toLowerCase() : "");
}

export function startSearch() {
  const input = inputById("search");
  input.addEventListener("input", () => {
    state.search = input.value.trim();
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
    input.value = state.search;
    void count();
  });
}
