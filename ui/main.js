// Starts the page: loads the trace, and then sets each part going.
import { readAddress, startAddress } from "./address.js";
import { wasCancelled } from "./api.js";
import { startTheme, switchTheme } from "./colours.js";
import { byId, icon } from "./dom.js";
import { startFlows } from "./flows.js";
import { startKeys } from "./keys.js";
import { loadTrace, takeSnapshot } from "./loading.js";
import { showLoss, showProblem } from "./notices.js";
import { openDrawer, startDrawer } from "./panels/drawer.js";
import { startSelectionPanel } from "./panels/selection.js";
import { startSql } from "./panels/sql.js";
import { startStats } from "./panels/stats.js";
import { startSearch } from "./search.js";
import { on } from "./state.js";
import { startTimeline } from "./timeline/timeline.js";

const BUTTON_ICONS = /** @type {const} */ ({
  "previous-match": "up",
  "next-match": "down",
  theme: "theme",
  "open-help": "help",
  "fold-all": "fold",
  "close-drawer": "close",
});

async function start() {
  startTheme();
  for (const [id, name] of Object.entries(BUTTON_ICONS)) byId(id).append(icon(name));
  byId("searching").prepend(icon("search"));
  byId("theme").addEventListener("click", switchTheme);
  byId("snapshot").addEventListener("click", takeSnapshot);
  await loadTrace().finally(() => (byId("loading").hidden = true));

  byId("timeline").hidden = false;
  startTimeline();
  startDrawer();
  startSelectionPanel();
  startSql();
  startStats();
  startSearch();
  startFlows();
  startKeys();
  on(["trace"], () => showLoss(() => openDrawer("stats")));
  startAddress();
  byId("scroller").focus(/** @type {FocusOptions} */ ({ focusVisible: false }));
  await readAddress();
}

// A request that fails and has no better place to say so ends in the banner.
addEventListener("unhandledrejection", (event) => {
  if (wasCancelled(event.reason)) event.preventDefault();
  showProblem(event.reason);
});

void start();
