// The functions that a thread's samples show most in a stretch of time, for the details of a slice or a thread.
import { muted } from "../dom.js";
import { formatShare, formatWeight } from "../format.js";
import { source } from "../sources/source.js";
import { state } from "../state.js";
import { kinds } from "../tracks/registry.js";
import { facts, inTwoSteps, section } from "./parts.js";

const SHOWN = 5;

/**
 * A section for each kind of sample that is a time.
 * @param {number | undefined} utid @param {import("../state.js").Range} range @param {AbortSignal} signal
 */
export function describeHottest(utid, range, signal) {
  const own = state.trace.sampleSeries.flatMap((series, id) =>
    utid !== undefined && series.utid === utid ? [id] : [],
  );
  const measures = kinds.find(({ name }) => name === "sample")?.measures?.(own) ?? [];
  const ask = { view: "functions", focus: null, search: "" };
  return measures
    .filter(({ unit }) => unit === "nanoseconds")
    .map(({ title, unit, of, ids }) =>
      inTwoSteps(
        (limit) => source.profile({ of, ids, range }, ask, { limit, signal }),
        ({ total, sums = [] }) => {
          const top = sums.slice(0, SHOWN).filter(({ self }) => self > 0);
          const list = facts(
            top.map(({ name, self }) => [
              name,
              formatWeight(self, unit),
              muted(` · ${formatShare(self, total)}`),
            ]),
          );
          return total > 0 && section(`${title}: ${formatWeight(total, unit)} sampled`, list);
        },
        "",
      ),
    );
}
