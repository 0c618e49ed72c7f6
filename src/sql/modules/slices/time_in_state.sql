-- What a slice's thread was doing during it. It needs the scheduler's events.
include perfetto module slices.with_context;
include perfetto module intervals.intersect;

-- For each finished slice of a thread: dur, the time in each state, told apart by io_wait and blocked_function too.
create perfetto table thread_slice_time_in_state as
select s.id, s.name, s.utid, s.thread_name, s.upid, s.process_name, t.state, t.io_wait, t.blocked_function,
  sum(min(s.ts + s.dur, t.ts + t.dur) - max(s.ts, t.ts)) as dur
from thread_slice s
join thread_state t on t.utid = s.utid and t.ts < s.ts + s.dur and t.ts + t.dur > s.ts
where s.dur > 0 and t.dur > 0 and s.utid > 0
group by s.id, t.state, t.io_wait, t.blocked_function;
