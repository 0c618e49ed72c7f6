-- The cycles that slices of threads took. They are NULL for a slice that did not finish, during which its thread did
-- not run, or during which it ran at a frequency that is not known.
include perfetto module linux.cpu.utilization.general;
include perfetto module slices.with_context;

create perfetto macro _cycles_of_slices(slices TableOrSubquery, runs TableOrSubquery) returns Select as
select id, name, utid, thread_name, upid, process_name, millicycles, millicycles / 1000000000 as megacycles
from (
  select s.id, s.name, s.utid, s.thread_name, s.upid, s.process_name,
    iif(count(r.freq) = count(*), sum((min(s.ts + s.dur, r.ts + r.dur) - max(s.ts, r.ts)) * r.freq / 1000), null)
      as millicycles
  from $slices s
  left join $runs r on r.utid = s.utid and r.ts < s.ts + s.dur and r.ts + r.dur > s.ts and s.dur > 0
  group by s.id
);

create perfetto table cpu_cycles_per_thread_slice as _cycles_of_slices!(thread_slice, _cpu_runs);

-- For the slices that overlap a stretch of time, and of that stretch alone.
create perfetto function cpu_cycles_per_thread_slice_in_interval(ts LONG, dur LONG) returns table(
  id LONG, name STRING, utid LONG, thread_name STRING, upid LONG, process_name STRING, millicycles LONG, megacycles LONG
) as
_cycles_of_slices!(
  (select * from thread_slice where dur > 0 and ts < $ts + $dur and end_ts > $ts), _cpu_runs_during!($ts, $dur)
);
