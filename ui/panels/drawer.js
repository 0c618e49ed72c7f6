// The panel below the timeline: its tabs, and its height.
import { byId, followDrag } from "../dom.js";
import { announce, on, state } from "../state.js";
import { tabs } from "./parts.js";

/** @type {Record<string, string>} */
const TITLES = {
  selection: "Selection",
  profile: "Profile",
  report: "Report",
  sql: "SQL",
  stats: "Data quality",
};
const MIN_HEIGHT = 110;
const drawer = byId("drawer");
let lastOpen = "selection";

const bar = tabs(Object.values(TITLES), (chosen) =>
  setPanel(Object.keys(TITLES)[Object.values(TITLES).indexOf(chosen)]),
);

/** @param {string} panel A tab, or "closed". Without a timeline the drawer is all there is, and stays open. */
export function setPanel(panel) {
  const otherwise = document.body.classList.contains("timeless") ? "profile" : "closed";
  state.panel = Object.hasOwn(TITLES, panel) ? panel : otherwise;
  announce("panel");
}

export const toggleDrawer = () => setPanel(state.panel === "closed" ? lastOpen : "closed");

/** Has a tab filled when it is first shown, and again for each new snapshot. @param {string} panel @param {() => void} fillTab */
export function fillWhenShown(panel, fillTab) {
  /** @type {unknown} */
  let filledFor = null;
  on(["panel", "trace"], () => {
    if (state.panel !== panel || filledFor === state.trace) return;
    filledFor = state.trace;
    fillTab();
  });
}

function show() {
  const { panel, panelHeight } = state;
  if (panel === "closed" && drawer.contains(document.activeElement)) byId("scroller").focus();
  drawer.hidden = panel === "closed";
  drawer.style.height = panelHeight ? `${Math.max(panelHeight, MIN_HEIGHT)}px` : "";
  if (drawer.hidden) return;
  lastOpen = panel;
  bar.mark(TITLES[panel]);
  for (const name of Object.keys(TITLES)) byId(`${name}-panel`).hidden = name !== panel;
}

/** @param {number} height */
function resize(height) {
  state.panelHeight = Math.round(Math.max(height, MIN_HEIGHT));
  announce("panel");
}

export function startDrawer() {
  byId("drawer-tabs").append(bar.list);
  on(["panel"], show);
  byId("close-drawer").addEventListener("click", toggleDrawer);
  for (const panel of ["profile", "report"])
    byId(`open-${panel}`).addEventListener("click", () => setPanel(panel));
  byId("grip").addEventListener("pointerdown", (press) =>
    followDrag(press, (event) => resize(innerHeight - event.clientY)),
  );
  byId("grip").addEventListener("keydown", (event) => {
    const step = { ArrowUp: 30, ArrowDown: -30 }[event.key];
    if (step) resize(drawer.offsetHeight + step);
  });
}
