-- The samples of running threads that have a stack, from whichever profiler.
include perfetto module stacks.tree;

-- Those taken by time, cycles or instructions, and not at events such as a switch. `id` is that in `sample`, and
-- `source` is the format of its file.
create perfetto view cpu_profiling_samples as
select s.id, s.ts, s.utid, t.tid, t.name as thread_name, cpu.ucpu, s.cpu, s.callsite_id, f.format as source
from sample s
join trace_file f on f.id = s.file_id
left join thread t on t.utid = s.utid
left join cpu on cpu.cpu = s.cpu and cpu.file_id = f.id
where s.measures_cpu and s.ts is not null and s.callsite_id is not null;

-- A row for each call site: self_count samples were taken in it, and cumulative_count in it or in what it called.
create perfetto table cpu_profiling_summary_tree as _sample_tree!(cpu_profiling_samples);
