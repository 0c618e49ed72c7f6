-- Where intervals meet. An interval is a row with id, ts and dur. One whose dur is 0 is an instant, and meets those
-- that have begun and not ended by then. One whose dur is -1 lasts until the trace ends.

-- `stop` is where an interval ends, and `reach` the first time that it does not hold.
create perfetto macro _with_ends(intervals TableOrSubquery, partitions ColumnNameList) returns TableOrSubquery as (
  select id, ts, iif(dur < 0, trace_end(), ts + dur) as stop,
    iif(dur < 0, trace_end(), ts + dur) + (dur = 0) as reach _each!($partitions, p, , $p)
  from $intervals
);

-- The times that all of two or more tables cover, among rows that are equal in the listed columns, as in
-- _interval_intersect!((a, b), (utid)). The list can be ().
-- Columns: ts, dur, then id_N, ts_N and dur_N of the row of each table from 0 on, and the listed columns.
create perfetto macro _interval_intersect(tabs TableList, agg_columns ColumnNameList) returns TableOrSubquery as (
  select max(t0.ts _each_but_first!($tabs, t, , t$t_number.ts)) as ts,
    min(t0.stop _each_but_first!($tabs, t, , t$t_number.stop))
      - max(t0.ts _each_but_first!($tabs, t, , t$t_number.ts)) as dur
    _each!($tabs, t, , t$t_number.id as id_$t_number)
    _each!($tabs, t, , t$t_number.ts as ts_$t_number, t$t_number.stop - t$t_number.ts as dur_$t_number)
    _each!($agg_columns, p, , t0.$p as $p)
  from _with_ends!(_first!($tabs), $agg_columns) t0
  _each_but_first!($tabs, t,
    join _with_ends!($t, $agg_columns) t$t_number
      on t$t_number.ts < t$t_previous.reach and t$t_number.reach > t$t_previous.ts
      _each!($agg_columns, p, and t$t_number.$p is t$t_previous.$p))
  where max(t0.ts _each_but_first!($tabs, t, , t$t_number.ts))
    < min(t0.reach _each_but_first!($tabs, t, , t$t_number.reach))
);

-- The same for two tables whose columns have other names.
create perfetto macro _interval_intersect_with_col_names(
  tab1 TableOrSubquery, id_col1 ColumnName, ts_col1 ColumnName, dur_col1 ColumnName,
  tab2 TableOrSubquery, id_col2 ColumnName, ts_col2 ColumnName, dur_col2 ColumnName, agg_columns ColumnNameList
) returns TableOrSubquery as
_interval_intersect!((
  (select $id_col1 as id, $ts_col1 as ts, $dur_col1 as dur _each!($agg_columns, p, , $p) from $tab1),
  (select $id_col2 as id, $ts_col2 as ts, $dur_col2 as dur _each!($agg_columns, p, , $p) from $tab2)
), $agg_columns);

-- The parts of a table's intervals that lie in one stretch of time. Columns: id, ts, dur.
create perfetto macro _interval_intersect_single(ts Expr, dur Expr, t TableOrSubquery) returns TableOrSubquery as (
  select id, max(ts, from_ts) as ts, min(stop, from_ts + for_dur) - max(ts, from_ts) as dur
  from _with_ends!($t, ()), (select $ts as from_ts, $dur as for_dur)
  where reach > from_ts and ts < from_ts + max(for_dur, 1)
);

-- Cuts time at each start and end of an interval, and numbers the pieces from 1 as group_id. Gives a row for each
-- interval that covers a piece, and one with interval_ends_at_ts for each that ends where the piece begins.
-- Columns: ts, dur, group_id, id, interval_ends_at_ts.
create perfetto macro interval_self_intersect(intervals TableOrSubquery) returns TableOrSubquery as (
  with _cuts as (
    select ts, lead(ts, 1, ts) over (order by ts) - ts as dur, row_number() over (order by ts) as group_id
    from (select +ts as ts from _with_ends!($intervals, ()) union all select stop from _with_ends!($intervals, ()))
    group by ts
  )
  select c.ts, c.dur, c.group_id, i.id, c.ts = i.stop as interval_ends_at_ts
  from _cuts c join _with_ends!($intervals, ()) i on c.ts between i.ts and i.stop
  order by c.ts, i.id
);
