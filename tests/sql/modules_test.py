"""The SQL modules, on traces small enough to work their rows out by hand, and on random intervals."""

import json
import random
import re

import weft_test
from builders import message, packet
from weft_test import query, weft

MODULES = weft_test.SOURCE / "src/sql/modules"


def ftrace(*events):
    """Each event is (microseconds after 1 s, task-tid, tgid, cpu, text)."""
    lines = [f"{task} ({tgid:5}) [{cpu:03}] ..... {1 + us / 1e6:.6f}: {text}" for us, task, tgid, cpu, text in events]
    return "# tracer: nop\n" + "\n".join(lines) + "\n"


def switch(old, state, new):
    (old_name, old_tid), (new_name, new_tid) = old.split("-"), new.split("-")
    return (f"sched_switch: prev_comm={old_name} prev_pid={old_tid} prev_prio=120 prev_state={state} ==> "
            f"next_comm={new_name} next_pid={new_tid} next_prio=120")


def mark(text):
    return "tracing_mark_write: " + text


# CPU 0 runs "app" for 0-500 and 1200-2000 us, at 1 GHz and from 1500 us at 2 GHz. CPU 1 runs "help" for 200-1100 us, at
# a frequency that is known from 600 us. "outer" is 100-1900 us, and "inner" 300-1300.
BUSY = ftrace(
    (0, "idle-0", 0, 0, "cpu_frequency: state=1000000 cpu_id=0"),
    (0, "idle-0", 0, 0, switch("swapper-0", "R", "app-10")),
    (100, "app-10", 10, 0, mark("B|10|outer")),
    (200, "idle-0", 0, 1, switch("swapper-0", "R", "help-11")),
    (300, "app-10", 10, 0, mark("B|10|inner")),
    (400, "help-11", 10, 1, mark("B|10|task")),
    (500, "app-10", 10, 0, switch("app-10", "S", "swapper-0")),
    (550, "idle-0", 0, 0, "cpu_idle: state=1 cpu_id=0"),
    (600, "help-11", 10, 1, "cpu_frequency: state=500000 cpu_id=1"),
    (700, "help-11", 10, 1, mark("E|10")),
    (1000, "help-11", 10, 1, "sched_waking: comm=app pid=10 prio=120 target_cpu=000"),
    (1100, "help-11", 10, 1, switch("help-11", "D", "swapper-0")),
    (1150, "idle-0", 0, 0, "cpu_idle: state=4294967295 cpu_id=0"),
    (1200, "idle-0", 0, 0, switch("swapper-0", "R", "app-10")),
    (1300, "app-10", 10, 0, mark("E|10")),
    (1500, "app-10", 10, 0, "cpu_frequency: state=2000000 cpu_id=0"),
    (1900, "app-10", 10, 0, mark("E|10")),
    (2000, "app-10", 10, 0, switch("app-10", "S", "swapper-0")),
)
APP = "(select utid from thread where tid = 10)"
SINCE = "(ts - trace_start()) / 1000"


def event(name, ts, dur, pid, tid=None):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": pid, "tid": tid or pid}


def process(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}


def counter(name, ts, value):
    return (ts, "app-10", 10, 0, mark(f"C|10|{name}|{value}"))


def flow(number, start, end):
    return [{"ph": phase, "name": "f", "cat": "f", "bp": "e", "id": number, "ts": at["ts"], "pid": at["pid"],
             "tid": at["tid"]} for phase, at in (("s", start), ("f", end))]


class Modules(weft_test.Case):
    def expect(self, trace, module, sql, rows):
        for flags in ([], ["--no-fast-path"]):
            found = query(trace, f"include perfetto module {module}; {sql}", *flags)
            self.assertEqual(";".join(",".join(row) for row in found), rows, sql)

    def test_time_and_states(self):
        trace = self.write("busy.txt", BUSY)
        self.expect(trace, "time.conversion", "select time_from_min(2), time_to_ms(2999999), time_to_days("
                    "time_from_hours(49)), time_from_us(time_to_s(time_from_ms(3000)))", "120000000000,2,2,3000")
        self.expect(trace, "sched.states", "select sched_state_io_to_human_readable_string('D', 1), "
                    "sched_state_to_human_readable_string('?')", "Uninterruptible Sleep (IO),?")

    def test_scheduler(self):
        trace = self.write("busy.txt", BUSY)
        self.expect(trace, "sched.time_in_state", "select state, total_runtime, time_in_state, percentage_in_state "
                    "from "
                    f"sched_time_in_state_for_thread where utid = {APP} order by 1",
                    "R,2000000,200000,10;Running,2000000,1300000,65;S,2000000,500000,25")
        self.expect(trace, "sched.time_in_state", "select running, runnable, runnable_preempted, sleeping from "
                    f"sched_percentage_of_time_in_state where utid = {APP}", "65,10,,25")
        self.expect(trace, "sched.time_in_state", "select state, cpu, dur from "
                    "sched_time_in_state_and_cpu_for_thread_in_"
                    f"interval(trace_start() + 400000, 650000, {APP})", "S,,500000;Running,0,100000;R,,50000")
        self.expect(trace, "sched.time_in_state", "select s.state, s.dur from thread_slice t, sched_time_in_state_for_"
                    "thread_in_interval(t.ts, t.dur, t.utid) s where t.name = 'inner' order by 1",
                    "R,200000;Running,300000;S,500000")
        self.expect(trace, "sched.time_in_state", "select * from sched_time_in_state_for_cpu_in_interval(0, "
                    "trace_start() + "
                    "400000, 200000)", "R,100000;S,100000")
        self.expect(trace, "sched.states", "select count(*), sum(c.cpu = s.cpu) from thread_state s join cpu c using "
                    "(ucpu)", "3,3")
        self.expect(trace, "sched.latency", f"select latency_dur, {SINCE}, prev_wakeup_runnable_id = "
                    "runnable_latency_id "
                    "from sched_latency_for_running_interval join sched on sched.id = sched_id join "
                    "sched_previous_runnable_on_thread p on p.id = thread_state_id", "200000,1200,1")
        for table, rows in (("active_cpu", "0,1;200,2;500,1;1100,0;1200,1;2000,0"), ("runnable_thread",
                                                                                     "1000,1;1200,0"),
                            ("uninterruptible_sleep_thread", "1100,1")):
            self.expect(trace, "sched.thread_level_parallelism", f"select {SINCE}, {table}_count from "
                        f"sched_{table}_count",
                        rows)

    def test_slices(self):
        trace = self.write("busy.txt", BUSY)
        self.expect(trace, "slices.cpu_time", "select name, cpu_time, c.millicycles from thread_slice_cpu_time join "
                    "thread_slice_cpu_cycles c using (id, name) order by 1",
                    "inner,300000,300000000;outer,1100000,1500000000;task,300000,")
        self.expect(trace, "slices.time_in_state", "select state, dur from thread_slice_time_in_state where name = "
                    "'outer'",
                    "R,200000;Running,1100000;S,500000")
        self.expect(trace, "slices.flat_slices", f"select f.name, {SINCE}, f.dur / 1000, (select name from slice "
                    "where id "
                    "= root_id) from _slice_flattened f order by ts",
                    "outer,100,200,outer;inner,300,1000,outer;task,400,300,task;outer,1300,600,outer")
        stack = "(select stack_id from slice_with_stack_id where name = '%s')"
        self.expect(trace, "slices.stack", f"select name from ancestor_slice_by_stack({stack % 'inner'})",
                    "outer;inner")
        self.expect(trace, "slices.stack", f"select name from descendant_slice_by_stack({stack % 'outer'})",
                    "outer;inner")
        self.expect(trace, "slices.hierarchy", "with t(id, parent_id, x) as (values (1, null, null), (2, 1, 'a'), "
                    "(3, 2, "
                    "null), (4, 3, 'b'), (5, 4, 'c')) select * from _slice_remove_nulls_and_reparent!(t, x)",
                    "2,,0,a;4,2,1,b;5,4,2,c")
        self.expect(trace, "slices.*", "create view v as select * from thread_or_process_slice; select count(*) from "
                    "v", "3")

    def test_cpus(self):
        trace = self.write("busy.txt", BUSY)
        self.expect(trace, "linux.cpu.frequency", f"select cpu, {SINCE}, dur / 1000, freq from cpu_frequency_counters "
                    "order by 1, 2", "0,0,1500,1000000;0,1500,500,2000000;1,600,1400,500000")
        self.expect(trace, "linux.cpu.idle", f"select {SINCE}, dur / 1000, idle from cpu_idle_counters",
                    "550,600,1;1150,850,-1")
        for sql, rows in (
            ("* from cpu_cycles", "2050000000,2,2200000,500000,2000000,1138889"),
            ("cpu, millicycles, runtime, avg_freq from cpu_cycles_per_cpu order by 1",
             "0,1800000000,1300000,1384615;1,250000000,900000,500000"),
            (f"megacycles, runtime, min_freq from cpu_cycles_per_thread where utid = {APP}", "1,1300000,1000000"),
            ("runtime from cpu_cycles_per_process", "2200000"),
            ("count(*) from cpu_cycles_per_thread_per_cpu", "2"),
            ("millicycles, runtime from cpu_cycles_in_interval(trace_start() + 1400000, 200000)", "300000000,200000"),
            ("cpu, runtime from cpu_cycles_per_cpu_in_interval(trace_start(), 300000) order by 1", "0,300000;1,100000"),
            ("runtime from cpu_cycles_per_thread_in_interval(trace_start(), 300000) order by 1", "100000;300000"),
            ("runtime from cpu_cycles_per_thread_per_cpu_in_interval(trace_start(), 300000) order by 1",
             "100000;300000"),
            ("runtime from cpu_cycles_per_process_in_interval(trace_start(), 300000)", "400000"),
            ("name, millicycles from cpu_cycles_per_thread_slice_in_interval(trace_start() + 1400000, 200000)",
             "outer,300000000"),
            ("* from cpu_utilization_per_period(1000000)", "1000000000,0.65,1.3;1001000000,0.45,0.9"),
            (f"utilization from cpu_thread_utilization_per_period(1000000, {APP})", "0.25;0.4"),
            (f"unnormalized_utilization from cpu_thread_utilization_per_period(250000, {APP})",
             "1.0;1.0;0.2;1.0;1.0;1.0"),
            (f"unnormalized_utilization from cpu_thread_utilization_per_period(4e5, {APP})", "1.0;0.25;1.0;1.0"),
            (f"unnormalized_utilization from cpu_thread_utilization_per_second({APP})", "0.0013"),
            ("unnormalized_utilization from cpu_process_utilization_per_second((select upid from process where pid = "
             "10))",
             "0.0022"),
            ("unnormalized_utilization from cpu_utilization_per_second", "0.0022"),
            ("* from cpu_utilization_in_interval(trace_start(), 1000000)", "1300000,65.0,130.0"),
            ("thread_name, awake_utilization from cpu_thread_utilization_in_interval(trace_start(), 1000000) order "
             "by 1",
             "app,25.0;help,40.0"),
            ("awake_dur from cpu_process_utilization_in_interval(trace_start(), 1000000)", "1300000"),
        ):
            self.expect(trace, "linux.cpu.utilization.*", "select " + sql, rows)

    def test_counters_and_memory(self):
        samples = [counter("n", 10 * i, value) for i, value in enumerate([5, 5, 5, 5, 7, 7, 7])]
        memory = [counter("mem.rss.anon", 0, 100), counter("mem.swap", 20, 7), counter("oom_score_adj", 30, 900),
                  counter("mem.rss.file", 40, 50), counter("mem.rss.anon", 40, 200)]
        trace = self.write("c.txt", ftrace(*sorted(samples + memory)))
        self.expect(trace, "counters.intervals", f"select {SINCE}, dur / 1000, value, next_value, delta_value from "
                    "counter_leading_intervals!((select * from counters where name = 'n')) order by 1",
                    "0,10,5.0,5.0,;10,20,5.0,5.0,0.0;30,10,5.0,7.0,0.0;40,10,7.0,7.0,2.0;50,10,7.0,,0.0")
        self.expect(trace, "linux.memory.process", f"select {SINCE}, dur / 1000, file_rss, rss, anon_rss_and_swap, "
                    "rss_and_swap from memory_rss_and_swap_per_process",
                    "0,20,,,100,;20,20,,,107,;40,20,50,250,207,257")
        self.expect(trace, "android.memory.process", f"select {SINCE}, dur / 1000, bucket, rss from "
                    "memory_oom_score_with_rss_and_swap_per_process",
                    "0,20,,;20,10,,;30,10,cached,;40,20,cached,250")

    def test_intervals_agree_with_brute_force(self):
        trace = self.write("busy.txt", BUSY)
        chance = random.Random(1)
        tables = [[(i, chance.randrange(300), chance.choice([0, 1, 3, 9, 30]), chance.randrange(2)) for i in range(30)]
                  for _ in range(3)]
        make = "".join(f"create table {name}(id, ts, dur, g); insert into {name} values {', '.join(map(str, rows))};"
                       for name, rows in zip("abc", tables))

        def expect(sql, rows):
            self.expect(trace, "intervals.*", make + sql, ";".join(",".join(map(str, row)) for row in sorted(rows)))

        def held(row):
            return set(range(row[1], row[1] + max(row[2], 1)))

        def shared(*rows):
            times = set.intersection(*map(held, rows))
            return [(*(row[0] for row in rows), min(times), len(times) * all(row[2] for row in rows))] if times else []

        a, b, c = tables
        expect("select id_0, id_1, ts, dur, g from _interval_intersect!((a, b), (g)) order by 1, 2",
               [(*found, x[3]) for x in a for y in b if x[3] == y[3] for found in shared(x, y)])
        expect("select id_0, id_1, id_2, ts, dur from _interval_intersect!((a, (select * from b), c), ()) order by "
               "1, 2, 3",
               [found for x in a for y in b for z in c for found in shared(x, y, z)])
        expect("select id_0, id_1, ts, dur from _interval_intersect_with_col_names!((select id i, ts t, dur d from "
               "a), i, "
               "t, d, b, id, ts, dur, ()) order by 1, 2", [found for x in a for y in b for found in shared(x, y)])
        expect("select 0, * from _interval_intersect_single!(50, 100, a) order by id",
               [found for x in a for found in shared((0, 50, 100), x)])
        ends = {time for x in a for time in (x[1], x[1] + x[2])}
        expect("select * from intervals_overlap_count!(a, ts, dur)",
               [(time, sum(x[1] <= time < x[1] + x[2] for x in a)) for time in ends])
        expect("select ts, id, interval_ends_at_ts from interval_self_intersect!(a)",
               [(time, x[0], int(time == x[1] + x[2])) for time in ends for x in a if x[1] <= time <= x[1] + x[2]])

        def merged(rows, gap):
            stretches = []
            for _, ts, dur, _ in sorted(rows, key=lambda row: row[1]):
                if stretches and ts - gap <= stretches[-1][1]:
                    stretches[-1][1] = max(stretches[-1][1], ts + dur)
                else:
                    stretches.append([ts, ts + dur])
            return [(first, end - first) for first, end in stretches]

        expect("select * from interval_merge_overlapping!(a, 1 + 1)", merged(a, 2))
        expect("select * from interval_merge_overlapping_partitioned!(a, (g)) order by 1, 2, 3",
               [(*row, g) for g in (0, 1) for row in merged([x for x in a if x[3] == g], 0)])
        expect("select _intervals_overlap_in_table!(a), _intervals_overlap_in_table!(interval_merge_overlapping!(a, "
               "0))",
               [(1, 0)])
        expect("select has_overlaps from _intervals_overlap_in_table!(a)", [(1,)])

    def test_trees_of_call_sites(self):
        stacks = (["f", "main"], ["g", "f", "main"], ["g", "f", "main"], ["g", "main"], ["other"])
        text = "".join(f"app 10/10 [000] 1.00000{i}: 1000 cpu-clock:\n" + "".join(f"\t1 {name} "
                                                                                  "(/bin/app)\n" for name in stack)
                       + "\n" for i, stack in enumerate(stacks))
        trace = self.write("perf.txt", text)
        for module, table in (("stacks.cpu_profiling", "cpu_profiling"), ("linux.perf.samples", "linux_perf_samples")):
            self.expect(trace, module, f"select t.name, p.name, t.self_count, t.cumulative_count from "
                        f"{table}_summary_tree t "
                        f"left join {table}_summary_tree p on p.id = t.parent_id order by 1, 2",
                        "f,main,1,3;g,f,2,2;g,main,1,1;main,,0,4;other,,1,1")
        self.expect(trace, "stacks.cpu_profiling", "select count(*), min(tid), min(thread_name) from "
                    "cpu_profiling_samples",
                    "5,10,app")
        heap = ("create view heap_profile_allocation as select callsite_id, 10 size from sample union all "
                "select callsite_id, -10 from sample where id = (select min(id) from sample);")
        rows = query(trace, heap + "include perfetto module android.memory.heap_profile.summary_tree; select name, "
                     "self_size, "
                     "cumulative_size, self_alloc_size, cumulative_alloc_size from android_heap_profile_summary_tree "
                     "where name in ('f', 'main') order by 1")
        self.assertEqual(rows, [["f", "0", "20", "10", "30"], ["main", "0", "30", "0", "40"]])

    def test_android(self):
        call, reply = event("binder transaction", 30, 20, 7), event("binder reply", 35, 10, 2)
        post, receipt = event("binder transaction async", 60, 1, 7), event("binder async rcv", 70, 1, 2)
        events = [
            process(2, "system_server"), process(7, "com.app"), event("launchingActivity#5", 10, 200, 2, 3),
            event("launchingActivity#5:completed:com.app", 215, 0, 2, 3), event("activityStart", 20, 5, 7),
            event("activityResume", 80, 5, 7), event("Lcom/app/Main;", 90, 2, 7),
            event("Choreographer#doFrame 41", 100, 10, 7), event("DrawFrames 41", 108, 12, 7, 8),
            call, reply, event("AIDL::java::IPower::wake::server", 36, 5, 2), *flow(1, call, reply),
            post, receipt, event("AIDL::cpp::ILog::put::server", 72, 3, 2), *flow(2, post, receipt),
        ]
        trace = self.write("android.json", json.dumps(events))
        for sql, rows in (
            ("startup_id, ts, dur, package, startup_type from android_startups", "5,10000,200000,com.app,warm"),
            ("pid, startup_type from android_startup_processes", "7,warm"),
            ("tid from android_startup_threads order by 1", "7;8"),
            ("slice_name from android_class_loading_for_startup", "Lcom/app/Main;"),
            ("slice_ts from android_slices_for_startup_and_slice_name(5, 'activity*') order by 1", "20000;80000"),
            ("slice_dur, process from android_binder_transaction_slices_for_startup(5, 1e4)", "20000,system_server"),
            ("android_sum_dur_for_startup_and_slice(5, '*Frame*'), "
             "android_sum_dur_on_main_thread_for_startup_and_slice(5, '*Frame*')", "22000,10000"),
            ("frame_id, ts, dur, draw_frame_count, process_name from android_frames", "41,100000,20000,1,com.app"),
            ("frame_id from android_first_frame_after(0)", "41"),
            ("interface, method_name, is_sync, client_process, server_process, server_dur from android_binder_txns",
             "IPower,wake,1,com.app,system_server,10000;ILog,put,0,com.app,system_server,1000"),
            ("sum(event_count) from android_binder_metrics_by_process where pid = 7", "2"),
        ):
            self.expect(trace, "android.*", "select " + sql, rows)
        old = [process(7, "com.app"), event("activityResume", 80, 5, 7), event("Choreographer#doFrame", 100, 10, 7),
               event("DrawFrame", 108, 12, 7, 8)]
        self.expect(self.write("old.json", json.dumps(old)), "android.startup.startups",
                    "select ts, dur, package, startup_type from android_startups", "80000,40000,com.app,hot")

    def test_graphs_of_binder_calls_are_pprof_profiles(self):
        events = [process(2, "system_server"), process(7, "com.app"),
                  {"ph": "M", "name": "thread_name", "pid": 7, "tid": 7, "args": {"name": "ui"}}]
        events += [{"ph": "C", "name": "oom_score_adj", "ts": 0, "pid": pid, "args": {"": pid}} for pid in (2, 7)]
        for number, method in enumerate(("AIDL::java::IPower::wake::server", "HIDL::ILight::set::server", "other")):
            ts = 100 * number
            call, reply = event("binder transaction", ts + 30, 20, 7), event("binder reply", ts + 35, 10, 2)
            events += [call, reply, event(method, ts + 36, 5, 2), *flow(number, call, reply)]
        trace = self.write("android.json", json.dumps(events))
        app = "(select upid from process where pid = 7)"
        for graph, stacks in (
            (f"outgoing_graph({app})",
             "ui;system_server,10000 ui;system_server;ILight;set,10000 ui;system_server;IPower;wake,10000"),
            ("incoming_graph(null)", "com.app,10000 com.app;ILight;set,10000 com.app;IPower;wake,10000"),
            ("graph(7, 7, 0, 2)", "com.app;system_server,30000"),
            (f"incoming_graph({app})", ""),
            ("graph(0, 2, 0, 2)", ""),
        ):
            [[digits]] = query(trace, f"include perfetto module android.binder; select 'x' || hex(pprof) from "
                                      f"android_binder_{graph}")
            profile = bytes.fromhex(digits[1:])
            sums = "select callsite_stack(callsite_id), sum(weight) from sample group by 1 order by 1"
            rows = query(self.write("graph.pprof", profile), sums) if profile else []
            self.assertEqual(" ".join(",".join(row) for row in rows), stacks, graph)

    def test_the_packages_of_processes(self):
        packages = [message(f1=name, f2=uid, f3=version == 1, f5=version) for version, (name, uid) in enumerate(
            (("com.one", 10001), ("com.two", 10002), ("com.two.pro", 10002)), 1)]
        processes = [message(f1=pid, f3=name, f5=uid) for pid, (name, uid) in enumerate(
            (("helper", 1010001), ("com.two.pro:ui", 10002), ("com.two:ui", 10002), ("com.one:web", 99003),
             ("other", 10002), ("sandbox", 20001)), 1)]
        listing = packet(f47=message(f1=packages))
        trace = self.write("apps.pftrace", listing + listing + packet(f8=1, f2=message(f1=processes)))
        self.expect(trace, "android.packages", "select package_name, uid, debuggable from package_list order by id",
                    "com.one,10001,1;com.two,10002,0;com.two.pro,10002,0")
        self.expect(trace, "android.packages", "select pid, version_code from _process_packages join process using "
                    "(upid) order by pid", "1,1;2,3;3,2;4,1;6,1")

    def test_instants_and_shared_ancestors_give_no_further_rows(self):
        events = [event("top", 0, 50, 1), event("mark", 5, 0, 1), event("leaf", 10, 5, 1), event("leaf", 20, 5, 1)]
        trace = self.write("slices.json", json.dumps(events))
        self.expect(trace, "slices.flat_slices", "select name, ts / 1000 from _slice_flattened",
                    "top,0;leaf,10;top,15;leaf,20;top,25")
        self.expect(trace, "slices.stack", "select name from ancestor_slice_by_stack((select stack_id from slice where "
                    "name = 'leaf'))", "top;leaf;leaf")

    def test_the_cause_of_a_new_score_is_the_parent_slice(self):
        slices = [event("root", 0, 50, 1), event("bindService", 5, 20, 1), event("updateOomAdj_bind", 10, 5, 1)]
        score = {"ph": "C", "name": "oom_score_adj", "ts": 12, "pid": 1, "args": {"": 900}}
        self.expect(self.write("score.json", json.dumps([*slices, score])), "android.memory.process",
                    "select oom_adj_reason, oom_adj_trigger from memory_oom_score_with_rss_and_swap_per_process",
                    "bind,bindService")

    def test_the_users_own(self):
        trace = self.write("busy.txt", BUSY)
        folder = self.folder / "my [sql]"
        (folder / "team/deep").mkdir(parents=True)
        (folder / "team/a.sql").write_bytes(b"\xef\xbb\xbfinclude perfetto module team.deep.b;\r\n"
                                            b"create perfetto view longest as select us(max(dur)) from slice -- end")
        (folder / "team/deep/b.sql").write_text("include perfetto module team.a; include perfetto module "
                                                "time.conversion;"
                                                "create perfetto function us(x LONG) returns LONG as select "
                                                "time_to_us($x);")
        (folder / "bad.sql").write_text("create perfetto table fine as select 1;\n\nselect 1,\n  absent from slice;")
        (folder / "wide.sql").write_text("select 1", encoding="utf-16")
        for module in ("team.a", "team.*"):
            self.assertEqual(query(trace, f"include perfetto module {module}; select * from longest", "--sql-path",
                                   self.folder, "--sql-path", folder), [["1800"]])
        for sql, cause in (("select 1;\ninclude perfetto module bad", "absent, on line 4 of the module bad (line 2,"),
                           ("include perfetto module wide", "wide.sql"), ("include perfetto module team.c",
                                                                          "it has team.a")):
            self.assertIn(cause, weft("query", trace, sql, "--sql-path", folder, status=1).stderr)
        self.assertIn("absent", weft("query", trace, "select 1", "--sql-path", folder / "absent", status=1).stderr)

    def test_the_manual_names_all(self):
        manual = (weft_test.SOURCE / "docs/reference/modules.md").read_text()
        for path in MODULES.rglob("*.sql"):
            names = re.findall(r"^create (?:perfetto \w+|view if not exists) ([a-z]\w+)", path.read_text(), re.M)
            module = ".".join(path.relative_to(MODULES).with_suffix("").parts)
            for name in [module, *names] if names and module != "time.conversion" else []:
                self.assertRegex(manual, f"`{name}\\b", name)

    def test_all_run_on_the_columns_of_real_traces(self):
        traces = sorted((weft_test.SHARED / "corpus/proto").glob("android-*"))
        if not traces:
            self.skipTest("the corpus is absent")
        for trace in traces:
            checks = ("include perfetto module *; select (select total(runtime) from cpu_cycles) = (select "
                      "total(dur) from "
                      "sched where utid > 0 and dur > 0), (select total(cpu_time) from thread_slice_cpu_time) = "
                      "(select "
                      "total(dur) from thread_slice_time_in_state where state = 'Running'), (select total(dur) from "
                      "_slice_flattened) = (select total(self_dur) from thread_slice)")
            self.assertEqual(query(trace, checks), [["1", "1", "1"]], trace)
        for path in MODULES.rglob("*.sql"):
            self.assertNotIn("in SQLite", weft("query", traces[0], "--timer", "-f", path).stderr, path)


if __name__ == "__main__":
    weft_test.main()
