-- What slices took of the CPU. It needs the scheduler's events.
include perfetto module slices.with_context;
include perfetto module linux.cpu.utilization.slice;

-- For each finished slice of a thread that ran during it: cpu_time, for how long.
create perfetto table thread_slice_cpu_time as
select s.id, s.name, s.utid, s.thread_name, s.upid, s.process_name,
  sum(min(s.ts + s.dur, r.ts + r.dur) - max(s.ts, r.ts)) as cpu_time
from thread_slice s
join sched r on r.utid = s.utid and r.ts < s.ts + s.dur and r.ts + r.dur > s.ts
where s.dur > 0 and r.dur > 0 and s.utid > 0
group by s.id;

create perfetto view thread_slice_cpu_cycles as select * from cpu_cycles_per_thread_slice;
