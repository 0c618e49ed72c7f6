-- One count of rows for each module that walks intervals or trees, for modules.c. None may be 0.

-- counters.intervals
include perfetto module counters.intervals; select count(*) from counter_leading_intervals!(counter);
-- intervals.intersect
include perfetto module intervals.intersect; select min((select count(*) from _interval_intersect!(((select id, ts, dur, utid from thread_slice), thread_state), (utid))), (select count(*) from interval_self_intersect!(slice)));
-- intervals.overlap
include perfetto module intervals.overlap; select min((select count(*) from intervals_overlap_count!(slice, ts, dur)), (select count(*) from interval_merge_overlapping_partitioned!(slice, (track_id))));
-- slices.stack
include perfetto module slices.stack; select count(*) from ancestor_slice_by_stack((select max(stack_id) from slice where name = 'binder reply'));
-- slices.hierarchy
include perfetto module slices.hierarchy; select count(*) from _slice_remove_nulls_and_reparent!((select id, parent_id, nullif(name, 'binder reply') as name from slice), name);
-- slices.flat_slices
include perfetto module slices.flat_slices; select count(*) from _slice_flattened;
-- slices.cpu_time
include perfetto module slices.cpu_time; select min((select count(*) from thread_slice_cpu_time), (select count(*) from thread_slice_cpu_cycles));
-- slices.time_in_state
include perfetto module slices.time_in_state; select count(*) from thread_slice_time_in_state;
-- sched.time_in_state
include perfetto module sched.time_in_state; select count(*) from sched_percentage_of_time_in_state;
-- sched.runnable
include perfetto module sched.runnable; select count(*) from sched_previous_runnable_on_thread;
-- sched.latency
include perfetto module sched.latency; select count(*) from sched_latency_for_running_interval;
-- sched.thread_level_parallelism
include perfetto module sched.thread_level_parallelism; select min((select count(*) from sched_runnable_thread_count), (select count(*) from sched_active_cpu_count));
-- linux.cpu.idle
include perfetto module linux.cpu.idle; select count(*) from cpu_idle_counters;
-- linux.cpu.utilization.*
include perfetto module linux.cpu.utilization.*; select min((select count(*) from cpu_cycles_per_thread_slice), (select count(*) from cpu_utilization_per_period(1000000)), (select count(*) from cpu_cycles_per_thread_slice_in_interval(trace_start(), trace_dur())));
-- linux.memory.process
include perfetto module linux.memory.process; select count(*) from memory_rss_and_swap_per_process;
-- stacks.cpu_profiling
include perfetto module stacks.cpu_profiling; select count(*) from cpu_profiling_summary_tree;
-- android.frames.timeline
include perfetto module android.frames.timeline; select count(*) from android_frames;
-- android.startup.startups
include perfetto module android.startup.startups; select count(*) from android_thread_slices_for_all_startups;
-- android.binder
include perfetto module android.binder; select min((select count(*) from android_binder_txns), (select count(*) from android_sync_binder_thread_state_by_txn));
-- android.memory.process
include perfetto module android.memory.process; select count(*) from memory_oom_score_with_rss_and_swap_per_process;
