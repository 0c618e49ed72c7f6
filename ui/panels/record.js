// The details of a counter's sample, a thread's turn on a CPU, or a thread's state.
import { query } from "../api.js";
import { hueOfName, hueOfState, hueOfThread } from "../colours.js";
import { element, link, muted } from "../dom.js";
import { formatExact, formatNumber, formatState } from "../format.js";
import { rowOfSeries } from "../layout.js";
import { jumpTo } from "../selection.js";
import { state } from "../state.js";
import { processNameOfThread, threadName } from "../trace.js";
import { facts, heading, swatch } from "./parts.js";

/**
 * @typedef {import("../state.js").Picked} Picked
 * @typedef {[string, ...import("../dom.js").Child[]]} Fact
 */

/** @param {Picked} picked @returns {Fact[]} */
export const timeFacts = ({ begin, end, record }) => [
  ["Duration", formatExact(end - begin), record.dur < 0n && muted(" and did not end")],
  ["Start", formatExact(begin - state.trace.start)],
  ["Timestamp", `${begin} ns`],
];

/**
 * Goes to a thread's state at a time.
 * @param {bigint} utid
 * @param {bigint} time
 */
function threadLink(utid, time) {
  return link(threadName(state.trace, utid), async () => {
    const [found] = await query(
      `select id from thread_state where utid = ${utid} and ts <= ${time} order by ts desc limit 1`,
    );
    if (found) await jumpTo("thread_state", found.id);
  });
}

/** @param {Picked} picked @returns {{hue: number, title: string, note: string, more: Fact[]}} */
function summarise({ table, record, series }) {
  const { trace } = state;
  if (table === "counter") {
    const { name = "", group = null } = rowOfSeries(series) ?? {};
    const value =
      record.value === null
        ? "Not a number"
        : `${formatNumber(record.value)} ${trace.tracks[record.track_id].unit ?? ""}`;
    const change = record.delta !== null && `${record.delta > 0 ? "+" : ""}${formatNumber(record.delta)}`;
    return {
      hue: hueOfName(name),
      title: name,
      note: group?.name ?? "",
      more: [
        ["Value", value],
        ["Change", change],
      ],
    };
  }
  const note = processNameOfThread(trace, record.utid);
  /** @type {Fact} */
  const cpu = ["CPU", record.cpu !== null && String(record.cpu)];
  if (table === "sched") {
    /** @type {Fact[]} */
    const more = [
      ["Thread", threadLink(record.utid, record.ts)],
      cpu,
      ["Then", record.end_state && formatState(record.end_state)],
      ["Priority", record.priority !== null && String(record.priority)],
    ];
    return {
      hue: hueOfThread(trace, Number(record.utid)),
      title: threadName(trace, record.utid),
      note,
      more,
    };
  }
  const waker = record.waker_utid !== null && threadLink(record.waker_utid, record.ts);
  const title = formatState(record.state ?? "Unknown");
  return {
    hue: hueOfState(record.state ?? ""),
    title,
    note,
    more: [["Thread", threadName(trace, record.utid)], cpu, ["Woken by", waker]],
  };
}

/** @param {Picked} picked */
export function describeRecord(picked) {
  const { hue, title, note, more } = summarise(picked);
  const columns = [facts(more), facts([...timeFacts(picked), ["SQL", `${picked.table}.id = ${picked.id}`]])];
  return [
    heading(swatch(hue), title, note),
    element("div", { class: "columns" }, ...columns.map((list) => element("div", {}, list))),
  ];
}
