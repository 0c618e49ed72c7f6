-- How long threads spent in each state. A state that has not ended when the trace does is left out.
include perfetto module intervals.intersect;

-- For each thread and state: time_in_state, and that as a whole percentage of total_runtime, the time in all states.
create perfetto table sched_time_in_state_for_thread as
select utid, total_runtime, state, time_in_state, time_in_state * 100 / total_runtime as percentage_in_state
from (
  select utid, state, sum(dur) as time_in_state, sum(sum(dur)) over (partition by utid) as total_runtime
  from thread_state where dur >= 0 group by utid, state
);

-- A row for each thread, with those percentages side by side. Each is rounded down, or NULL for no time at all.
create perfetto table sched_percentage_of_time_in_state as
select utid,
  sum(percentage_in_state) filter (where state = 'Running') as running,
  sum(percentage_in_state) filter (where state = 'R') as runnable,
  sum(percentage_in_state) filter (where state = 'R+') as runnable_preempted,
  sum(percentage_in_state) filter (where state = 'S') as sleeping,
  sum(percentage_in_state) filter (where state = 'D') as uninterruptible_sleep,
  sum(time_in_state) filter (where state not in ('Running', 'R', 'R+', 'S', 'D')) * 100 / sum(time_in_state) as other
from sched_time_in_state_for_thread
group by utid;

-- The rows of one thread or CPU follow each other, so the first that counts is the last that began by then.
create perfetto macro _rows_during(spans Table, owner ColumnName, id Expr, ts Expr, dur Expr)
returns TableOrSubquery as (
  select *, min(ts + dur, $ts + $dur) - max(ts, $ts) as shared_dur
  from $spans
  where $owner = $id and dur > 0 and ts < $ts + $dur and ts + dur > $ts
    and ts >= coalesce((select ts from $spans where $owner = $id and ts <= $ts order by ts desc limit 1), $ts)
);

-- One thread's time in each state during a stretch of time.
create perfetto function sched_time_in_state_for_thread_in_interval(ts LONG, dur LONG, utid LONG)
returns table(state STRING, io_wait BOOL, blocked_function STRING, dur LONG) as
select state, io_wait, blocked_function, sum(shared_dur) as dur
from _rows_during!(thread_state, utid, $utid, $ts, $dur)
group by state, io_wait, blocked_function
order by 4 desc;

-- The same, for each CPU that it ran on.
create perfetto function sched_time_in_state_and_cpu_for_thread_in_interval(ts LONG, dur LONG, utid LONG)
returns table(state STRING, io_wait BOOL, cpu LONG, blocked_function STRING, dur LONG) as
select state, io_wait, cpu, blocked_function, sum(shared_dur) as dur
from _rows_during!(thread_state, utid, $utid, $ts, $dur)
group by state, io_wait, cpu, blocked_function
order by 5 desc;

-- One CPU's time during a stretch, by the state in which the threads that ran there then left it.
create perfetto function sched_time_in_state_for_cpu_in_interval(cpu LONG, ts LONG, dur LONG)
returns table(end_state STRING, dur LONG) as
select end_state, sum(min(ts + dur, $ts + $dur) - max(ts, $ts)) as dur
from sched
where cpu = $cpu and dur > 0 and ts < $ts + $dur and ts + dur > $ts
group by end_state;
