// The panel below the timeline: its tabs, and its height.
import { byId, followDrag } from "../dom.js";
import { tabs } from "./parts.js";

const TITLES = { selection: "Selection", sql: "SQL", stats: "Data quality" };
const MIN_HEIGHT = 110;
const drawer = byId("drawer");

const bar = tabs(Object.values(TITLES), (chosen) => {
  for (const [panel, title] of Object.entries(TITLES)) byId(`${panel}-panel`).hidden = title !== chosen;
});

/** @param {keyof typeof TITLES} panel */
export function openDrawer(panel) {
  drawer.hidden = false;
  bar.show(TITLES[panel]);
}

export function toggleDrawer() {
  if (drawer.contains(document.activeElement)) byId("scroller").focus();
  drawer.hidden = !drawer.hidden;
}

/** @param {number} height */
function resize(height) {
  drawer.style.height = `${Math.max(height, MIN_HEIGHT)}px`;
}

export function startDrawer() {
  byId("drawer-tabs").append(bar.list);
  bar.show(TITLES.selection);
  byId("close-drawer").addEventListener("click", toggleDrawer);
  byId("grip").addEventListener("pointerdown", (press) =>
    followDrag(press, (event) => resize(innerHeight - event.clientY)),
  );
  byId("grip").addEventListener("keydown", (event) => {
    const step = { ArrowUp: 30, ArrowDown: -30 }[event.key];
    if (step) resize(drawer.offsetHeight + step);
  });
}
