"""Weft's SQL modules, and the tables of samples and of Android that they read, have the rows of Perfetto's.

It runs where TRACE_PROCESSOR names Perfetto's trace processor. It takes the Android traces beside the checkout, and
every file in the folder that PERFETTO_TRACES names. docs/reference/modules.md lists the differences allowed here.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import weft_test

TRACE_PROCESSOR = os.environ.get("TRACE_PROCESSOR", "")
MODULES = """
    time.conversion counters.intervals intervals.intersect intervals.overlap slices.with_context slices.self_dur
    slices.stack slices.hierarchy slices.flat_slices slices.cpu_time slices.time_in_state sched.with_context
    sched.time_in_state sched.runnable sched.latency sched.states sched.thread_level_parallelism linux.cpu.frequency
    linux.cpu.idle linux.cpu.utilization.* linux.memory.process linux.perf.samples stacks.cpu_profiling
    android.startup.startups android.binder android.frames.timeline android.memory.process
    android.memory.heap_profile.summary_tree""".split()

# The two programs number their rows differently, so an id is compared by what its row holds.
IDENTITIES = {
    "thread": "select utid, tid from thread",
    "process": "select upid, pid from process",
    "slice": "select id, ts, dur, name from slice",
    "state": "select s.id, ts, tid, state from thread_state s join thread using (utid)",
    "sched": "select id, ts, cpu from sched",
    "counter": "select id, ts, value from counter",
    "cpu": "select ucpu, cpu from cpu",
    "startup": "select startup_id, ts from android_startups",
}
# What an id refers to, by the name of its column. One that refers to None is not compared.
REFERENCES = {
    r"(\w+_)?utid": "thread",
    r"(\w+_)?upid": "process",
    r"(slice|root|parent|binder_txn|binder_reply|do_frame|draw_frame|\w+_timeline|oom_adj)_id": "slice",
    r"thread_state_id|\w*runnable\w*_id": "state",
    r"sched_id": "sched",
    r"ucpu": "cpu",
    r"startup_id": "startup",
    r"(\w+_)?(track|arg_set|stack|callsite)_id": None,
}

# The middle half of the trace, the busiest thread, and a deep slice.
MIDDLE = "(select min(ts) + (max(ts) - min(ts)) / 4 from sched), (select (max(ts) - min(ts)) / 2 from sched)"
THREAD = "(select utid from sched join thread using (utid) where tid group by utid order by sum(dur) desc limit 1)"
PROCESS = f"(select upid from thread where utid = {THREAD})"
DEEP = "(select {} from slice_with_stack_id where depth = 2 and dur > 0 order by dur desc, ts limit 1)"
STARTUP = "(select startup_id from android_startups order by ts limit 1)"
TOPS = "(select id, ts, dur, utid from thread_slice where depth = 0 and dur > 0)"
RUNS = "(select id, ts, dur, utid, cpu from sched where dur > 0 and utid > 0)"
ONE_CPU = "(select id, ts, dur from sched where dur > 0 and cpu = 1)"
# Weft has one frame where Perfetto has one for each process, and spells C++'s names and nameless frames otherwise.
TREE = """(
    select iif(t.name glob '*[(+]*' or t.name glob '0x*', '', ifnull(t.name, '')) as name,
        ltrim(ifnull(t.mapping_name, ''), '/') as binary, ltrim(ifnull(p.mapping_name, ''), '/') as caller,
        sum(t.self_{1}) as own, sum(t.cumulative_{1}) as total
    from {0} t left join {0} p on p.id = t.parent_id group by 1, 2, 3)"""


class Source(NamedTuple):
    sql: str  # What to select from.
    id_is: str | None = None  # What its column `id` refers to.
    ignored: str = ""
    rough: str = ""  # Columns that Perfetto rounds, or leaves NULL where Weft has a value.


UTILIZATION = "awake_utilization awake_unnormalized_utilization"

# The two read the start of a trace and some kernel events differently. So these are compared on the copy that Weft
# writes, in which both find the same slices, counters and states.
OF_THE_COPY = [
    Source("(select time_to_ms(ts) as a, time_from_min(depth) as b, time_to_days(ts) as c from slice)"),
    Source("counter_leading_intervals!((select c.* from counter c join cpu_counter_track t on t.id = track_id"
           " where name = 'cpufreq'))", "counter"),
    Source("(select ts, dur, utid, id_0 as slice_id, id_1 as sched_id"
           f" from _interval_intersect!(({TOPS}, {RUNS}), (utid)))"),
    Source(f"_interval_intersect_single!({MIDDLE}, {ONE_CPU})", "sched"),
    Source(f"interval_self_intersect!((select * from {TOPS} order by dur desc, ts limit 200))", "slice"),
    Source(f"intervals_overlap_count!({TOPS}, ts, dur)"),
    Source(f"intervals_overlap_count_by_group!({RUNS}, ts, dur, cpu)"),
    Source(f"_intervals_overlap_in_table!({TOPS})"),
    Source(f"interval_merge_overlapping!({RUNS}, 1000)"),
    Source(f"interval_merge_overlapping_partitioned!({RUNS}, (cpu))"),
    Source("thread_or_process_slice", "slice"),
    Source("(select d.* from slice_self_dur d join slice s using (id) where s.dur >= 0)", "slice"),
    Source("slice_with_stack_id", "slice"),
    Source(f"ancestor_slice_by_stack({DEEP.format('stack_id')})", "slice"),
    Source(f"descendant_slice_by_stack({DEEP.format('stack_id')})", "slice"),
    Source(f"_slice_ancestor_and_self({DEEP.format('id')})", "slice"),
    Source(f"_slice_descendant_and_self({DEEP.format('id')})", "slice"),
    Source("_slice_remove_nulls_and_reparent!((select id, parent_id, depth, iif(depth = 1, null, name) as name"
           " from slice), name)", "slice", ignored="depth"),
    Source("(select f.* from _slice_flattened f join slice s on s.id = f.slice_id where s.dur >= 0)"),
    Source("thread_slice_cpu_time", "slice"),
    Source("thread_slice_cpu_cycles", "slice", rough="millicycles megacycles"),
    Source("thread_slice_time_in_state", "slice", rough="io_wait blocked_function"),
    Source("sched_with_thread_process", "sched"),
    Source("(select * from sched_time_in_state_for_thread where time_in_state > 0)",
           rough="total_runtime time_in_state percentage_in_state"),
    Source("(select utid, running, runnable, runnable_preempted, nullif(sleeping, 0) as sleeping,"
           " uninterruptible_sleep from sched_percentage_of_time_in_state)"),
    Source(f"sched_time_in_state_for_thread_in_interval({MIDDLE}, {THREAD})"),
    Source(f"sched_time_in_state_and_cpu_for_thread_in_interval({MIDDLE}, {THREAD})"),
    Source(f"sched_time_in_state_for_cpu_in_interval(1, {MIDDLE})"),
    Source("sched_previous_runnable_on_thread", "state"),
    Source("sched_latency_for_running_interval"),
    Source("sched_runnable_thread_count"),
    Source("sched_uninterruptible_sleep_thread_count"),
    Source("sched_active_cpu_count"),
    Source("cpu_frequency_counters", "counter", ignored="ucpu"),
    Source("cpu_idle_counters", "counter"),
    *(Source(f"(select * from cpu_cycles{each}{interval} where {key} is not null)", "slice", ignored="avg_freq",
             rough="millicycles megacycles cpu")
      for each, key in (("", 1), ("_per_cpu", "ucpu"), ("_per_process", "upid"), ("_per_thread", "utid"),
                        ("_per_thread_per_cpu", "utid"), ("_per_thread_slice", "id"))
      for interval in ("", f"_in_interval({MIDDLE})")),
    *(Source(f"cpu{each}_utilization_in_interval({MIDDLE})", rough=UTILIZATION)
      for each in ("", "_process", "_thread")),
    # Perfetto loses what runs across the end of a period, so these have one period.
    *(Source(f"(select ts, 1e9 * utilization as a, 1e9 * unnormalized_utilization as b from {periods})", rough="a b")
      for periods in (f"cpu_utilization_per_period({10**15})",
                      f"cpu_process_utilization_per_period({10**15}, {PROCESS})",
                      f"cpu_thread_utilization_per_period({10**15}, {THREAD})")),
    Source("memory_rss_and_swap_per_process", ignored="dur"),
    Source("(select * from memory_oom_score_with_rss_and_swap_per_process where ts < trace_end())", ignored="dur",
           rough="process_name"),
    Source("cpu_profiling_samples", ignored="source"),
    Source(TREE.format("cpu_profiling_summary_tree", "count")),
]

OF_THE_ORIGINAL = [
    Source("(select ts, utid, sched_state_io_to_human_readable_string(state, io_wait) as words, blocked_function"
           " from thread_state where io_wait is not null)"),
    Source("android_logs"),
    Source("package_list"),
    Source("perf_sample", ignored="perf_session_id"),
    Source("heap_profile_allocation", ignored="heap_name"),
    Source("expected_frame_timeline_slice", "slice"),
    Source("actual_frame_timeline_slice", "slice", ignored="jank_tag_experimental jank_score latched_unsignaled_count"
           " addressable_unsignaled_latch_count latched_fence_state"),
    Source("cpu_profiling_samples", ignored="source"),
    Source(TREE.format("cpu_profiling_summary_tree", "count")),
    Source(TREE.format("linux_perf_samples_summary_tree", "count")),
    Source(TREE.format("android_heap_profile_summary_tree", "size")),
    Source("android_startups"),
    Source("android_startup_processes"),
    Source("android_startup_threads"),
    Source("android_thread_slices_for_all_startups"),
    Source("android_class_loading_for_startup"),
    Source(f"android_slices_for_startup_and_slice_name({STARTUP}, 'a*')"),
    Source(f"android_binder_transaction_slices_for_startup({STARTUP}, 1e5)", "slice"),
    Source(f"(select android_sum_dur_for_startup_and_slice({STARTUP}, '*r*') as a,"
           f" android_sum_dur_on_main_thread_for_startup_and_slice({STARTUP}, '*r*') as b)"),
    Source("android_binder_txns"),
    Source("android_binder_metrics_by_process"),
    Source("android_sync_binder_thread_state_by_txn"),
    Source("android_sync_binder_blocked_functions_by_txn"),
    Source("android_frames", rough="upid expected_frame_timeline_count"),
    Source("android_frames_layers", rough="upid"),
    Source("android_frames_choreographer_do_frame", "slice"),
    Source("android_frames_draw_frame", "slice"),
    Source("android_first_frame_after(0)"),
]
INCLUDES = "".join(f"include perfetto module {module};\n" for module in MODULES)


def ask_weft(trace, sql):
    return weft_test.weft("query", trace, sql, "--format", "csv").stdout


def ask_perfetto(trace, sql):
    return weft_test.run(TRACE_PROCESSOR, "-Q", sql, trace, timeout=3000).stdout


def evened(cell):
    """Perfetto cuts what a kworker was doing off its name, names a nameless slice, and indents some logs."""
    if isinstance(cell, str):
        return re.sub(r"^(kworker/[^-+]*).*|^\[empty slice name\]$", r"\1", cell).strip() or None
    return float(f"{cell:.9g}") if isinstance(cell, float) else cell


def all_rows(ask, trace, selects):
    """The rows of each select. Perfetto's CSV escapes nothing, so each row travels as JSON in hexadecimal."""
    script = INCLUDES
    for number, (columns, source) in enumerate(selects):
        script += f"create perfetto table t{number} as select hex(json_array({number}, {columns})) as x from {source};"
    script += " union all ".join(f"select x from t{number}" for number in range(len(selects)))
    rows = [[] for _ in selects]
    for line in ask(trace, script).split()[1:]:
        number, *cells = json.loads(bytes.fromhex(line.strip('"')).decode(errors="replace"))
        rows[number].append([evened(cell) for cell in cells])
    return rows


def reference_of(column, source):
    """The key in IDENTITIES, None for an id that is not compared, or "" for a plain value."""
    found = (kind for pattern, kind in REFERENCES.items() if re.fullmatch(pattern, column))
    return source.id_is if column == "id" else next(found, "")


def compared_columns(sources):
    """For each source, the columns that Perfetto has, with the rough ones last."""
    script = INCLUDES + "".join(f"select * from {source.sql} limit 0;" for source in sources)
    for header, source in zip(ask_perfetto(os.devnull, script).replace('"', "").split(), sources, strict=True):
        names = [name for name in header.split(",") if name not in source.ignored.split()]
        yield sorted((name for name in names if reference_of(name, source) is not None),
                     key=lambda name, source=source: name in source.rough.split())


def results(ask, trace, sources, columns):
    """For each source, its rows with their ids replaced."""
    selects = [tuple(sql.removeprefix("select ").split(" from ", 1)) for sql in IDENTITIES.values()]
    selects += [(", ".join(names), source.sql) for names, source in zip(columns, sources)]
    rows = all_rows(ask, trace, selects)
    held = {kind: {row[0]: tuple(row[1:]) for row in table} for kind, table in zip(IDENTITIES, rows)}
    for table, names, source in zip(rows[len(IDENTITIES):], columns, sources):
        kinds = [reference_of(name, source) for name in names]
        yield Counter(tuple(held[kind].get(cell) if kind else cell for kind, cell in zip(kinds, row)) for row in table)


def is_close(ours, theirs):
    """Perfetto adds the -1 of an unfinished state into its sums."""
    return theirs is None or ours == theirs or (
        isinstance(ours, int | float) and abs(ours - theirs) <= (1 if isinstance(ours, int) else 0.01))


def differences(ours, theirs, exact):
    """The rows that only one side has. The cells from `exact` on need only be close."""
    only_ours, only_theirs = ours - theirs, theirs - ours
    ours_by_key = {row[:exact]: row for row in only_ours}
    for row in list(only_theirs):
        if (twin := ours_by_key.get(row[:exact])) and all(map(is_close, twin[exact:], row[exact:])):
            both = min(only_ours[twin], only_theirs[row])
            only_ours[twin] -= both
            only_theirs[row] -= both
    return list(only_ours.elements()), list(only_theirs.elements())


def compare(trace, sources):
    """For each source: its columns, how many rows Weft has, and those that differ."""
    columns = list(compared_columns(sources))
    ours, theirs = (results(ask, trace, sources, columns) for ask in (ask_weft, ask_perfetto))
    for source, names, our_rows, their_rows in zip(sources, columns, ours, theirs):
        exact = sum(name not in source.rough.split() for name in names)
        yield source, names, our_rows.total(), *differences(our_rows, their_rows, exact)


def traces():
    folder = os.environ.get("PERFETTO_TRACES")
    return sorted([*weft_test.SHARED.glob("corpus/proto/android-*"), *(Path(folder).iterdir() if folder else [])])


class Agreement(weft_test.Case):
    def check(self, trace, sources):
        for source, names, _, only_ours, only_theirs in compare(trace, sources):
            with self.subTest(trace=trace.name, source=source.sql):
                self.assertEqual((only_ours[:3], only_theirs[:3]), ([], []), names)

    def test_on_the_originals(self):
        for trace in traces():
            self.check(trace, OF_THE_ORIGINAL)

    def test_on_wefts_copies(self):
        for trace in traces():
            copy = self.folder / f"{trace.name}.pftrace"
            weft_test.weft("convert", trace, "-o", copy)
            self.check(copy, OF_THE_COPY)


if __name__ == "__main__":
    if not TRACE_PROCESSOR or not traces():
        weft_test.skip("it needs TRACE_PROCESSOR, and traces of Android")
    weft_test.main()
