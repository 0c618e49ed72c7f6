"""ftrace text whose buffers were overwritten, or whose clock, flags or markers are unusual."""

import json

import trace_case
import weft_test

STATES = "select ts / 1000, dur / 1000, state from thread_state join thread using (utid) where tid = 7 order by ts"
SLICES = "select ts / 1000, dur / 1000, name from slice order by ts, depth"


def line(us, tid, text, cpu=0, flags="....."):
    return f" t{tid}-{tid} [{cpu:03}] {flags} {us // 10**6}.{us % 10**6:06}: {text}\n".encode()


def switch(us, leaver, taker, cpu=0, state="S"):
    fields = f"prev_comm=t{leaver} prev_pid={leaver} prev_prio=120 prev_state={state if leaver else 'R'}"
    return line(us, leaver, f"sched_switch: {fields} ==> next_comm=t{taker} next_pid={taker} next_prio=120", cpu)


def marker(us, text, tid=7, cpu=0):
    return line(us, tid, f"tracing_mark_write: {text}", cpu)


class Overwritten(trace_case.Case):
    EARLY = switch(10, 0, 7), marker(15, "B|7|unknown end"), switch(20, 7, 0)
    LATE = switch(80, 0, 8, cpu=1), switch(90, 0, 7), switch(95, 7, 0), switch(99, 0, 7)

    def test_no_wait_is_claimed_while_a_cpu_is_unseen(self):
        for header, notice, count in (
            (b"# entries-in-buffer/entries-written: 7/900   #P:2\n", b"##### CPU 1 buffer started ####\n", 893),
            (b"# entries-in-buffer/entries-written: 7/900   #P:2\n", b"", 893),
            (b"# latency: 0 us, #7/900, CPU#0 | (M:preempt VP:0)\n", b"", 893),
            (b"", b"##### CPU 1 buffer started ####\n", 1),
        ):
            faults = f"ftrace_overwritten,{count};kernel_events_incomplete,1"
            self.load(header, *self.EARLY, notice, *self.LATE, faults=faults)
            self.check(STATES, "10,10,Running;20,0,S;90,5,Running;95,4,S;99,0,Running")
            self.check(SLICES, "")

    def test_a_late_first_event_means_nothing_in_a_whole_trace(self):
        self.load(b"# entries-in-buffer/entries-written: 7/7   #P:2\n", *self.EARLY, *self.LATE)
        self.check(STATES + " limit 2", "10,10,Running;20,70,S")

    def test_a_quiet_cpu_was_not_overwritten(self):
        busy = [each for us in range(0, 3000, 10) for each in (switch(us, 0, 7), switch(us + 4, 7, 0))]
        header = b"# entries-in-buffer/entries-written: 601/602   #P:2\n"
        self.load(header, *busy, switch(2999, 0, 8, cpu=1), faults="ftrace_overwritten,1")
        self.check("select count(*) from thread_state where state = 'S' and dur = 6000", "299")


class Events(trace_case.Case):
    def test_the_interrupt_flag_in_every_layout(self):
        layouts = {"d.h2": 1, "dNs2.": 1, "d..h2..": 1, "dNLs21.": 1, "d.L.2..": 0, "d..2.": 0}
        for flags, expected in layouts.items():
            waking = line(30, 8, "sched_waking: comm=t7 pid=7 prio=120 target_cpu=000", flags=flags)
            self.load(switch(20, 7, 8), waking, switch(40, 8, 7))
            self.check("select irq_context from thread_state where state = 'R'", str(expected))
        self.check("select value from stats where name = 'kernel_field_skipped'", "2")

    def test_a_repeated_async_begin_is_one_slice(self):
        steps = ((10, "S"), (20, "S"), (30, "F"), (40, "S"), (50, "F"))
        self.load(*(marker(us, f"{phase}|7|lock|1") for us, phase in steps))
        self.check(SLICES, "10,20,lock;40,10,lock")
        self.check("select value from stats where name = 'marker_begin_repeated'", "1")

    def test_drivers_markers(self):
        self.load(line(10, 7, "sde_tracing_mark_write: B|7|commit"), line(30, 7, "sde_tracing_mark_write: E|7"))
        self.check(SLICES, "10,20,commit")

    def test_the_reason_for_a_sleep(self):
        reason = line(30, 8, "sched_blocked_reason: pid=7 iowait=1 caller=io_schedule+0x1c/0x40")
        self.load(switch(20, 7, 8, state="D"), reason, switch(40, 8, 7))
        self.check("select io_wait, blocked_function from thread_state where state = 'D'", "1,io_schedule")

    def test_binder(self):
        fields = "dest_node=1 dest_proc=8 dest_thread=0 reply={} flags=0x10 code=0x3"
        self.load(
            line(10, 7, "binder_transaction: transaction=1 " + fields.format(0)),
            line(20, 8, "binder_transaction_received: transaction=1"),
            line(30, 8, "binder_transaction: transaction=2 " + fields.format(1)),
            line(40, 7, "binder_transaction_received: transaction=2"),
        )
        self.check(SLICES, "10,30,binder transaction;20,10,binder reply")


class Clocks(trace_case.Case):
    OWN = {"ph": "i", "name": "json", "ts": 5_500_000, "pid": 1, "tid": 1}
    TIMES = "select name, ts / 1000 from slice order by name"

    def test_text_inside_json_moves_onto_its_clock(self):
        sync = marker(100_000_000, "trace_event_clock_sync: parent_ts=5.000000")
        events = [marker(100_500_000, "I|7|kernel"), *(line(100_600_000, 7, "filler: n=1") for _ in range(9000))]
        for lines in ([sync, *events], [*events, sync], [*events, sync.rstrip()]):
            text = b"".join(lines).decode()
            self.load(json.dumps({"systemTraceEvents": text, "traceEvents": [self.OWN]}).encode())
            self.check(self.TIMES, "json,5500000;kernel,5500000")

    def test_a_parent_time_of_zero_means_the_same_clock(self):
        trace = {"traceEvents": [self.OWN], "metadata": {"clock-domain": "LINUX_CLOCK_MONOTONIC"}}
        text = marker(5_000_000, "trace_event_clock_sync: parent_ts=0.000000") + marker(5_500_000, "I|7|kernel")
        files = self.write("a.json", json.dumps(trace).encode()), self.write("b.txt", text)
        for first, second in (files, files[::-1]):
            result = weft_test.weft("query", first, second, self.TIMES, "--format", "csv")
            self.assertEqual(result.stdout.splitlines()[1:], ["json,5500000", "kernel,5500000"])


class FunctionGraph(trace_case.Case):
    CALLS = "select name, ts, dur, depth from slice order by ts, depth"

    def load_lines(self, *lines, faults=""):
        self.load("".join(f"{text}\n" for text in lines).encode(), faults=faults)

    def load_calls(self, *calls, faults=""):
        rows = (f" 0.{us:06} |   1)  cat-7   |  .... | {dur:>12}  |  {text}" for us, dur, text in calls)
        self.load_lines(*rows, faults=faults)

    def test_rounded_times_move_up_until_the_calls_nest(self):
        self.load_calls(
            (10, "", "read() {"), (10, "0.300 us", "  lock();"), (11, "0.400 us", "  unlock();"), (11, "0.900 us", "}")
        )
        self.check(self.CALLS, "read,10500,900,0;lock,10500,300,1;unlock,11000,400,1")
        self.check("select distinct thread_name, tid from thread_slice", "cat,7")

    def test_calls_that_began_before_the_trace_or_never_returned(self):
        self.load_calls(
            *((10, "1.000 us", "    inner [ext4]();"), (12, "! 5.000 us", "  } /* outer */"), (13, "6.000 us", "}")),
            *((20, "", "exit(code=1) { /* <-main */"), (21, "2.000 us", "  last(); /* ret=0x0 */")),
            faults="function_graph_unmatched,1",
        )
        self.check(self.CALLS, "outer,7000,5000,0;inner [ext4],10000,1000,1;exit,20000,-1,0;last,21000,2000,1")

    def test_a_return_that_is_lost_or_late(self):
        start = (10, "", "a() {"), (11, "", "  b() {"), (12, "1.000 us", "    c();"), (20, "1.000 us", "  d();")
        self.load_calls(*start, (30, "20.000 us", "}"), faults="function_graph_unmatched,1")
        self.check(self.CALLS, "a,10000,20000,0;b,11000,2000,1;c,12000,1000,2;d,20000,1000,1")
        self.load_calls(*start, (25, "3.000 us", "  } /* b */"), (30, "20.000 us", "}"))
        self.check("select dur from slice where name = 'b'", "3000")

    def test_the_default_columns_have_no_times_and_name_threads_late(self):
        self.load_lines(
            *("# tracer: function_graph", " 0)               |  a() {", " 0)   1.000 us    |    b();"),
            *(" 0)   ==========> |", " 0)   2.000 us    |    irq();", " 0)   <========== |"),
            *(" " + "-" * 42, " 0)    sh-7    =>    cat-8    ", " " + "-" * 42, "", " 0) + 11.000 us   |  c();"),
            *(" 1)   0.500 us    |  d();", " 0)    cat-8    =>    sh-7    ", " 0)   4.000 us    |  }"),
        )
        self.check(
            "select s.name, ts, dur, tid from slice s left join thread_track t on t.id = track_id"
            " left join thread using (utid) order by s.name",
            "a,0,4000,7;b,0,1000,7;c,0,11000,8;d,0,500,;irq,1000,2000,7",
        )
        self.check("select value from stats where name = 'function_graph_without_times'", "6")

    def test_events_and_markers_in_comments(self):
        fields = "prev_comm=cat prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=sh next_pid=8 next_prio=120"
        self.load_calls((10, "", "/* B|7|mark */"), (20, "", "/* E|7 */"), (30, "", f"/* sched_switch: {fields} */"))
        self.check(self.CALLS, "mark,10000,10000,0")
        self.check("select ts, tid from sched join thread using (utid)", "30000,8")

    def test_a_compilers_excerpt_is_no_call(self):
        result = weft_test.weft("query", self.write("log", b"a.c:12: error\n   12 |   f();\n"), "select 1", status=1)
        self.assertIn("not a trace", result.stderr)

    def test_trace_cmds_three_forms(self):
        for bodies in (
            ("                  |  a() {", "     0.400 us   |    b();", None, "   + 12.000 us  |  }"),
            ("--> a (0)", "--> b (1)", "<-- b (1) (start: 10  end: 1a0) over: 0", "<-- a (0) (start: 0  end: 2ee0)"),
            (
                *("func=a depth=0", "func=b depth=1", "func=b depth=1 overrun=0 calltime=10 rettime=1a0"),
                "func=a depth=0 overrun=0 calltime=0x0 rettime=0x2ee0",
            ),
        ):
            kinds = zip((10, 11, 12, 22), ("entry", "entry", "exit", "exit"), bodies)
            self.load(*(line(us, 7, f"funcgraph_{kind}: {body}") for us, kind, body in kinds if body))
            self.check(self.CALLS, "a,10000,12000,0;b,11000,400,1")


weft_test.main()
