// Arranges a trace's tracks as groups of rows. A row stacks the series that belong under one name: a thread's
// states and slices, a track and those that it overflowed to, or async tracks that are called the same.

/** The kinds of series, numbered as in src/analysis/lod/lod.h. */
export const SLICES = 0,
  COUNTER = 1,
  SCHED = 2,
  STATES = 3;

/**
 * @typedef {import("./trace.js").Trace} Trace
 * @typedef {{key: string, kind: number, id: number, lanes: number, events: number, unit?: string}} Series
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
 */

const SUMMARY_SERIES = 5;
const UNFOLDED_LANES = 90; // Groups start unfolded until they take about this many lanes.

/** @param {number} kind @param {number | bigint} id */
export const seriesKey = (kind, id) => `${kind}:${id}`;

/** @param {Row} row */
const eventsOf = (row) => row.series.reduce((sum, series) => sum + series.events, 0);

/** @param {Row} row @param {number} kind */
const has = (row, kind) => row.series.some((series) => series.kind === kind);

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {Row} a @param {Row} b */
function compareRows(a, b) {
  const at = a.rank.findIndex((value, index) => value !== b.rank[index]);
  return at >= 0 ? a.rank[at] - b.rank[at] : byName(a.name, b.name);
}

class Arranger {
  /** @type {Map<string, Row>} */
  #made = new Map();
  /** @type {Map<string, number>} */
  #keyUses = new Map();
  /** @type {Row[]} */
  groups = [];

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
  }

  /**
   * The row with this identity, made if there is none.
   * @param {string} identity @param {Row | null} group
   * @param {{key: string, name: string, detail?: string, rank: number[]}} looks
   */
  #row(identity, group, { key, name, detail = "", rank }) {
    let row = this.#made.get(identity);
    if (row) return row;
    const path = group ? `${group.key}/${key}` : key;
    const uses = this.#keyUses.get(path) ?? 0;
    this.#keyUses.set(path, uses + 1);
    const children = group ? null : [];
    row = {
      key: uses ? `${path}~${uses}` : path,
      name,
      detail,
      series: [],
      children,
      group,
      startsFolded: false,
      rank,
    };
    this.#made.set(identity, row);
    (group?.children ?? this.groups).push(row);
    return row;
  }

  /** @param {string} name @param {number} place */
  #namedGroup(name, place) {
    return this.#row(name, null, { key: name, name, rank: [place] });
  }

  /** @param {number | undefined} file */
  #fileNote(file) {
    return this.trace.files.length > 1 ? (this.trace.files[file ?? -1]?.name?.split("/").pop() ?? "") : "";
  }

  /** @param {number | undefined} upid */
  #processGroup(upid) {
    if (upid === undefined) return this.#namedGroup("Other threads", 4);
    const { pid = "", name, file } = this.trace.processes[upid];
    const detail = `${pid} ${this.#fileNote(file)}`.trim();
    return this.#row(`process ${upid}`, null, { key: pid, name: name || "Process", detail, rank: [3] });
  }

  /** @param {number} utid */
  #threadRow(utid) {
    const { tid = "", name, upid } = this.trace.threads[utid];
    const isMain = tid === this.trace.processes[upid ?? -1]?.pid;
    const looks = {
      key: tid,
      name: name || "Thread",
      detail: tid,
      rank: [0, isMain ? 0 : 2, Number(tid), utid, 0],
    };
    return this.#row(`thread ${utid}`, this.#processGroup(upid), looks);
  }

  /**
   * A track's name after those of its ancestors, and the nearest of them that has an owner.
   * @param {number} id
   */
  #lineage(id) {
    const names = [];
    let owner;
    let track = this.trace.tracks[id];
    for (let steps = 0; track && steps < 16; steps++, track = this.trace.tracks[track.parent ?? -1]) {
      if (track.name) names.unshift(track.name);
      if ((track.utid ?? track.upid ?? track.cpu) !== undefined) owner ??= track;
    }
    return { name: names.join(" › "), owner };
  }

  /** @param {number} id */
  #trackRow(id) {
    const track = this.trace.tracks[id];
    const { name: ownName, owner } = this.#lineage(track.overflowOf ?? id);
    const isCounter = track.kind === COUNTER;
    const name = ownName || (isCounter ? "Counter" : "Events");
    const identity = isCounter
      ? `counter ${id}`
      : `slices ${owner?.utid} ${owner?.upid} ${owner?.cpu} ${name}`;
    if (owner?.utid !== undefined) {
      const thread = this.#threadRow(owner.utid);
      if (!isCounter && (!ownName || ownName === thread.name)) return thread;
      const rank = [...thread.rank.slice(0, -1), 1 + track.kind];
      return this.#row(identity, thread.group, {
        key: `${thread.detail}/${name}`,
        name,
        detail: thread.name,
        rank,
      });
    }
    if (owner?.cpu !== undefined) {
      const looks = { key: `${owner.cpu}/${name}`, name, detail: `CPU ${owner.cpu}`, rank: [track.kind] };
      return this.#row(identity, this.#namedGroup("CPU tracks", 1), looks);
    }
    const group = owner ? this.#processGroup(owner.upid) : this.#namedGroup("Global", 2);
    return this.#row(identity, group, { key: name, name, detail: track.unit, rank: [1 + track.kind] });
  }

  addAll() {
    /** @type {(row: Row, kind: number, id: number, events: number, lanes?: number, unit?: string) => void} */
    const add = (row, kind, id, events, lanes = 1, unit = undefined) => {
      row.series.push({ key: seriesKey(kind, id), kind, id, lanes, events, unit });
    };
    this.trace.cpus.forEach(({ cpu, file, rows }, ucpu) => {
      const looks = { key: String(cpu), name: `CPU ${cpu}`, detail: this.#fileNote(file), rank: [file, cpu] };
      if (rows) add(this.#row(`cpu ${ucpu}`, this.#namedGroup("CPUs", 0), looks), SCHED, ucpu, rows);
    });
    this.trace.threads.forEach(({ states }, utid) => {
      if (states && utid > 0) add(this.#threadRow(utid), STATES, utid, states);
    });
    this.trace.tracks.forEach(({ kind, rows, maxDepth = 0, unit }, id) => {
      if (rows) add(this.#trackRow(id), kind, id, rows, maxDepth + 1, unit);
    });
  }
}

/**
 * Orders a group's rows, with slices ahead of bare thread states, and picks the series of its summary.
 * @param {Row} group
 */
function finishGroup(group) {
  const rows = (group.children ?? []).filter((row) => row.series.length);
  for (const row of rows)
    if (row.series.every((series) => series.kind === STATES) && row.rank[1]) row.rank[0] = 1.5;
  group.children = rows.sort(compareRows);
  const all = rows.flatMap((row) => row.series);
  const slices = all.filter((series) => series.kind === SLICES);
  const candidates = slices.length ? slices : all.filter((series) => series.kind !== COUNTER);
  group.series = candidates.sort((a, b) => b.events - a.events).slice(0, SUMMARY_SERIES);
  const sliceCount = slices.reduce((sum, series) => sum + series.events, 0);
  group.rank.push(-sliceCount, -rows.reduce((sum, row) => sum + eventsOf(row), 0));
}

/** The groups: CPUs, global tracks, and then the processes, the busiest first. @param {Trace} trace */
export function arrangeRows(trace) {
  const arranger = new Arranger(trace);
  arranger.addAll();
  arranger.groups.forEach(finishGroup);
  const groups = arranger.groups.sort(compareRows);
  let lanes = 0;
  for (const group of groups) {
    const rows = group.children ?? [];
    const own = rows
      .flatMap((row) => row.series)
      .reduce((sum, s) => sum + (s.kind === COUNTER ? 2 : s.lanes), 0);
    // Many counters or global tracks would push the processes off the first screen.
    const inTheWay =
      group.rank[0] < 3 && own > 8 && group !== groups.at(-1) && !rows.some((row) => has(row, SCHED));
    group.startsFolded = inTheWay || lanes > UNFOLDED_LANES;
    if (!group.startsFolded) lanes += own;
  }
  return groups;
}
