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
        for flags, expected in (("d.h2", 1), ("dNs2.", 1), ("d..h2..", 1), ("dNLs21.", 1), ("d.L.2..", 0), ("d..2.", 0)):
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


weft_test.main()
