// Starts the page: loads the trace, and then sets each part going.
import { readAddress, startAddress } from "./address.js";
import { wasCancelled } from "./api.js";
import { startTheme, switchTheme } from "./colours.js";
import { byId, icon } from "./dom.js";
import { startFlows } from "./flows.js";
import { startKeys } from "./keys.js";
import { startLive } from "./live.js";
import { loadTrace } from "./loading.js";
import { pointToStacks, showLoss, showProblem } from "./notices.js";
import { setPanel, startDrawer } from "./panels/drawer.js";
import { startProfilePanel } from "./panels/profile.js";
import { startReport } from "./panels/report.js";
import { startSelectionPanel } from "./panels/selection.js";
import { startSql } from "./panels/sql.js";
import { startStats } from "./panels/stats.js";
import { startSearch } from "./search.js";
import { source } from "./sources/source.js";
import { on, state } from "./state.js";
import { startTimeline } from "./timeline/timeline.js";
import { registerKinds } from "./tracks/all.js";

const BUTTON_ICONS = /** @type {const} */ ({
  "previous-match": "up",
  "next-match": "down",
  theme: "theme",
  "open-help": "help",
  "fold-all": "fold",
  "close-drawer": "close",
});

/** @param {import("./sources/source.js").Source} answers */
export async function startPage(answers) {
  Object.assign(source, answers);
  registerKinds();
  startTheme();
  for (const [id, name] of Object.entries(BUTTON_ICONS)) byId(id).append(icon(name));
  byId("searching").prepend(icon("search"));
  byId("theme").addEventListener("click", switchTheme);
  const status = await loadTrace().finally(() => (byId("loading").hidden = true));

  // Samples without times have no timeline.
  document.body.classList.toggle("timeless", !state.groups.length && state.trace.samples > 0 && !status.live);
  byId("timeline").hidden = false;
  startDrawer(); // Before the timeline, which measures what the drawer leaves.
  startTimeline();
  startSelectionPanel();
  startProfilePanel();
  startReport();
  startSql();
  startStats();
  startSearch();
  startFlows();
  startKeys();
  on(["trace"], () => showLoss(() => setPanel("stats")));
  pointToStacks(() => setPanel("report"));
  startAddress();
  byId("scroller").focus(/** @type {FocusOptions} */ ({ focusVisible: false }));
  state.isFollowing = status.follow;
  await readAddress();
  startLive(status);
  document.body.removeAttribute("aria-busy");
}

// A request that fails and has no better place to say so ends in the banner.
addEventListener("unhandledrejection", (event) => {
  if (wasCancelled(event.reason)) event.preventDefault();
  showProblem(event.reason);
});
