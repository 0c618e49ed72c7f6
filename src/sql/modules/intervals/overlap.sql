-- How the intervals of one table overlap each other. One whose duration is -1 never ends.
include perfetto module intervals.intersect;

-- How many intervals of each group are open, from each time at which one begins or ends until the next.
-- Columns: ts, value, group_name.
create perfetto macro intervals_overlap_count_by_group(
  segments TableOrSubquery, ts_column ColumnName, dur_column ColumnName, group_column ColumnName
) returns TableOrSubquery as (
  select _at as ts, sum(sum(_change)) over (partition by _group order by _at) as value, _group as group_name
  from (
    select +$ts_column as _at, 1 as _change, $group_column as _group from $segments
    union all
    select $ts_column + $dur_column, -1, $group_column from $segments where $dur_column >= 0
  )
  group by _group, _at
  order by _at
);

-- The same for all intervals together. Columns: ts, value.
create perfetto macro intervals_overlap_count(segments TableOrSubquery, ts_column ColumnName, dur_column ColumnName)
returns TableOrSubquery as (
  select ts, value from intervals_overlap_count_by_group!($segments, $ts_column, $dur_column, 0)
);

-- Whether any two finished intervals of a table with ts and dur overlap: a value, or a table with has_overlaps.
create perfetto macro _intervals_overlap_in_table(intervals TableOrSubquery) returns Expr as (
  select count(*) > 0 as has_overlaps
  from intervals_overlap_count!((select ts, dur from $intervals where dur >= 0), ts, dur)
  where value > 1
);

-- A new stretch begins with each interval that starts more than `gap` after all earlier ones have ended.
create perfetto macro _merge_intervals(intervals TableOrSubquery, gap Expr, partitions ColumnNameList)
returns TableOrSubquery as (
  select min(ts) as ts, max(_stop) - min(ts) as dur _each!($partitions, p, , $p)
  from (
    select ts, _stop _each!($partitions, p, , $p),
      sum(_begins) over (partition by null _each!($partitions, p, , $p) order by ts) as _stretch
    from (
      select ts, _stop _each!($partitions, p, , $p),
        ts - ($gap) <= max(_stop) over (
          partition by null _each!($partitions, p, , $p) order by ts
          rows between unbounded preceding and 1 preceding
        ) is not 1 as _begins
      from (select ts, iif(dur < 0, trace_end(), ts + dur) as _stop _each!($partitions, p, , $p) from $intervals)
    )
  )
  group by _each!($partitions, p, $p,) _stretch
);

-- Joins intervals that overlap, touch, or lie at most `epsilon` apart. Columns: ts, dur.
create perfetto macro interval_merge_overlapping(intervals TableOrSubquery, epsilon Expr) returns TableOrSubquery as
_merge_intervals!($intervals, $epsilon, ());

-- Joins those that overlap or touch and are equal in the listed columns. Columns: ts, dur, and those.
create perfetto macro interval_merge_overlapping_partitioned(intervals TableOrSubquery, partition_columns ColumnNameList)
returns TableOrSubquery as _merge_intervals!($intervals, 0, $partition_columns);
