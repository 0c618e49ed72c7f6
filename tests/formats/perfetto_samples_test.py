"""Reading the samples, heap profiles and call stacks in Perfetto's protobuf."""

import trace_case
import weft_test
from builders import fields_of, message, packed, packet, thread_track, track_event
from profile_builders import STACK_TABLES, SYMBOLS, heap_dump, perf_sample, stacks_packet

SAMPLES = "select ts, kind, weight, unit, callsite_stack(callsite_id) from sample order by ts, kind"


STACK_SAMPLE = 135


def timebase(**fields):
    return stacks_packet(f59=message(f12=message(f1=message(**fields))))


class Samples(trace_case.Case):
    def test_perf_samples_are_weighed_by_their_timebase(self):
        cases = [
            (timebase(f2=100), "cpu,10000000,nanoseconds"),
            (timebase(f1=500, f4=1), "cpu,500,nanoseconds"),
            (timebase(f1=3, f4=2), "page-faults,3,count"),
            (timebase(f2=100, f4=10), "cpu-cycles,40,count"),
            (timebase(f1=1, f3=message(f1="sched/sched_switch")), "sched/sched_switch,1,count"),
        ]
        for start, wanted in cases:
            with self.subTest(wanted):
                self.load(start, perf_sample(5, 1, f6=100), perf_sample(9, 2, f6=140))
                self.check(SAMPLES + " limit 1 offset 1", f"9,{wanted},main;app+0x20")
        self.check(
            "select distinct pid, tid, cpu from sample join thread using (utid) join process using (upid)", "10,11,3"
        )
        self.check("select name, build_id from stack_profile_mapping", "/bin/app,ab12")

    def test_losses_are_counted(self):
        self.load(
            timebase(f2=1),
            packet(f8=1, f66=message(f17=12)),
            perf_sample(5, 9),
            faults="perfetto_samples_lost,12;perfetto_unknown_iid,1",
        )

    def test_symbols_at_the_end_name_addresses(self):
        self.load(timebase(f2=1), perf_sample(5, 2), SYMBOLS)
        self.check("select replace(callsite_stack(callsite_id), '()', '') from sample", "main;ns::outer;inner")
        self.check("select name, source_file, source_line from stack_profile_frame where inlined", "inner,a.c,7")

    def test_stack_samples_with_followers(self):
        defaults = message(f2=message(f2="wall", f3=1), f3=message(f2="memory", f3=4, f5=1024))
        inline = message(f1=[message(f1="a"), message(f1="b")])
        self.load(
            stacks_packet(f59=message(f100=defaults)),
            packet(f12=message(f48=message(f1=4, f2=10, f3=11), f50=message(f1=2, f2="jobs", f4="items"))),
            packet(f8=5, f135=message(f2=4, f6=1, f11=70, f14=packed(2))),
            packet(f8=6, f135=message(f1=message(f3=11), f5=inline, f10=2, f11=3)),
        )
        self.check(SAMPLES, "5,memory,2048,bytes,main;5,wall,70,nanoseconds,main;6,jobs,3,items,a;b")
        self.check("select count(distinct utid) from sample", "1")

    def test_chromes_streaming_samples(self):
        self.load(stacks_packet(f44=message(f1=10, f2=11, f6=100)), packet(f54=message(f1=[1, 2], f2=[5, 20])))
        self.check(SAMPLES, "105000,cpu,20000,nanoseconds,main;125000,cpu,20000,nanoseconds,main;app+0x20")

    def test_heap_dumps_count_from_the_start(self):
        self.load(
            stacks_packet(),
            heap_dump(10, message(f1=1, f2=100, f3=30)),
            heap_dump(20, message(f1=1, f2=150, f3=110), message(f1=2, f8=8)),
        )
        self.check(
            SAMPLES,
            "10,alloc,100,bytes,main;10,freed,30,bytes,main;20,alloc,50,bytes,main;20,freed,80,bytes,main;"
            "20,live,40,bytes,main;20,peak,8,bytes,main;app+0x20",
        )

    def test_heap_dumps_in_perfettos_table(self):
        def dump(ts, allocated, freed, count, freed_count):
            totals = message(f1=1, f2=allocated, f3=freed, f5=count, f6=freed_count)
            return packet(f8=ts, f37=message(f5=message(f1=10, f2=totals, f11="art")))

        self.load(stacks_packet(), dump(1, 100, 30, 10, 3), dump(2, 150, 110, 15, 11))
        self.check(
            "select ts, heap_name, count, size from heap_profile_allocation order by ts, size desc",
            "1,art,10,100;1,art,-3,-30;2,art,5,50;2,art,-8,-80",
        )

    def test_a_dump_of_the_heap_at_its_largest(self):
        self.load(stacks_packet(), heap_dump(10, message(f1=1, f8=1000, f9=6)))
        self.check("select ts, count, size from heap_profile_allocation", "10,6,1000")

    def test_the_mode_and_the_unwinders_error_are_as_told(self):
        told = [{"f5": 1}, {"f5": 2, "f16": 8}, {"f5": 4, "f16": 99}, {}]
        self.load(stacks_packet(), *(packet(f8=ts, f66=message(f2=1, f4=1, **each)) for ts, each in enumerate(told, 1)))
        self.check(
            "select cpu_mode, unwind_error from perf_sample order by ts",
            "kernel,;user,invalid_elf;guest_kernel,unknown;user,",
        )

    def test_only_samples_that_measure_the_cpu_are_its_profile(self):
        sql = "include perfetto module stacks.cpu_profiling; select count(*) from cpu_profiling_samples"
        for event, count in (({"f4": 1}, "1"), ({"f4": 10}, "1"), ({"f3": message(f1="sched:sched_switch")}, "0")):
            self.load(stacks_packet(), timebase(f1=5, **event), packet(f8=1, f66=message(f2=1, f4=1)),
                      packet(f8=2, f66=message(f2=1)))
            self.check(sql, count)

    def test_each_kind_is_written_as_a_profiler_of_its_own(self):
        self.load(stacks_packet(), timebase(f1=5, f4=1), packet(f8=1, f66=message(f2=1, f4=1)),
                  heap_dump(10, message(f1=2, f2=9)))
        copy = self.folder / "copy.pftrace"
        weft_test.weft("convert", self.trace, "-o", copy)
        self.assertEqual(weft_test.query(copy, SAMPLES), weft_test.query(self.trace, SAMPLES))
        packets = fields_of(copy.read_bytes(), 1)
        self.assertEqual(len({fields_of(each, 10)[0] for each in packets if fields_of(each, STACK_SAMPLE)}), 3)

    def test_a_heap_dump_whose_stacks_follow_in_its_last_packet(self):
        strings = [message(f1=1, f2="main"), *STACK_TABLES["f17"]]
        tables = message(f1=strings, f2=STACK_TABLES["f6"], f3=STACK_TABLES["f7"], f4=message(f1=1, f7=[2, 3]))
        self.load(heap_dump(10, message(f1=2, f2=9, f3=9), f6=1), packet(f37=tables))
        self.check(SAMPLES, "10,alloc,9,bytes,main;app+0x20;10,freed,9,bytes,main;app+0x20")

    def test_stacks_on_events(self):
        self.load(
            stacks_packet(),
            thread_track(1, 10, 11, "t"),
            track_event(1, 1, 1, f23="a", f56=2),
            track_event(2, 3, 1, f23="b", f55=message(f1=message(f1="here"))),
            track_event(3, 2, 1),
        )
        self.check(
            "select name, dur, callsite_stack(origin_callsite_id) from slice order by ts", "a,2,main;app+0x20;b,0,here"
        )


weft_test.main()
