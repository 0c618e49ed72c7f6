// Arranges a trace's series as groups of rows. A row stacks the series that belong under one name: a thread's
// states, slices and samples, a track and those that it overflowed to, or async tracks that are called the same.
import { commandLabel, fileNote, isShortLived } from "./trace.js";
import { kinds, seriesKey } from "./tracks/registry.js";

/**
 * @typedef {import("./trace.js").Trace} Trace
 * @typedef {import("./tracks/registry.js").Kind} Kind
 *
 * @typedef {object} Series
 * @property {string} key
 * @property {Kind} kind
 * @property {number} id
 * @property {number} lanes
 * @property {number} events
 * @property {boolean} [overlays] It is drawn in the band of the series before it.
 *
 * @typedef {object} Row
 * @property {string} key Stays the same from one snapshot of a program to the next.
 * @property {string} name
 * @property {string} detail
 * @property {Series[]} series For a group: those that stand for it while it is folded.
 * @property {Row[] | null} children Null unless it is a group.
 * @property {Row | null} group
 * @property {boolean} startsFolded
 * @property {number[]} rank Its place among its siblings, before the name.
 * @property {number} [utid] Of a thread's own row.
 * @property {number} [upid] Of a process's group.
 * @property {Row} [folder] A row without series, which hides this one while it is folded.
 * @property {boolean} [isCompact] A group that takes little room.
 *
 * @typedef {{key: string, name: string, detail?: string, rank: number[]}} Looks
 */

/** The places of the groups, and of the rows within a process. */
export const GROUP_RANKS = { cpus: 0, cpuTracks: 1, global: 2, lifetimes: 2.5, process: 3, other: 4 };
export const ROW_RANKS = { thread: 0, track: 1, bareThread: 1.5, counter: 2, folder: 3 };

const OUTLINE_SERIES = 5;
const UNFOLDED_LANES = 90; // Groups start unfolded until they take about this many lanes.
const LANE_HEIGHT = 18;
const MANY_PROCESSES = 6;

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {Row} a @param {Row} b */
function compareRows(a, b) {
  const at = a.rank.findIndex((value, index) => value !== b.rank[index]);
  return (at >= 0 && a.rank[at] - b.rank[at]) || byName(a.name, b.name) || byName(a.detail, b.detail);
}

/** @param {Series[]} series */
const eventsOf = (series) => series.reduce((sum, one) => sum + one.events, 0);

export class Arranger {
  /** @type {Map<string, Row>} */
  #made = new Map();
  /** @type {Map<string, number>} */
  #keyUses = new Map();
  /** @type {Row[]} */
  groups = [];

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    const short = trace.processes.filter((process) => isShortLived(trace, process));
    /** As in a build or a shell script. */
    this.hasManyShortProcesses = short.length >= MANY_PROCESSES;
  }

  /**
   * The row with this identity, made if there is none.
   * @param {string} identity @param {Row | null} group @param {Looks} looks
   */
  row(identity, group, { key, name, detail = "", rank }) {
    let row = this.#made.get(identity);
    if (row) return row;
    const path = group ? `${group.key}/${key}` : key;
    const uses = this.#keyUses.get(path) ?? 0;
    this.#keyUses.set(path, uses + 1);
    row = {
      key: uses ? `${path}~${uses}` : path,
      name,
      detail,
      series: [],
      children: group ? null : [],
      group,
      startsFolded: false,
      rank,
    };
    this.#made.set(identity, row);
    (group?.children ?? this.groups).push(row);
    return row;
  }

  /** @param {Row} row @param {Kind} kind @param {import("./tracks/registry.js").SeriesEntry} entry */
  add(row, kind, [id, events, lanes]) {
    /** @type {Series} */
    const series = { key: seriesKey(kind.name, id), kind, id, lanes, events };
    row.series.push(series);
    return series;
  }

  /** @param {string} name @param {number} rank */
  namedGroup(name, rank) {
    return this.row(name, null, { key: name, name, rank: [rank] });
  }

  /** @param {number | undefined} upid */
  processGroup(upid) {
    if (upid === undefined) return this.namedGroup("Other threads", GROUP_RANKS.other);
    const process = this.trace.processes[upid];
    const { pid = "", name, file, start, labels = "" } = process;
    const detail = [pid, labels, fileNote(this.trace, file)].filter(Boolean).join(" ");
    // Short ones follow the others, in the order in which they began.
    const isCompact = this.hasManyShortProcesses && isShortLived(this.trace, process);
    const rank = [GROUP_RANKS.process, isCompact ? 1 + Number(BigInt(start ?? 0) - this.trace.start) : 0];
    const group = this.row(`process ${upid}`, null, {
      key: pid,
      name: (isCompact ? commandLabel(process) : name) || "Process",
      detail,
      rank,
    });
    return Object.assign(group, { upid, isCompact });
  }

  /** @param {number} utid */
  threadRow(utid) {
    const { tid = "", name, upid } = this.trace.threads[utid];
    const isMain = tid === this.trace.processes[upid ?? -1]?.pid;
    const rank = [ROW_RANKS.thread, isMain ? 0 : 2, Number(tid), utid, 0];
    const looks = { key: tid, name: name || "Thread", detail: tid, rank };
    return Object.assign(this.row(`thread ${utid}`, this.processGroup(upid), looks), { utid });
  }

  /**
   * A row just below a thread's own.
   * @param {string} identity @param {number} utid @param {string} name @param {number} rank
   */
  rowUnderThread(identity, utid, name, rank) {
    const thread = this.threadRow(utid);
    const looks = { key: `${thread.detail}/${name}`, name, detail: thread.name };
    return this.row(identity, thread.group, { ...looks, rank: [...thread.rank.slice(0, -1), rank] });
  }

  /**
   * A track's name after those of its ancestors, and the nearest of them that has an owner.
   * @param {number} id
   */
  lineage(id) {
    const names = [];
    let owner;
    let track = this.trace.tracks[id];
    for (let steps = 0; track && steps < 16; steps++, track = this.trace.tracks[track.parent ?? -1]) {
      if (track.name) names.unshift(track.name);
      if ((track.utid ?? track.upid ?? track.cpu) !== undefined) owner ??= track;
    }
    return { name: names.join(" › "), owner };
  }

  /**
   * A row among those of a track's thread, CPU or process.
   * @param {string} identity @param {import("./trace.js").Track | undefined} owner
   * @param {{name: string, rank: number, unit?: string}} looks
   */
  ownedRow(identity, owner, { name, rank, unit }) {
    if (owner?.utid !== undefined) return this.rowUnderThread(identity, owner.utid, name, rank);
    if (owner?.cpu !== undefined) {
      const detail = `CPU ${owner.cpu} ${fileNote(this.trace, owner.file)}`.trim();
      const looks = { key: `${owner.cpu}/${name}`, name, detail, rank: [rank] };
      return this.row(identity, this.namedGroup("CPU tracks", GROUP_RANKS.cpuTracks), looks);
    }
    const group = owner ? this.processGroup(owner.upid) : this.namedGroup("Global", GROUP_RANKS.global);
    return this.row(identity, group, { key: name, name, detail: unit, rank: [rank] });
  }
}

/** @param {Series[]} series */
const topOutlineRank = (series) => series.reduce((top, one) => Math.max(top, one.kind.outlineRank ?? 0), 0);

/**
 * Orders a group's rows, with threads that show no more than their states last, and picks its outline.
 * @param {Row} group
 */
function finishGroup(group) {
  const folders = new Set(group.children?.map((row) => row.folder));
  const rows = (group.children ?? []).filter((row) => row.series.length || folders.has(row));
  for (const row of rows) {
    const isBare = row.utid !== undefined && topOutlineRank(row.series) <= 1;
    if (isBare && row.rank[1]) row.rank[0] = ROW_RANKS.bareThread;
  }
  group.children = rows.sort(compareRows);
  const all = rows.flatMap((row) => row.series);
  const top = topOutlineRank(all);
  const outline = all.filter((series) => series.kind.outlineRank === top && !series.overlays);
  group.series = outline.sort((a, b) => b.events - a.events).slice(0, group.isCompact ? 2 : OUTLINE_SERIES);
  group.rank.push(-top, -eventsOf(outline), -eventsOf(all));
}

/** @param {Row} row */
const lanesOf = (row) =>
  row.series.reduce(
    (sum, { kind, lanes, overlays }) =>
      overlays || row.folder
        ? sum
        : sum + ((row.startsFolded ? 1 : lanes) * kind.laneHeight(row)) / LANE_HEIGHT,
    0,
  );

/** @param {Row[]} groups */
function chooseFolds(groups) {
  let lanes = 0;
  for (const group of groups) {
    const own = (group.children ?? []).reduce((sum, row) => sum + lanesOf(row), 0);
    // Many counters or global tracks would push the processes off the first screen.
    const isAside = group.rank[0] === GROUP_RANKS.cpuTracks || group.rank[0] === GROUP_RANKS.global;
    const inTheWay = isAside && own > 8 && group !== groups.at(-1);
    group.startsFolded = inTheWay || lanes > UNFOLDED_LANES || Boolean(group.isCompact);
    if (!group.startsFolded) lanes += own;
  }
}

/**
 * The groups: CPUs, global tracks, and then the processes, the busiest first.
 * @param {Trace} trace
 * @param {Row[]} earlier Those of the last snapshot, whose order and folds stay.
 */
export function arrangeRows(trace, earlier) {
  const arranger = new Arranger(trace);
  for (const kind of kinds) kind.arrange(arranger, trace.series[kind.name] ?? []);
  arranger.groups.forEach(finishGroup);
  const groups = arranger.groups.filter((group) => group.children?.length).sort(compareRows);
  chooseFolds(groups);
  const before = new Map(earlier.map((group, index) => [group.key, index]));
  for (const group of groups)
    group.startsFolded = earlier[before.get(group.key) ?? -1]?.startsFolded ?? group.startsFolded;
  const placeBefore = (/** @type {Row} */ group) => before.get(group.key) ?? earlier.length;
  return groups.sort((a, b) => a.rank[0] - b.rank[0] || placeBefore(a) - placeBefore(b));
}
