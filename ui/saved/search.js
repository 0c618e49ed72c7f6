// Arguments and search in a saved page, by the rules of src/server/matcher.h.
import { lowerBound, readArguments, saved, sinceStart } from "./data.js";

/** @typedef {import("./table.js").Table} Table */

/** As in src/store/args.h. */
const [NULL, INT, UINT, REAL, BOOL, POINTER, STRING] = [0, 1, 2, 3, 4, 5, 6];

/** @param {Table} args @param {number} row @returns {string | null} */
function display(args, row) {
  const bits = args.cell("bits", row) ?? -(2n ** 63n);
  const type = args.numbers("type")[row];
  if (type === STRING || type === NULL) return args.cell("text", row);
  if (type === BOOL) return String(bits !== 0n);
  if (type === POINTER) return `0x${BigInt.asUintN(64, bits).toString(16)}`;
  if (type !== REAL) return String(type === UINT ? BigInt.asUintN(64, bits) : bits);
  return String(new Float64Array(BigInt64Array.of(bits).buffer)[0]).replace(/^-?\d+$/, "$&.0");
}

/** @param {bigint} set */
export async function argumentsOf(set) {
  const args = await readArguments();
  const [first, end] = [0, 1].map((after) => lowerBound(args.numbers("arg_set_id"), Number(set) + after));
  return Array.from({ length: end - first }, (_, i) => ({
    key: args.cell("key", first + i),
    display_value: display(args, first + i),
  }));
}

/** @param {string} text */
const lowerCase = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
/** @param {string} key */
const bareKey = (key) => key.replace(/^(args|debug)\./, "");

/** The argument sets that match. @param {Table} args @param {string} text */
function matchSets(args, text) {
  const [sets, keys, types, texts] = ["arg_set_id", "key", "type", "text"].map((name) => args.numbers(name));
  const equals = text.indexOf("=");
  const named = args.strings.map((key) => equals >= 0 && bareKey(key) === bareKey(text.slice(0, equals)));
  const hasKey = keys.some((key) => named[key]);
  const value = hasKey ? text.slice(equals + 1) : text;
  const holds = args.strings.map((string) => lowerCase(string).includes(lowerCase(value)));
  const isNumber = /^-?[\d.]+(e[-+]?\d+)?$/i.test(value);
  /** @param {number} row */
  function accepts(row) {
    if (types[row] === STRING) return holds[texts[row]];
    if (types[row] === REAL) return isNumber && Number(display(args, row)) === Number(value);
    if (types[row] === BOOL) return hasKey && display(args, row) === value;
    const isWhole = types[row] === INT || types[row] === UINT;
    return isWhole && isNumber && args.numbers("bits")[row] === Number(value) && display(args, row) === value;
  }
  const found = new Set();
  for (let row = 0; row < args.rows; row++)
    if ((!hasKey || named[keys[row]]) && (!value || accepts(row))) found.add(sets[row]);
  return found;
}

let last = { text: "", matches: new Uint8Array() };

/** For each slice: whether it matches. @param {string} text */
export async function matchSlices(text) {
  const args = await readArguments();
  if (last.text === text) return last.matches;
  const { slice, label } = saved.tables;
  const holds = label.strings.map((string) => lowerCase(string).includes(lowerCase(text)));
  const [sets, names, labels, setOf] = [
    matchSets(args, text),
    label.numbers("name"),
    slice.numbers("label"),
    slice.numbers("arg_set_id"),
  ];
  const matches = new Uint8Array(slice.rows).map((_, row) =>
    Number(holds[names[labels[row]]] || sets.has(setOf[row])),
  );
  last = { text, matches };
  return matches;
}

/** @type {import("../sources/source.js").Source["search"]} */
export const search = async (text, direction, cursor) => {
  const matches = await matchSlices(text);
  const times = saved.tables.slice.numbers("ts");
  const from = sinceStart(cursor.ts);
  /** Whether a row lies beyond a place, in the direction of the search. */
  const isBeyond = (/** @type {number} */ row, /** @type {number} */ time, /** @type {number} */ id) =>
    direction * (times[row] - time || row - id) > 0;
  let [count, ahead, next, first] = [0, 0, -1, -1];
  for (let row = 0; row < matches.length; row++) {
    if (!matches[row]) continue;
    count++;
    if (first < 0 || !isBeyond(row, times[first], first)) first = row;
    if (!isBeyond(row, from, cursor.id)) continue;
    ahead++;
    if (next < 0 || !isBeyond(row, times[next], next)) next = row;
  }
  if (!count) return { count };
  const left = ahead || count; // With none ahead, it goes round.
  return { count, slice: ahead ? next : first, rank: direction > 0 ? count - left + 1 : left };
};
