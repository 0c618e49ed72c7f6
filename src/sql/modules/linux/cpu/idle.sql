-- The idle state of each CPU.
include perfetto module counters.intervals;

-- A row for each stretch of time. `idle` is -1 while the CPU is active, and the greater the deeper it sleeps.
create perfetto table cpu_idle_counters as
select c.id, c.track_id, c.ts, c.dur, cast(iif(c.value = 0xffffffff, -1, c.value) as int) as idle, t.cpu
from counter_leading_intervals!((
  select id, ts, track_id, value from counter
  where track_id in (select id from cpu_counter_track where name = 'cpuidle')
)) c
join cpu_counter_track t on t.id = c.track_id
order by c.id;
