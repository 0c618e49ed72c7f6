// Where a slice stands among those of its name: a histogram whose bars each lead to their slowest slice.
import { element, link, muted } from "../dom.js";
import { formatCount, formatDuration, formatNumber } from "../format.js";
import { jumpTo } from "../selection.js";
import { source } from "../sources/source.js";
import { inTwoSteps, section } from "./parts.js";

/**
 * @typedef {{count: number, min: number, max: number, slowest: number}} Tally
 * @typedef {Tally & {shorter: number, longer: number, logarithmic: boolean, bar: number, bars: Tally[], partial?: boolean}} Peers
 */

/** Heights go by the square root, so that a lone outlier shows beside a crowd. @param {Peers} peers */
function histogram({ bars, bar: own }) {
  const tallest = Math.max(...bars.map((bar) => bar.count));
  return element(
    "div",
    { class: "histogram" },
    ...bars.map(({ count, min, max, slowest }, index) => {
      if (!count) return element("span");
      const title = `${formatCount(count, "slice")}, ${formatDuration(min)} to ${formatDuration(max)}`;
      const column = element("span", { style: { height: `${100 * Math.sqrt(count / tallest)}%` } });
      const onclick = () => jumpTo("slice", slowest);
      return element(
        "button",
        { class: index === own ? "own" : undefined, title, "aria-label": title, tabindex: -1, onclick },
        column,
      );
    }),
  );
}

/** @param {Peers} peers */
function describe(peers) {
  const { count, min, max, shorter, longer } = peers;
  const title = `Among ${formatNumber(count)} of this name`;
  if (count === 1) return section("Others of this name", muted("There are none."));
  if (min === max)
    return section(title, muted(max ? `All last ${formatDuration(max)}.` : "All are instants."));
  const labels = [formatDuration(min), peers.logarithmic ? "log scale" : "", formatDuration(max)];
  const standing = longer
    ? `Slower than ${Math.floor((100 * shorter) / (count - 1))}% of the others. `
    : "None is slower.";
  return section(
    title,
    histogram(peers),
    element("div", { class: "axis" }, ...labels.map((label) => element("span", {}, label))),
    element("p", {}, standing, longer > 0 && link("Go to the slowest", () => jumpTo("slice", peers.slowest))),
  );
}

/** @param {import("../state.js").Picked} slice @param {AbortSignal} signal */
export const describePeers = (slice, signal) =>
  inTwoSteps((limit) => source.peers(slice.id, { limit, signal }), describe, "Comparing…");
