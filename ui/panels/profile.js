// The drawer's tab for the profile of the whole trace, samples without times included.
import { Latest } from "../api.js";
import { byId, element, fill, note } from "../dom.js";
import { state } from "../state.js";
import { kinds } from "../tracks/registry.js";
import { fillWhenShown } from "./drawer.js";
import { heading, tabs } from "./parts.js";
import { profileTabs } from "./profile_views.js";

const asking = new Latest();

/** @param {string} kind */
function allSeries(kind) {
  const { series, sampleSeries } = state.trace;
  return kind === "sample" ? [...sampleSeries.keys()] : (series[kind] ?? []).map(([id]) => id);
}

function describe() {
  const measures = kinds
    .toReversed()
    .flatMap(({ name, measures }) => (allSeries(name).length && measures?.(allSeries(name))) || []);
  const views = profileTabs(measures, null, asking.restart(), (title) => show(title));
  const content = element("div", {}, note("This trace has neither slices nor samples."));
  const { list, show } = tabs(Object.keys(views), (chosen) => fill(content, views[chosen]()));
  if (measures.length) show(Object.keys(views)[0]);
  fill(byId("profile-panel"), heading(null, "The whole trace", "", list), content);
}

export const startProfilePanel = () => fillWhenShown("profile", describe);
