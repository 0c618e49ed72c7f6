// The description of a trace, as api/trace gives it, and the names of its threads and processes.
import { requestJson } from "./api.js";

/**
 * @typedef {{pid?: string, name?: string, file?: number}} Process
 * @typedef {{tid?: string, name?: string, upid?: number, states?: number}} Thread
 * @typedef {{cpu: number, file: number, rows: number}} Cpu
 * @typedef {{name: string, value: number, severity: string, description?: string, message?: string}} Stat
 *
 * @typedef {object} Track
 * @property {number} kind 0 for slices, 1 for a counter.
 * @property {number} rows
 * @property {number} [maxDepth]
 * @property {string} [name]
 * @property {string} [unit]
 * @property {number} [parent]
 * @property {number} [overflowOf]
 * @property {number} [utid]
 * @property {number} [upid]
 * @property {number} [cpu]
 *
 * @typedef {object} Trace Each list is indexed by its table's id.
 * @property {bigint} start
 * @property {bigint} end
 * @property {number} slices
 * @property {number} flows
 * @property {number[]} overview
 * @property {{name?: string}[]} files
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Cpu[]} cpus
 * @property {Track[]} tracks
 * @property {Stat[]} stats
 */

/** @returns {Promise<Trace>} */
export async function fetchTrace() {
  const sent = await requestJson("trace");
  return { ...sent, start: BigInt(sent.start), end: BigInt(sent.end) };
}

/**
 * As in "worker-1 4711".
 * @param {Trace} trace
 * @param {number | bigint} utid
 */
export function threadName(trace, utid) {
  const thread = trace.threads[Number(utid)];
  return `${thread?.name || "Thread"} ${thread?.tid ?? ""}`.trim();
}

/**
 * "" for a thread without a process.
 * @param {Trace} trace
 * @param {number | bigint} utid
 */
export function processNameOfThread(trace, utid) {
  const process = trace.processes[trace.threads[Number(utid)]?.upid ?? -1];
  return process ? `${process.name || "Process"} ${process.pid ?? ""}`.trim() : "";
}
