-- Slices with their thread and process. thread_slice and process_slice are there without this module.

-- The rows of both. Those of a process have NULL for the thread.
create view if not exists thread_or_process_slice as
select id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid, process_name, upid, pid, depth,
  parent_id, arg_set_id, end_ts, self_dur
from thread_slice
union all
select id, ts, dur, category, name, track_id, track_name, null, null, null, process_name, upid, pid, depth,
  parent_id, arg_set_id, end_ts, self_dur
from process_slice;
