// Times and numbers as people read them.

/** @type {[string, number][]} Each unit, with its power of ten in nanoseconds. */
const UNITS = [
  ["s", 9],
  ["ms", 6],
  ["µs", 3],
  ["ns", 0],
];

/** @type {[string, number][]} With their lengths in nanoseconds. */
const LONG_UNITS = [
  ["days", 86400e9],
  ["h", 3600e9],
  ["min", 60e9],
];

/** @param {number} ns */
const unitFor = (ns) => UNITS.find(([, power]) => Math.abs(ns) >= 10 ** power) ?? UNITS[3];

/** To three digits, as in "1.25 ms". @param {number | bigint} duration */
export function formatDuration(duration) {
  const ns = Number(duration);
  const [small, power] = unitFor(Number(ns.toPrecision(3)));
  const [unit, length] = LONG_UNITS.find(([, one]) => Math.abs(ns) >= 3 * one) ?? [small, 10 ** power];
  const value = ns / length;
  const size = Math.abs(value);
  return `${value.toFixed(power === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${unit}`;
}

/**
 * With every digit, as in "1.250 003 ms". With `step`, down to that step's digit and no further.
 * @param {bigint} ns
 * @param {bigint} [step]
 * @param {bigint} [scale] The time whose size picks the unit.
 */
export function formatExact(ns, step, scale = ns) {
  const [unit, power] = unitFor(Number(scale));
  const digits = String(ns < 0n ? -ns : ns).padStart(power + 1, "0");
  const whole = digits.slice(0, digits.length - power);
  const all = digits.slice(whole.length);
  const needed = step ? Math.max(0, power - String(step).length + 1) : all.replace(/0+$/, "").length;
  const fraction = all
    .slice(0, needed > 3 ? Math.ceil(needed / 3) * 3 : needed)
    .replace(/(...)(?=.)/g, "$1\u202f");
  return `${ns < 0n ? "-" : ""}${formatNumber(BigInt(whole))}${fraction && "."}${fraction} ${unit}`;
}

/**
 * Leaves out an id that the name already holds.
 * @param {string} name
 * @param {string} [id]
 */
export const withId = (name, id = "") => (name.split(/\W/).includes(id) ? name : `${name} ${id}`.trim());

/** @param {string} text @param {number} length */
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

const plain = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | bigint} value */
export const formatNumber = (value) =>
  typeof value === "bigint" ? value.toLocaleString("en-US") : plain.format(value);

/** As in "1.25M". @param {number} value */
export const formatCompact = (value) => compact.format(value).replace("B", "G");

/** @param {number} bytes */
function formatBytes(bytes) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(Number(bytes.toPrecision(3)))) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** A sample's weight. @param {number | bigint} weight @param {string} [unit] */
export function formatWeight(weight, unit = "count") {
  if (unit === "nanoseconds") return formatDuration(weight);
  if (unit === "bytes") return formatBytes(Number(weight));
  return unit === "count" ? formatNumber(weight) : `${formatNumber(weight)} ${unit}`;
}

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {number | bigint} count @param {string} noun */
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

/** @param {number | bigint} part @param {number | bigint} whole */
export function formatShare(part, whole) {
  const percent = Number(whole) ? (100 * Number(part)) / Number(whole) : 0;
  return `${percent.toFixed(percent > 0 && percent < 10 ? 1 : 0)}%`;
}

/** @type {Record<string, string>} */
const STATES = {
  R: "Runnable",
  "R+": "Runnable (preempted)",
  S: "Sleeping",
  D: "Uninterruptible sleep",
  DK: "Uninterruptible sleep (killable)",
  I: "Idle",
  T: "Stopped",
  t: "Traced",
  X: "Exited",
  Z: "Zombie",
  x: "Dead",
  P: "Parked",
};

/** A thread's state in words. @param {string | null} state */
export const formatState = (state) =>
  state && Object.hasOwn(STATES, state) ? STATES[state] : state || "Unknown";
