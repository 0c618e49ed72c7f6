-- The rows of `sched` with the names of their thread and process.
create view if not exists sched_with_thread_process as
select s.id, s.ts, s.dur, s.utid, t.name as thread_name, t.upid, p.name as process_name, s.cpu, s.end_state, s.priority
from sched s join thread t using (utid) left join process p using (upid);
