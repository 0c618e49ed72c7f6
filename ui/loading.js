// Getting a trace on show: waiting while the server reads it, and then adopting it.
import { byId } from "./dom.js";
import { formatCompact, formatCount, formatDuration, formatShare } from "./format.js";
import { arrangeRows } from "./rows.js";
import { source } from "./sources/source.js";
import { state } from "./state.js";
import { fetchTrace } from "./trace.js";

/** @typedef {import("./sources/source.js").Status} Status */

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

/** @param {import("./trace.js").Trace} trace */
function factsOf({ start, end, slices, samples, threads }) {
  const threadCount = threads.length - 1; // Without the idle thread.
  return [
    (end > start || !samples) && formatDuration(end - start),
    (slices || !samples) && formatCount(slices, "slice"),
    samples && formatCount(samples, "sample"),
    threadCount > 0 && formatCount(threadCount, "thread"),
  ];
}

/** The caller sets the view and announces the trace. @param {Status} status */
export async function adoptTrace(status) {
  const trace = await fetchTrace(status.generation);
  state.trace = trace;
  state.groups = arrangeRows(trace, state.groups);
  state.view.setBounds(trace.start, trace.end);
  byId("facts").textContent = factsOf(trace).filter(Boolean).join(" · ");
  byId("title").textContent = status.title;
  document.title = `${status.title} · Weft`;
}

export async function loadTrace() {
  for (;;) {
    const status = await source.status();
    if (status.generation) return adoptTrace(status).then(() => status);
    showProgress(status);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
