-- The samples of running threads, from whichever profiler.
include perfetto module stacks.tree;

-- `id` is that in `sample`, and `source` is the format of its file.
create perfetto view cpu_profiling_samples as
select s.id, s.ts, s.utid, t.tid, t.name as thread_name, cpu.ucpu, s.cpu, s.callsite_id, f.format as source
from perf_sample s
join trace_file f on f.id = s.perf_session_id
left join thread t on t.utid = s.utid
left join cpu on cpu.cpu = s.cpu and cpu.file_id = f.id;

-- A row for each call site: self_count samples were taken in it, and cumulative_count in it or in what it called.
create perfetto table cpu_profiling_summary_tree as _sample_tree!(perf_sample);
