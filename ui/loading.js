// Getting a trace on show: waiting while the server reads it, and new snapshots of a running program.
import { requestJson, setGeneration } from "./api.js";
import { byId } from "./dom.js";
import { formatCompact, formatCount, formatDuration, formatShare } from "./format.js";
import { clearProblem } from "./notices.js";
import { arrangeRows } from "./rows.js";
import { setSelection } from "./selection.js";
import { announce, state } from "./state.js";
import { fetchTrace } from "./trace.js";

/**
 * @typedef {{title: string, generation: number, doneBytes: number, totalBytes: number, live: boolean}}
 * Status
 */

const POLL_MS = 100;

/** @param {Status} status */
function showProgress({ title, doneBytes, totalBytes }) {
  const bar = /** @type {HTMLProgressElement} */ (byId("loading-bar"));
  const isKnown = doneBytes < totalBytes;
  const amount = isKnown ? formatShare(doneBytes, totalBytes) : `${formatCompact(doneBytes)}B`;
  byId("loading-text").textContent =
    totalBytes && !isKnown ? `Indexing ${title}` : `Reading ${title}: ${amount}`;
  if (isKnown) bar.value = doneBytes / totalBytes;
  else bar.removeAttribute("value");
}

/** @param {Status} status */
async function adopt(status) {
  setGeneration(status.generation);
  const trace = await fetchTrace();
  state.trace = trace;
  state.groups = arrangeRows(trace);
  state.view.setBounds(trace.start, trace.end);
  const threads = trace.threads.length - 1; // Without the idle thread.
  const facts = [formatDuration(trace.end - trace.start), formatCount(trace.slices, "slice")];
  byId("facts").textContent = (threads > 0 ? [...facts, formatCount(threads, "thread")] : facts).join(" · ");
  byId("title").textContent = status.title;
  byId("snapshot").hidden = !status.live;
  document.title = `${status.title} · Weft`;
}

export async function loadTrace() {
  for (;;) {
    const status = /** @type {Status} */ (await requestJson("status"));
    if (status.generation) return adopt(status);
    showProgress(status);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/**
 * Folds, pins and marks stay. So does the view, unless it showed everything or the ring has left it behind.
 */
export async function takeSnapshot() {
  const button = /** @type {HTMLButtonElement} */ (byId("snapshot"));
  if (button.hidden || button.disabled) return;
  const { view } = state;
  const [begin, end, showedAll] = [view.begin, view.finish, view.spanNs >= view.maxSpanNs * 0.9999];
  button.disabled = true;
  try {
    await adopt(await requestJson("snapshot", { body: "" }));
  } finally {
    button.disabled = false;
  }
  if (showedAll || end < view.start) view.showAll();
  else view.show(begin, end);
  clearProblem();
  setSelection(null);
  announce("trace");
  announce("view");
}
