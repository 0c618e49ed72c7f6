// The answers of a running `weft view`. Only the page's own names and numbers are put into its SQL.
import { query, request, requestJson, setGeneration } from "../api.js";
import { decodeRecords } from "../records.js";
import { state } from "../state.js";

/** @param {import("./source.js").Term[]} terms */
const whereSql = (terms) =>
  terms.map(([column, test, value]) => `${column} ${test} (${value})`).join(" and ");

/** @type {Record<string, string>} */
const FILE_OF = {
  sched: "select file_id from cpu where cpu.ucpu = sched.ucpu",
  thread_state: "select file_id from thread where thread.utid = thread_state.utid",
};

/**
 * SQL for how long each row of a table overlaps a range, and for whether it does.
 * @param {string} table @param {import("../state.js").Range} range
 */
function overlapSql(table, { begin, end }) {
  // What never ended lasts as long as its file.
  const fileEnd =
    FILE_OF[table] &&
    state.trace.files.length > 1 &&
    `(select last_ts from trace_file where id = (${FILE_OF[table]}))`;
  const rowEnd = `iif(dur < 0, ${fileEnd || state.trace.end}, ts + dur)`;
  return {
    length: `min(${rowEnd}, ${end}) - max(ts, ${begin})`,
    condition: `ts < ${end} and ${rowEnd} > ${begin}`,
  };
}

/** @param {string} flows A table of them. */
const arrowsSql = (flows) =>
  `select a.track_id as from_track, a.depth as from_depth, max(a.ts, min(a.end_ts, b.ts)) as from_ts,
          b.track_id as to_track, b.depth as to_depth, b.ts as to_ts
   from ${flows} f cross join slice a on a.id = f.slice_out cross join slice b on b.id = f.slice_in`;

/** @type {import("./source.js").Source} */
export const serverSource = {
  isSaved: false,
  status: () => requestJson("status"),

  async trace(generation) {
    const trace = await requestJson("trace", { parameters: { generation } });
    setGeneration(generation);
    return trace;
  },

  async items(wishes, { begin, end, cells }, search) {
    const body = wishes.map(({ series, first, end: last }) => `${series.key}:${first}:${last}`).join();
    const response = await request("items", { parameters: { begin, end, cells, search }, body });
    return decodeRecords(await response.arrayBuffer(), wishes.length);
  },

  find(table, terms, { limit = -1, backwards, signal }) {
    const order = `order by id ${backwards ? "desc" : ""}`;
    const hidden = table === "slice" ? ", origin_callsite_id" : "";
    return query(`select *${hidden} from ${table} where ${whereSql(terms)} ${order} limit ${limit}`, signal);
  },

  overlap(table, terms, range, by, signal) {
    const { length, condition } = overlapSql(table, range);
    return query(
      `select ${by}, count(*) as count, sum(${length}) as total from ${table}
       where ${whereSql(terms)} and ${condition} group by ${by} order by total desc`,
      signal,
    );
  },

  counterSums(terms, range, signal) {
    const { length, condition } = overlapSql("counter", range);
    return query(
      `select track_id, count(*) as count, min(value) as low, max(value) as high,
              total(1.0 * value * (${length})) / total(${length}) as mean
       from counter where ${whereSql(terms)} and value is not null and ${condition} group by 1`,
      signal,
    );
  },

  args: (set, signal) => query(`select key, display_value from args where arg_set_id = ${set}`, signal),

  stack: (callsite, signal) =>
    query(
      `with recursive chain(id) as (
         select ${callsite} union all
         select c.parent_id from chain cross join stack_profile_callsite c using (id) where c.parent_id < c.id)
       select f.name, m.name as module, f.source_file, f.source_line
       from chain cross join stack_profile_callsite c using (id)
         cross join stack_profile_frame f on f.id = c.frame_id
         left join stack_profile_mapping m on m.id = f.mapping
       order by c.depth`,
      signal,
    ),

  flows(of, { limit, signal }) {
    const sql =
      typeof of === "number"
        ? `${arrowsSql(`following_flow(${of})`)} union all ${arrowsSql(`preceding_flow(${of})`)}`
        : `${arrowsSql("flow")} where a.ts <= ${of.end} and b.ts >= ${of.begin}`;
    return query(`${sql} limit ${limit}`, signal);
  },

  search: (text, direction, cursor, { limit, signal }) =>
    requestJson("search", { parameters: { text, direction, ...cursor, limit }, signal }),

  peers: (slice, { limit, signal }) => requestJson("peers", { parameters: { slice, limit }, signal }),

  names: (tracks, { begin, end }, { limit, signal }) =>
    requestJson("names", { parameters: { begin, end, limit }, body: tracks.join(), signal }),

  profile: ({ of, ids, range }, { view, focus, search }, { limit, signal }) =>
    requestJson("profile", {
      parameters: { of, begin: range?.begin, end: range?.end, view, ...focus, search, limit },
      body: ids.join(),
      signal,
    }),

  report: (signal) => requestJson("report", { signal }),
};
