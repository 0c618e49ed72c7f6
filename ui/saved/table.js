// A table of a saved page. src/server/saved/tables.c describes its bytes. Columns are unpacked on first use.
import { byId } from "../dom.js";

/** @typedef {{name: string, type: string, planes: number, hasNulls: boolean, differences: boolean}} ColumnHead */

/** The bytes of a block of the page. @param {string} name */
async function readBlock(name) {
  const text = atob(byId(`saved-${name}`).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = /** @type {ReadableStream} */ (new Response(bytes).body).pipeThrough(
    new DecompressionStream("gzip"),
  );
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Uint8Array} bytes */
const parse = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/** @param {string} name */
export const readJson = async (name) => parse(await readBlock(name));

/** Each cell as two words, the low one first. @param {ColumnHead} head @param {Uint8Array} planes @param {number} rows */
function unpack(head, planes, rows) {
  const words = new Int32Array(2 * rows);
  for (let plane = 0; plane < head.planes; plane++) {
    const [half, shift, first] = [plane >> 2, 8 * (plane & 3), plane * rows];
    for (let row = 0; row < rows; row++) words[2 * row + half] |= planes[first + row] << shift;
  }
  for (let at = 0, low = 0, high = 0; at < words.length; at += 2) {
    const sign = -(words[at] & 1);
    const sum = (low >>> 0) + ((((words[at] >>> 1) | (words[at + 1] << 31)) ^ sign) >>> 0);
    words[at + 1] = high + ((words[at + 1] >>> 1) ^ sign) + Number(sum > 0xffffffff);
    words[at] = sum;
    if (!head.differences) continue;
    low = words[at];
    high = words[at + 1];
  }
  return words;
}

export class Table {
  /** @type {Map<string, {head: ColumnHead, nulls: Uint8Array, planes: Uint8Array, words?: Int32Array}>} */
  #columns = new Map();
  /** @type {Map<string, Float64Array>} */
  #numbers = new Map();
  /** @type {Map<string, () => Float64Array>} */
  #derived = new Map();
  #start;

  /** @param {Uint8Array} bytes @param {bigint} start The trace's. */
  constructor(bytes, start) {
    let at = bytes.indexOf(10) + 1;
    const { rows, columns, strings, length, key } = parse(bytes.subarray(0, at));
    this.#start = start;
    /** @type {number} */
    this.rows = rows;
    /** @type {string[]} */
    this.strings = strings;
    /** @type {{length: string, key: string}} For a kind of track: the columns that its spans are made from. */
    this.drawing = { length, key };
    for (const head of columns) {
      const nulls = bytes.subarray(at, (at += head.hasNulls ? rows : 0));
      this.#columns.set(head.name, { head, nulls, planes: bytes.subarray(at, (at += head.planes * rows)) });
    }
  }

  /** @param {string} name @param {bigint} start */
  static async read(name, start) {
    return new Table(await readBlock(name), start);
  }

  /** @param {string} name */
  #unpacked(name) {
    const column = this.#columns.get(name);
    if (!column) throw new Error(`The saved page has no column ${name}.`);
    return { ...column, words: (column.words ??= unpack(column.head, column.planes, this.rows)) };
  }

  /** @param {string} name */
  typeOf(name) {
    return this.#columns.get(name)?.head.type;
  }

  /** Adds a column of numbers that is worked out when it is first needed. @param {string} name @param {() => Float64Array} make */
  derive(name, make) {
    this.#derived.set(name, make);
  }

  /** A column for scans: a time counts from the trace's start, text is its index, and NULL is NaN. @param {string} name */
  numbers(name) {
    const numbers = this.#numbers.get(name) ?? this.#derived.get(name)?.() ?? this.#toNumbers(name);
    this.#numbers.set(name, numbers);
    return numbers;
  }

  /** @param {string} name */
  #toNumbers(name) {
    const { head, nulls, words } = this.#unpacked(name);
    const numbers =
      head.type === "real" ? new Float64Array(words.buffer).slice() : new Float64Array(this.rows);
    const origin = head.type === "time" ? this.#start : 0n;
    const [low, high] = [Number(BigInt.asUintN(32, origin)), Number(origin >> 32n)];
    for (let row = 0; head.type !== "real" && row < this.rows; row++)
      numbers[row] = (words[2 * row + 1] - high) * 2 ** 32 + ((words[2 * row] >>> 0) - low);
    for (let row = 0; row < nulls.length; row++) if (nulls[row]) numbers[row] = NaN;
    return numbers;
  }

  /** A cell as SQL would give it. @param {string} name @param {number} row @returns {any} */
  cell(name, row) {
    if (this.#derived.has(name))
      return Number.isNaN(this.numbers(name)[row]) ? null : BigInt(this.numbers(name)[row]);
    const { head, nulls, words } = this.#unpacked(name);
    if (nulls[row] || !(row < this.rows)) return null;
    if (head.type === "text") return this.strings[words[2 * row]];
    if (head.type !== "real") return new BigInt64Array(words.buffer)[row];
    return Number.isNaN(this.numbers(name)[row]) ? null : this.numbers(name)[row];
  }

  /** @param {number} row @returns {import("../api.js").SqlRecord} */
  record(row) {
    const names = [...this.#columns.keys(), ...this.#derived.keys()];
    return { id: BigInt(row), ...Object.fromEntries(names.map((name) => [name, this.cell(name, row)])) };
  }
}
