// A running program: new snapshots on request, or with --follow about once a second.
import { Unreachable, requestJson } from "./api.js";
import { byId } from "./dom.js";
import { allRows, rowOfSeries } from "./layout.js";
import { adoptTrace } from "./loading.js";
import { clearProblem, showProblem } from "./notices.js";
import { setPanel } from "./panels/drawer.js";
import { pickAt, setSelection } from "./selection.js";
import { announce, on, state } from "./state.js";

const PERIOD_MS = 1000;
const MIN_REST_MS = 200; // A snapshot that takes the whole period still leaves the machine some air.
const FOLLOWED_SPAN_NS = 5e9;

const snapshotButton = /** @type {HTMLButtonElement} */ (byId("snapshot"));
const followButton = byId("follow");
let isWanted = false;

const showsEnd = () => state.view.toX(state.view.end) <= state.view.width + 1;

/** The user looks elsewhere: at an earlier time, a selection, a panel or another tab. */
const looksAway = () =>
  document.hidden ||
  !showsEnd() ||
  Boolean(state.selection ?? state.dragged) ||
  !["closed", "selection"].includes(state.panel);

/** @param {number} spanNs */
function showNewest(spanNs) {
  state.view.show(state.view.end - BigInt(Math.round(spanNs)), state.view.end);
  announce("view");
}

/**
 * The same selection in the new snapshot, if that still has it.
 * @param {import("./state.js").Selection} old @param {string | undefined} rowKey
 */
async function findAgain(old, rowKey) {
  if (old?.table === null) {
    const keys = new Set(old.rows.map((row) => row.key));
    return { ...old, rows: allRows().filter((row) => keys.has(row.key)) };
  }
  const row = allRows().find(({ key }) => key === rowKey);
  return old && row && old.depth >= 0 ? pickAt(old.table, row, old.record.ts ?? old.begin, old.depth) : null;
}

/**
 * Folds, pins, marks and the selection stay. So does the view, unless it follows, showed everything, or has been
 * left behind by the ring.
 * @param {import("./sources/source.js").Status} status
 */
async function adoptSnapshot(status) {
  const { view, selection, isFollowing } = state;
  const { begin, finish, spanNs, showsAll } = view;
  const rowKey = selection?.table ? rowOfSeries(selection.series)?.key : undefined;
  await adoptTrace(status);
  Object.assign(state, { selection: null, trail: [], flows: [] }); // Their ids are those of the old snapshot.
  if (isFollowing) showNewest(showsAll ? Math.max(spanNs, FOLLOWED_SPAN_NS) : spanNs);
  else if (showsAll || finish < view.start) view.showAll();
  else view.show(begin, finish);
  clearProblem();
  announce("trace");
  announce("view");
  if (selection) setSelection(await findAgain(selection, rowKey));
}

/** @param {() => boolean} [isStillWanted] If it is not, the server goes on answering about the old one. */
export async function takeSnapshot(isStillWanted = () => true) {
  if (snapshotButton.hidden || snapshotButton.ariaDisabled === "true") return;
  snapshotButton.ariaDisabled = "true";
  try {
    const status = await requestJson("snapshot", { body: "" });
    if (isStillWanted()) await adoptSnapshot(status);
  } finally {
    snapshotButton.ariaDisabled = "false";
  }
}

function showFollowing() {
  state.isFollowing = isWanted && !looksAway();
  followButton.textContent = state.isFollowing ? "Following" : isWanted ? "Paused" : "Follow";
  followButton.setAttribute("aria-pressed", String(state.isFollowing));
}

export function toggleFollowing() {
  if (followButton.hidden) return;
  isWanted = !state.isFollowing;
  if (isWanted) {
    setSelection(null);
    setPanel("closed");
    showNewest(Math.min(state.view.spanNs, FOLLOWED_SPAN_NS));
  }
  showFollowing();
}

async function follow() {
  const began = performance.now();
  showFollowing();
  try {
    if (state.isFollowing) await takeSnapshot(() => isWanted && !looksAway());
  } catch (error) {
    isWanted &&= error instanceof Unreachable; // Otherwise the program has ended.
    showFollowing();
    showProblem(error);
  }
  setTimeout(follow, Math.max(MIN_REST_MS, PERIOD_MS - (performance.now() - began)));
}

/** @param {import("./sources/source.js").Status} status */
export function startLive({ live, follow: follows }) {
  if (!live) return;
  snapshotButton.hidden = followButton.hidden = false;
  snapshotButton.addEventListener("click", () => takeSnapshot());
  followButton.addEventListener("click", toggleFollowing);
  on(["view", "selection", "panel"], showFollowing);
  isWanted = follows;
  if (follows && !looksAway()) showNewest(Math.min(state.view.spanNs, FOLLOWED_SPAN_NS));
  showFollowing();
  setTimeout(follow, PERIOD_MS);
}
