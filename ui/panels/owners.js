// Facts that the details of many records share: their times, and links to their thread and process.
import { link, muted } from "../dom.js";
import { formatExact } from "../format.js";
import { jumpTo } from "../selection.js";
import { findOne } from "../sources/source.js";
import { state } from "../state.js";
import { processName, threadName } from "../trace.js";

/** @typedef {import("./parts.js").Fact} Fact */

/** @param {import("../state.js").Picked} picked @returns {Fact[]} */
export const timeFacts = ({ begin, end, record }) => [
  ["Duration", formatExact(end - begin), record.dur < 0n && muted(" and did not end")],
  ["Start", formatExact(begin - state.trace.start)],
  ["Timestamp", `${begin} ns`],
];

/** @param {import("../state.js").Picked} picked @returns {Fact} */
export const sqlFact = ({ table, id }) => ["SQL", `${table}.id = ${id}`];

/**
 * Leads to the thread's state at that time, or else to the thread. The idle thread is nowhere to be seen, so it
 * gets no link.
 * @param {number | bigint | null | undefined} utid @param {bigint} [time]
 */
export function threadLink(utid, time) {
  if (utid === null || utid === undefined) return null;
  if (!utid) return "the idle thread";
  return link(threadName(state.trace, utid), async () => {
    /** @type {import("../sources/source.js").Term[]} */
    const terms = [
      ["utid", "=", utid],
      ["ts", "<=", time ?? 0n],
    ];
    const found = time !== undefined && (await findOne("thread_state", terms, { backwards: true }));
    await (found ? jumpTo("thread_state", found.id) : jumpTo("thread", utid));
  });
}

/** @param {number | undefined} upid */
export const processLink = (upid) =>
  upid ? link(processName(state.trace, upid), () => jumpTo("process", upid)) : null;

/** @param {number | bigint | null | undefined} utid @param {bigint} [time] @returns {Fact[]} */
export const threadFacts = (utid, time) => [
  ["Thread", threadLink(utid, time)],
  ["Process", processLink(state.trace.threads[Number(utid ?? -1)]?.upid)],
];

/** Whose a track is. @param {import("../trace.js").Track} track @returns {Fact[]} */
export function ownerFacts({ utid, upid, cpu }) {
  if (utid !== undefined) return threadFacts(utid);
  return [
    ["Process", processLink(upid)],
    ["CPU", cpu !== undefined && String(cpu)],
  ];
}
