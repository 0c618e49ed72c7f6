-- Counters as intervals.

-- Gives each sample of a table with id, ts, track_id and value the time until its track's next one, or until the
-- trace ends. Of a run of equal values it keeps the first two, and the last if another value follows.
-- Columns: id, ts, dur, track_id, value, next_value, and delta_value, which is the change from the row before.
create perfetto macro counter_leading_intervals(counter_table TableOrSubquery) returns TableOrSubquery as (
  select id, ts, lead(ts, 1, trace_end()) over in_time - ts as dur, track_id, value,
    lead(value) over in_time as next_value, value - lag(value) over in_time as delta_value
  from (
    select id, ts, track_id, value,
      value = lag(value) over in_time and value = lag(value, 2) over in_time
        and value = lead(value, 1, value) over in_time as is_repeat
    from $counter_table
    window in_time as (partition by track_id order by ts, id)
  )
  where is_repeat is not 1
  window in_time as (partition by track_id order by ts, id)
);
