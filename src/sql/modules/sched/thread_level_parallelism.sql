-- Counts over time. Each holds from its row's ts until the next row's.
include perfetto module intervals.overlap;

-- The threads in the state R. Those that were preempted, R+, are not among them.
create perfetto table sched_runnable_thread_count as
select ts, value as runnable_thread_count
from intervals_overlap_count!((select ts, dur from thread_state where state = 'R'), ts, dur)
order by ts;

-- The threads in the state D.
create perfetto table sched_uninterruptible_sleep_thread_count as
select ts, value as uninterruptible_sleep_thread_count
from intervals_overlap_count!((select ts, dur from thread_state where state = 'D'), ts, dur)
order by ts;

-- The CPUs that are not idle.
create perfetto table sched_active_cpu_count as
select ts, value as active_cpu_count
from intervals_overlap_count!((select ts, dur from sched where utid > 0), ts, dur)
order by ts;
