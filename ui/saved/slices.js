// Sums over a saved page's slices: by name, as api/names gives them, and among a slice's peers, as api/peers does.
import { overlapWith, saved } from "./data.js";

/** @typedef {import("../sources/source.js").Source} Source */

const MAX_NAMES = 2000;
const BARS = 40;
const LOGARITHMIC_FROM_RATIO = 20;

/**
 * Shows each slice of the tracks that overlaps the range, a parent before its children. A slice's self time is
 * its time less that of the slices that are shown with it as their parent.
 * @param {number[]} tracks @param {import("../state.js").Range | null} range
 * @param {(row: number, time: number, parent: number) => void} visit
 */
export function visitSlices(tracks, range, visit) {
  const [times, ends, parents] = ["ts", "end", "parent_id"].map((name) => saved.tables.slice.numbers(name));
  const overlap = overlapWith(range);
  for (const track of tracks) {
    const [first, end] = saved.series.get(`slice:${track}`) ?? [0, 0];
    for (let row = first; row < end; row++) {
      const time = overlap(times[row], ends[row]);
      if (time >= 0) visit(row, time, parents[row]);
    }
  }
}

/** @param {number[]} tracks */
export const countTotals = (tracks) =>
  tracks.filter((track) => !saved.threadTracks.has(track) && !saved.spanTracks.has(track)).length;

/** For each label, the first that has its category and name. */
export function firstLabels() {
  const [categories, names] = ["category", "name"].map((name) => saved.tables.label.numbers(name));
  const firsts = new Map();
  return names.map(
    (name, label) =>
      firsts.get(`${categories[label]} ${name}`) ??
      (firsts.set(`${categories[label]} ${name}`, label), label),
  );
}

/** @type {Source["names"]} */
export const names = async (tracks, range) => {
  const [labels, firsts] = [saved.tables.slice.numbers("label"), firstLabels()];
  /** @type {{label: number, times: number[], total: number, self: number, max: number, slowest: number}[]} */
  const byLabel = [];
  let [count, self] = [0, 0];
  visitSlices(
    tracks.filter((track) => !countTotals([track])).sort((a, b) => a - b),
    range,
    (row, time, parent) => {
      const label = firsts[labels[row]];
      const sum = (byLabel[label] ??= { label, times: [], total: 0, self: 0, max: -1, slowest: row });
      sum.times.push(time);
      sum.total += time;
      sum.self += time;
      if (time > sum.max) Object.assign(sum, { max: time, slowest: row });
      if (parent >= 0 && time) byLabel[firsts[labels[parent]]].self -= time;
      else self += time;
      count++;
    },
  );
  const sums = byLabel.filter(Boolean).sort((a, b) => b.self - a.self);
  const shown = sums.slice(0, MAX_NAMES).map(({ label, times, ...sum }) => {
    const sorted = Float64Array.from(times).sort();
    const [median, p99] = [50, 99].map((percent) => sorted[Math.ceil((percent * sorted.length) / 100) - 1]);
    const { name, category } = saved.tables.label.record(label);
    return { ...sum, name: name ?? "", category, count: times.length, median, p99 };
  });
  return { names: shown, nameCount: sums.length, count, self, totalsLeftOut: countTotals(tracks) };
};

/** @type {Source["peers"]} */
export const peers = async (slice) => {
  const [times, ends, labels] = ["ts", "end", "label"].map((name) => saved.tables.slice.numbers(name));
  const nameOf = saved.tables.label.numbers("name");
  const lengthOf = (/** @type {number} */ row) => ends[row] - times[row];
  const rows = [...labels.keys()].filter((row) => Object.is(nameOf[labels[row]], nameOf[labels[slice]]));
  /** @param {number[]} some */
  function tally(some) {
    const slowest = some.reduce((best, row) => (lengthOf(row) > lengthOf(best) ? row : best), some[0]);
    const min = some.reduce((least, row) => Math.min(least, lengthOf(row)), Infinity);
    return { count: some.length, min, max: lengthOf(slowest), slowest };
  }
  const [all, lasting] = [tally(rows), tally(rows.filter(lengthOf))];
  const logarithmic = Math.floor(lasting.max / LOGARITHMIC_FROM_RATIO) > lasting.min;
  const scaled = logarithmic ? Math.log1p : Number;
  const begin = scaled(logarithmic ? lasting.min : all.min);
  const barsPerUnit = all.max > all.min ? BARS / (scaled(all.max) - begin) : 0;
  const barOf = (/** @type {number} */ row) =>
    Math.floor(Math.max(0, Math.min((scaled(lengthOf(row)) - begin) * barsPerUnit, BARS - 1)));
  const bars = Array.from({ length: BARS }, () => /** @type {number[]} */ ([]));
  for (const row of rows) bars[barOf(row)].push(row);
  const [shorter, longer] = [-1, 1].map(
    (sign) => rows.filter((row) => Math.sign(lengthOf(row) - lengthOf(slice)) === sign).length,
  );
  return { ...all, shorter, longer, logarithmic, bar: barOf(slice), bars: bars.map(tally) };
};
