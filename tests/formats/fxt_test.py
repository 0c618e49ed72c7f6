"""Reading the Fuchsia trace format."""

import struct

import trace_case
import weft_test
from builders import FXT_MAGIC, fxt_arg, fxt_event, inline, padded, record, thread_track, track_event, words

INSTANT, COUNTER, BEGIN, END, COMPLETE, ASYNC_BEGIN, ASYNC_INSTANT, ASYNC_END = range(8)
FLOW_BEGIN, FLOW_STEP, FLOW_END = range(8, 11)
IDLE_WEIGHT = -(2**31)
FLOWS = "select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1"


def provider(identity: int, rate: int, name: str, tid: int) -> bytes:
    """Begins a provider, whose string 1 and thread 1 are these."""
    info = record(0, 1 | identity << 4 | 1 << 36, padded("p"))
    return info + record(1, 0, words(rate)) + record(2, 1 | len(name) << 16, padded(name)) + record(3, 1, words(1, tid))


def by_tables(ticks: int, thread: int = 1, name: int = 1) -> bytes:
    return record(4, INSTANT | thread << 8 | name << 32, words(ticks))


class Records(trace_case.Case):
    def test_each_provider_has_its_own_tables_and_rate(self) -> None:
        self.load(
            *(FXT_MAGIC, provider(1, 1000, "slow", 2), by_tables(3), provider(2, 3 * 10**9, "fast", 3)),
            *(by_tables(3 * 2**61), record(0, 2 | 1 << 4), by_tables(4)),
        )
        self.check("select ts, name, tid from thread_slice order by ts", f"3000000,slow,2;4000000,slow,2;{2**61},fast,3")

    def test_an_argument_without_a_name_takes_no_other_name(self) -> None:
        event = fxt_event(INSTANT, 1, "x", fxt_arg(1, "size", 1), fxt_arg(1, "", 2))
        self.load(FXT_MAGIC, provider(1, 10**9, "a", 2), event)
        self.check("select key, int_value from args order by int_value", "size,1;,2")

    def test_a_table_entry_may_be_defined_again(self) -> None:
        def known(ticks: int) -> bytes:
            return record(4, INSTANT | 1 << 8 | 1 << 16 | 1 << 32, words(ticks))

        self.load(
            *(FXT_MAGIC, provider(1, 10**9, "a", 2), known(1), known(2), record(2, 1 | 1 << 16, padded("b")), known(3)),
            *(record(3, 1, words(1, 5)), known(4), known(5), provider(2, 10**8, "c", 6), known(6), known(7)),
        )
        self.check("select ts, name, tid from thread_slice order by ts", "1,a,2;2,a,2;3,b,2;4,b,5;5,b,5;60,c,6;70,c,6")

    def test_unknown_references(self) -> None:
        self.load(
            *(FXT_MAGIC, provider(1, 10**9, "a", 2), by_tables(1, thread=9), by_tables(2, name=9), by_tables(3, name=0)),
            faults="fxt_unknown_string,1;fxt_unknown_thread,1",
        )
        self.check("select ts, name is null from slice", "2,1;3,0")

    def test_slices_of_every_kind(self) -> None:
        self.load(
            *(FXT_MAGIC, fxt_event(BEGIN, 1, "outer"), fxt_event(COMPLETE, 2, "inner", last=5), fxt_event(END, 9, "")),
            *(fxt_event(ASYNC_BEGIN, 10, "job", last=7), fxt_event(ASYNC_INSTANT, 11, "step", last=7)),
            fxt_event(ASYNC_END, 14, "job", last=7, thread=(1, 3)),
            record(9, 2, words(20, 1, 2) + padded("hi")),
        )
        self.check(
            "select ts, dur, name, depth from slice order by ts", "1,8,outer,0;2,3,inner,1;10,4,job,0;11,0,step,1;20,0,log,0"
        )

    def test_arguments_of_every_type(self) -> None:
        args = (
            *(fxt_arg(0, "a"), fxt_arg(1, "b", -1), fxt_arg(2, "c", -1), fxt_arg(3, "d", body=words(-2))),
            *(fxt_arg(4, "e", body=words(-1)), fxt_arg(5, "f", body=struct.pack("<d", 0.5))),
            *(fxt_arg(6, "g", inline("text"), padded("text")), fxt_arg(7, "h", body=words(255))),
            *(fxt_arg(8, "i", body=words(9)), fxt_arg(14, "new", body=words(0)), fxt_arg(9, "j", 1)),
            fxt_arg(10, "k", 2, padded(b"\x01\xfe")),
        )
        self.load(FXT_MAGIC, fxt_event(INSTANT, 1, "x", *args), faults="fxt_bad_argument,1")
        self.check(
            "select display_value from args where key != 'a' order by key",
            f"-1;{2**32 - 1};-2;{2**64 - 1};0.5;text;0xff;9;true;01fe",
        )
        self.check("select value_type from args where key = 'a'", "null")

    def test_counters_and_names(self) -> None:
        self.load(
            FXT_MAGIC,
            fxt_event(COUNTER, 1, "mem", fxt_arg(1, "used", 5), fxt_arg(1, "free", 6), last=3),
            fxt_event(INSTANT, 2, "x"),
            record(7, 1 | inline("app") << 8, words(1) + padded("app")),
            record(7, 2 | inline("io") << 8 | 1 << 24, words(2) + padded("io") + fxt_arg(8, "process", body=words(1))),
        )
        self.check(
            "select name, value from counter join counter_track t on t.id = track_id", "mem:used:3,5.0;mem:free:3,6.0"
        )
        self.check("select process_name, thread_name from thread_slice", "app,io")

    def test_a_flow_id_is_its_own_process_first_and_then_any(self) -> None:
        def at(ts: int, pid: int, name: str, kind: int, identity: int) -> bytes:
            thread = (pid, pid)
            return fxt_event(kind, ts + 1, "f", last=identity, thread=thread) + fxt_event(
                COMPLETE, ts, name, last=ts + 5, thread=thread
            )

        self.load(
            *(FXT_MAGIC, at(60, 3, "g", FLOW_END, 2), at(0, 1, "a", FLOW_BEGIN, 1), at(10, 2, "b", FLOW_BEGIN, 1)),
            *(at(20, 1, "c", FLOW_END, 1), at(30, 2, "d", FLOW_END, 1)),
            *(at(40, 1, "e", FLOW_BEGIN, 2), at(50, 2, "f", FLOW_STEP, 2)),
        )
        self.check(FLOWS, "a,c;b,d;e,f;f,g")

    def test_scheduling(self) -> None:
        def switch(ts: int, state: int, leaving: int, coming: int, *args: bytes) -> bytes:
            return record(8, len(args) | 3 << 4 | state << 20 | 1 << 44, words(ts, leaving, coming) + b"".join(args))

        self.load(
            FXT_MAGIC,
            switch(10, 1, 99, 5, fxt_arg(1, "outgoing_weight", IDLE_WEIGHT), fxt_arg(1, "incoming_weight", 16)),
            switch(20, 3, 5, 6),
            record(8, 1 | 2 << 44, words(25, 5) + fxt_arg(8, "waker", body=words(6))),
            record(8, 3 | 2 << 8 | 9 << 28 | 7 << 36, words(30, 1, 6, 1, 5)),
        )
        self.check(
            "select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid)",
            "10,10,3,5,S,16;20,10,3,6,T,;30,-1,3,5,,7",
        )
        self.check("select ts, dur, tid from thread_state join thread t on t.utid = waker_utid", "25,5,6")

    def test_the_idle_thread_keeps_its_priority_when_written(self) -> None:
        written = self.folder / "out.fxt"
        source = weft_test.SOURCE / "tests/golden/sched/basic.txt"
        weft_test.weft("convert", source, "-o", written)
        for trace in source, written:
            self.assertEqual(trace_case.rows(trace, "select distinct priority from sched where utid = 0"), "120")

    def test_appended_words_are_passed_over_and_counted(self) -> None:
        longer_string = record(2, 1 | 4 << 16, padded("work") + words(0))
        self.load(FXT_MAGIC, longer_string, record(3, 1, words(1, 2, 0)), by_tables(1), by_tables(2))
        self.check("select ts, name from slice", "1,work;2,work")
        self.check("select value from stats where name = 'fxt_field_skipped'", "2")

    def test_the_arguments_of_a_flow_are_counted(self) -> None:
        self.load(FXT_MAGIC, fxt_event(COMPLETE, 1, "a", last=9), fxt_event(FLOW_BEGIN, 2, "f", fxt_arg(1, "n"), last=1))
        self.check("select value from stats where name = 'fxt_field_skipped'", "1")

    def test_perfetto_packets_in_blobs(self) -> None:
        inner = thread_track(1, 1, 2, "main") + track_event(5, 3, 1, f23="embedded")
        self.load(FXT_MAGIC, *(record(5, len(part) << 16 | 3 << 32, padded(part)) for part in (inner[:9], inner[9:])))
        self.check("select ts, name, thread_name from thread_slice", "5,embedded,main")


class Damage(trace_case.Case):
    def test_records_that_are_not_read_are_stepped_over(self) -> None:
        large = words(15 | 50002 << 4 | 1 << 40) + bytes(50001 * 8)
        self.load(
            *(FXT_MAGIC, record(12, 0, words(1)), large, record(0, 3), fxt_event(INSTANT, 1, "x")),
            faults="fxt_buffer_full,1;fxt_record_skipped,2",
        )
        self.check("select name from slice", "x")

    def test_a_bad_size_costs_one_record(self) -> None:
        events = [fxt_event(INSTANT, ts << 20, "x") for ts in range(40)]
        for size in (0, 2, 7, 4000):
            damaged = struct.pack("<H", 4 | size << 4) + events[20][2:]
            self.trace = self.write("trace", b"".join([FXT_MAGIC, *events[:20], damaged, *events[21:]]))
            self.check("select count(*) from slice where ts != 20 << 20", "39")
            self.assertIn("fxt_bad_record", trace_case.rows(self.trace, trace_case.FAULTS))

    def test_a_file_cut_short(self) -> None:
        self.load(FXT_MAGIC, fxt_event(INSTANT, 1, "x"), fxt_event(INSTANT, 2, "y")[:-3], faults="input_cut_short,1")
        self.check("select name from slice", "x")


weft_test.main()
