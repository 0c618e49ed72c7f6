-- What came before a thread ran.

-- For each finished 'Running' row of thread_state, two earlier rows of its thread: prev_runnable_id, the last in which
-- it waited for a CPU, and prev_wakeup_runnable_id, the last that began with another thread waking it.
create perfetto table sched_previous_runnable_on_thread as
select id, prev_runnable_id, prev_wakeup_runnable_id
from (
  select id, state,
    max(iif(state = 'Running', null, id)) over so_far as prev_runnable_id,
    max(iif(waker_utid is not null and irq_context is not 1, id, null)) over so_far as prev_wakeup_runnable_id
  from thread_state
  where state in ('Running', 'R', 'R+') and dur >= 0
  window so_far as (partition by utid order by id)
)
where state = 'Running';
