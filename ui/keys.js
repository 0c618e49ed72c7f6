// The keyboard, and the help that lists it: one table makes both.
import { switchTheme } from "./colours.js";
import { byId, element, fill, icon, inputById } from "./dom.js";
import { toggleAllFlows } from "./flows.js";
import { takeSnapshot, toggleFollowing } from "./live.js";
import { setPanel, toggleDrawer } from "./panels/drawer.js";
import { openSql } from "./panels/sql.js";
import { toggleCriticalPath } from "./panels/why.js";
import { stepSearch } from "./search.js";
import {
  fitSelection,
  followFirstFlow,
  goBack,
  select,
  selectNeighbour,
  setSelection,
  toggleMark,
} from "./selection.js";
import { announce, state } from "./state.js";
import { isMotionKey, pressMotionKey, releaseMotionKeys } from "./timeline/motion.js";
import { firstSliceInView } from "./tracks/slice.js";

const help = /** @type {HTMLDialogElement} */ (byId("help"));

async function selectFirst() {
  const slice = firstSliceInView();
  if (slice !== undefined) await select("slice", slice);
}

function showAll() {
  state.view.showAll();
  announce("view");
}

/**
 * @type {Record<string, [keys: string, meaning: string, ...actions: (() => unknown)[]][]>} An action for
 * each key.
 */
const SECTIONS = {
  Move: [
    ["W S", "Zoom in and out, at the pointer"],
    ["A D", "Pan left and right"],
    ["F", "Fit the selection", fitSelection],
    ["0", "Show the whole trace", showAll],
    ["Ctrl+Wheel Pinch", "Zoom"],
    ["Shift+Drag", "Pan; so does a sideways swipe"],
    ["Double-click", "Zoom to a slice"],
  ],
  Select: [
    ["Click Drag", "Select a slice, or an area"],
    [".", "The first slice in view", selectFirst],
    ["← →", "Previous and next slice", () => selectNeighbour("previous"), () => selectNeighbour("next")],
    ["↑ ↓", "Parent and first child", () => selectNeighbour("parent"), () => selectNeighbour("child")],
    [
      "[ ]",
      "Follow a flow back and on",
      () => followFirstFlow("slice_in"),
      () => followFirstFlow("slice_out"),
    ],
    ["B", "Back to the selection before", goBack],
    ["M", "Mark or unmark the selection", toggleMark],
    ["Esc", "Clear the selection", () => setSelection(null)],
  ],
  Find: [
    ["/", "Search: a name, a thread, or key=value", () => inputById("search").select()],
    ["N Shift+N", "Next and previous match", () => stepSearch(1), () => stepSearch(-1)],
    ["\\", "Filter the tracks", () => inputById("filter").select()],
    [":", "Query with SQL; Ctrl+Enter runs it", openSql],
    ["C", "Critical path of the selected slice", toggleCriticalPath],
  ],
  Show: [
    ["P", "The profile of the whole trace", () => setPanel("profile")],
    ["I", "The report's findings", () => setPanel("report")],
    [">", "The flows in view", toggleAllFlows],
    ["Q", "The bottom panel", toggleDrawer],
    ["R", "A new snapshot, with --pid", () => takeSnapshot()],
    ["L", "Follow the newest events, or stop", toggleFollowing],
    ["T", "The light or the dark theme", switchTheme],
    ["?", "These keys", () => help.showModal()],
  ],
};

const ACTIONS = new Map(
  Object.values(SECTIONS)
    .flat()
    .flatMap(([keys, , ...actions]) => actions.map((action, i) => [keys.split(" ")[i], action])),
);

/** @type {Record<string, string>} */
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

/** @type {Record<string, string>} What keys other than letters type on a US keyboard, without Shift and with it. */
const US_KEYS = {
  Digit0: "0)",
  Period: ".>",
  Slash: "/?",
  Semicolon: ";:",
  BracketLeft: "[{",
  BracketRight: "]}",
  Backslash: "\\|",
};

/**
 * A key goes by what it types. If that is no letter or sign of ours, as in Russian, it goes by its place.
 * @param {KeyboardEvent} event
 */
function nameOf({ key, code, shiftKey }) {
  const typed = KEY_NAMES[key] ?? key.toUpperCase();
  if (ACTIONS.has(typed) || isMotionKey(typed)) return typed;
  const placed = /^Key(.)$/.exec(code)?.[1] ?? US_KEYS[code]?.[Number(shiftKey)] ?? "";
  return /^[!-~]$/.test(key) && !isMotionKey(placed) ? typed : placed;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping && event.key === "Escape") byId("scroller").focus();
  // Many layouts type brackets with AltGr, or on a Mac with Option.
  const typesSign = event.getModifierState("AltGraph") || (event.altKey && /^[[\]\\]$/.test(event.key));
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !typesSign;
  if (isTyping || isShortcut || help.open || event.defaultPrevented) return;
  const name = nameOf(event);
  if (isMotionKey(name)) return pressMotionKey(name, event.code);
  // Arrows keep their usual work, unless they have a slice to move from.
  const inDrawer = byId("drawer").contains(/** @type {Node} */ (event.target));
  if (event.key.startsWith("Arrow") && (inDrawer || state.selection?.table !== "slice")) return;
  const action = (event.shiftKey && ACTIONS.get(`Shift+${name}`)) || ACTIONS.get(name);
  if (!action) return;
  event.preventDefault();
  action();
}

function fillHelp() {
  const sections = Object.entries(SECTIONS).map(([title, entries]) => {
    const lines = entries.flatMap(([keys, meaning]) => [
      element("dt", {}, ...keys.split(" ").map((key) => element("kbd", {}, key))),
      element("dd", {}, meaning),
    ]);
    return element("section", {}, element("h3", {}, title), element("dl", {}, ...lines));
  });
  const close = element(
    "button",
    { class: "quiet", "aria-label": "Close", onclick: () => help.close() },
    icon("close"),
  );
  fill(
    help,
    element("header", {}, element("h2", {}, "Keys and gestures"), close),
    element("div", {}, ...sections),
  );
}

export function startKeys() {
  fillHelp();
  byId("open-help").addEventListener("click", () => help.showModal());
  addEventListener("keydown", onKey);
  addEventListener("keyup", (event) => releaseMotionKeys(event.code));
  addEventListener("blur", () => releaseMotionKeys());
}
