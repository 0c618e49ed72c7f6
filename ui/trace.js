// The description of a trace, as api/trace gives it, and the names of its threads and processes.
import { baseName, withId } from "./format.js";
import { source } from "./sources/source.js";

/**
 * @typedef {{name?: string, file?: number, start?: string, end?: string}} Life
 * @typedef {Life & {pid?: string, parent?: number, labels?: string, cmdline?: string, exitStatus?: number}} Process
 * @typedef {Life & {tid?: string, upid?: number, states?: number, historyStart?: string}} Thread
 * @typedef {import("./state.js").Range & {id: number, upid: number, cause: string}} GpuGap
 * @typedef {{cpu: number, file: number, rows: number}} Cpu
 * @typedef {{kind?: string, unit?: string, utid?: number, file?: number, first: number, rows: number}} SampleSeries
 * @typedef {{name: string, value: number, severity: string, description?: string, message?: string}} Stat
 *
 * @typedef {object} Track
 * @property {string} [name]
 * @property {string} [unit]
 * @property {number} [parent]
 * @property {number} [overflowOf]
 * @property {number} [utid]
 * @property {number} [upid]
 * @property {number} [cpu]
 * @property {number} [file]
 *
 * @typedef {object} Trace Each list is indexed by its table's id.
 * @property {bigint} start
 * @property {bigint} end
 * @property {import("./state.js").Range | null} busy A small part that holds nearly all events, if there is one.
 * @property {string} [historyStart] Of CPUs, states and samples, if a ring has wrapped.
 * @property {number} slices
 * @property {number} samples
 * @property {number} flows
 * @property {number[]} overview
 * @property {Record<string, import("./tracks/registry.js").SeriesEntry[]>} series By kind.
 * @property {{name?: string, end: string}[]} files
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Cpu[]} cpus
 * @property {Track[]} tracks
 * @property {SampleSeries[]} sampleSeries
 * @property {GpuGap[]} gpuGaps
 * @property {number} leastGpuGap Shorter ones are left out.
 * @property {Stat[]} stats
 */

/** @param {number} generation @returns {Promise<Trace>} */
export async function fetchTrace(generation) {
  const sent = await source.trace(generation);
  const withTimes = (/** @type {any} */ range, id = 0) => ({
    ...range,
    id,
    begin: BigInt(range.begin),
    end: BigInt(range.end),
  });
  const [start, end] = [BigInt(sent.start), BigInt(sent.end)];
  return {
    ...sent,
    start,
    end,
    busy: sent.busy ? withTimes(sent.busy) : null,
    gpuGaps: sent.gpuGaps.map(withTimes),
  };
}

/**
 * As in "worker-1 4711".
 * @param {Trace} trace
 * @param {number | bigint} utid
 */
export function threadName(trace, utid) {
  const thread = trace.threads[Number(utid)];
  return withId(thread?.name || "Thread", thread?.tid);
}

/** "" for none. @param {Trace} trace @param {number | bigint | undefined} upid */
export function processName(trace, upid) {
  const process = trace.processes[Number(upid)];
  return process ? withId(process.name || "Process", process.pid) : "";
}

/** @param {Trace} trace @param {number | bigint} utid */
export const processNameOfThread = (trace, utid) => processName(trace, trace.threads[Number(utid)]?.upid);

/**
 * Tells a file from the others on show, by its number too if their names are alike. "" if it is the only one.
 * @param {Trace} trace @param {number | undefined} file
 */
export function fileNote({ files }, file) {
  if (files.length < 2 || file === undefined) return "";
  const names = files.map(({ name = "" }) => name.split("/").pop());
  return names.filter((name) => name === names[file]).length > 1
    ? `${file + 1}: ${names[file]}`
    : `${names[file]}`;
}

/** As far as the trace shows it. @param {Trace} trace @param {Life} life */
export const lifetimeOf = (trace, { start, end, file = -1 }) => ({
  begin: start === undefined ? trace.start : BigInt(start),
  end: BigInt(end ?? trace.files[file]?.end ?? trace.end),
});

/** @param {Trace} trace @param {Process} process */
export function isShortLived(trace, process) {
  const { begin, end } = lifetimeOf(trace, process);
  return (
    process.start !== undefined &&
    process.end !== undefined &&
    4n * (end - begin) < 3n * (trace.end - trace.start)
  );
}

const FROM_RECORDER = ["sched", "thread_state", "sample"];

/**
 * When what a ring still has of a row's thread begins; null if nothing was overwritten. For a process, that is
 * when all its threads are known.
 * @param {Trace} trace @param {import("./rows.js").Row} row @returns {bigint | null}
 */
export function historyStartOf(trace, row) {
  /** @param {import("./rows.js").Row} one */
  const startOf = ({ utid = -1, series }) =>
    trace.threads[utid]?.historyStart ??
    (series.some(({ kind }) => FROM_RECORDER.includes(kind.name)) ? trace.historyStart : undefined);
  const times = (row.children ?? [row]).flatMap((one) => startOf(one) ?? []).map(BigInt);
  return times.length ? times.reduce((latest, time) => (time > latest ? time : latest)) : null;
}

/**
 * Where a row with a ts and a dur lies. One that never ended lasts as long as its file.
 * @param {Trace} trace @param {import("./api.js").SqlRecord} record @param {number | undefined} file
 */
export const rangeOf = (trace, { ts, dur }, file) => ({
  begin: /** @type {bigint} */ (ts),
  end: /** @type {bigint} */ (dur < 0n ? BigInt(trace.files[file ?? -1]?.end ?? trace.end) : ts + dur),
});

/** Whose a track is, in words; "" for a global one. @param {Trace} trace @param {Track} track */
export function ownerName(trace, { utid, upid, cpu, file }) {
  if (cpu !== undefined) return `CPU ${cpu} ${fileNote(trace, file)}`.trim();
  return utid === undefined ? processName(trace, upid) : threadName(trace, utid);
}

/** The program, and the input file that its command names: "cc1 parse.c". @param {Process} process */
export function commandLabel({ name = "Process", cmdline = "" }) {
  const words = cmdline.split(" ").slice(1);
  const file = words.find(
    (word, i) => /^[^-].*\.\w{1,4}$/.test(word) && !/^-(o|M.|dump.*)$/.test(words[i - 1] ?? ""),
  );
  return file ? `${name} ${baseName(file)}` : name;
}
