-- How long threads waited for a CPU.
include perfetto module sched.runnable;

-- For each time that a thread ran, as a row of thread_state and one of sched: the row of thread_state in which it last
-- waited for a CPU before that, and latency_dur, how long that was.
create perfetto table sched_latency_for_running_interval as
select running.id as thread_state_id, s.id as sched_id, running.utid, waiting.id as runnable_latency_id,
  waiting.dur as latency_dur
from sched_previous_runnable_on_thread p
join thread_state running on running.id = p.id
join thread_state waiting on waiting.id = p.prev_runnable_id
join sched s on s.utid = running.utid and s.ts = running.ts and s.dur = running.dur
order by running.id;
