"""Reading Perfetto's protobuf format."""

import gzip
import unittest
import zlib

import trace_case
import weft_test
from builders import field, flow_id, message, packed, packet, snapshot, thread_track, track_event, varint

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
REALTIME, MONOTONIC, BOOTTIME = 1, 3, 6
CLEARED, NEEDS_STATE = 1, 2
MAIN = thread_track(1, 10, 11, "main")
SLICES = "select ts, dur, name from slice order by ts, depth"


def interned(iid: int, text: str) -> bytes:
    return message(f1=iid, f2=text)


def clock(identity: int, reading: int, **fields: int) -> bytes:
    return message(f1=identity, f2=reading, **fields)


def instant(ts: int, sequence: int = 1, **fields: int) -> bytes:
    return packet(sequence, f8=ts, f11=message(f9=INSTANT, f11=1, f23="i"), **fields)


def legacy(ts: int, phase: str, name: str, **fields: int) -> bytes:
    return packet(f8=ts, f11=message(f22="cat", f23=name, f6=message(f2=ord(phase), **fields)))


def bundle(cpu: int, *events: bytes, **fields: bytes | int) -> bytes:
    return packet(f1=message(f1=cpu, f2=list(events)) + message(**fields))


class NothingIsLostInSilence(trace_case.Case):
    SKIPPED = "select value from stats where name = 'perfetto_field_skipped'"

    def test_a_private_clock_that_is_tied_to_no_other(self) -> None:
        self.load(MAIN, snapshot(1, clock(64, 0, f4=1000)), instant(2, f58=64), instant(5, f58=64))
        self.check("select ts from slice", "2000;5000")

    def test_names_from_chrome_types(self) -> None:
        self.load(
            packet(f60=message(f1=8, f3=message(f1=7), f6=message(f1=10))),
            packet(f60=message(f1=1, f4=message(f1=7, f2=8), f7=message(f1=16))),
            packet(f60=message(f1=2, f4=message(f1=7, f2=9, f5="own"), f7=message(f1=16))),
        )
        self.check(
            "select t.name, p.name from thread t join process p using (upid) where tid order by tid",
            "CrRendererMain,Service: tracing.mojom.TracingService;own,Service: tracing.mojom.TracingService",
        )

    def test_source_locations_and_correlation_ids_are_arguments(self) -> None:
        self.load(
            *(MAIN, packet(f12=message(f4=message(f1=1, f2="a.cc", f4=7), f43=interned(1, "shared")))),
            *(track_event(1, INSTANT, 1, f34=1), track_event(2, INSTANT, 1, f52=5)),
            *(track_event(3, INSTANT, 1, f53="text"), track_event(4, INSTANT, 1, f54=1)),
        )
        self.check(
            "select key, display_value from slice join args using (arg_set_id) order by ts, key",
            "source.file_name,a.cc;source.line_number,7;correlation_id,tp:#5;correlation_id,text;correlation_id,shared",
        )

    def test_a_gzipped_schema(self) -> None:
        extension = message(f1="my_int", f2=".perfetto.protos.TrackEvent", f3=9900, f5=5)
        schema = gzip.compress(message(f1=message(f7=extension)))
        self.load(MAIN, packet(f72=message(f2=schema)), track_event(1, INSTANT, 1, f9900=42))
        self.check("select key, int_value from args", "my_int,42")
        self.load(MAIN, packet(f72=message(f2=schema[:-9])), faults="perfetto_bad_packet,1")

    def test_a_legacy_flow_may_have_several_ends(self) -> None:
        def flow(ts: int, phase: str) -> bytes:
            return legacy(ts - 1, "X", "work", f3=0) + legacy(ts - 1, phase, "launch", f6=1, f12=1)

        self.load(MAIN, flow(10, "s"), flow(20, "f"), flow(30, "f"))
        self.check("select a.ts, b.ts from flow join slice a on a.id = slice_out join slice b on b.id = slice_in", "9,19;9,29")

    def test_a_counters_annotations(self) -> None:
        self.load(MAIN, track_event(1, COUNTER, 4, f30=3, f4=message(f10="why", f6="refill")))
        self.check("select int_value, extract_arg(arg_set_id, 'why') from counter", "3,refill")
        self.check(self.SKIPPED, "0")

    def test_fields_that_are_not_read_are_counted(self) -> None:
        cases = {
            "a counter's flow": track_event(1, COUNTER, 4, flow_id(47, 1), f30=3),
            "a track's description": packet(f60=message(f1=5, f14="about")),
            "a process's label": packet(f60=message(f1=5, f3=message(f1=10, f8="label"))),
            "a thread's sort index": packet(f60=message(f1=5, f4=message(f1=10, f2=12, f3=1))),
            "a legacy instruction count": legacy(1, "i", "x", f15=100),
            "legacy metadata": legacy(1, "M", "num_cpus"),
            "the recorder's settings": packet(f33=message(f3=1000)),
        }
        self.load(MAIN, instant(1))
        self.check(self.SKIPPED, "0")
        for name, unread in cases.items():
            with self.subTest(name):
                self.load(MAIN, unread)
                self.check(self.SKIPPED, "1")

    def test_losses_that_the_recorder_reports(self) -> None:
        for stats in message(f1=message(f19=2)), message(f1=message(f9=1)), message(f14=1):
            self.load(MAIN, packet(f35=stats), packet(f35=stats), faults="perfetto_recorder_lost_data,1")

    def test_a_packet_with_two_kinds_of_data(self) -> None:
        self.load(MAIN, packet(f8=1, f60=message(f1=9), f11=message(f9=INSTANT, f11=1)), faults="perfetto_packet_skipped,1")


class Sequences(trace_case.Case):
    def test_iids_belong_to_their_sequence_until_it_is_cleared(self) -> None:
        def use(sequence: int, ts: int) -> bytes:
            return packet(sequence, f8=ts, f13=NEEDS_STATE, f11=message(f9=INSTANT, f11=1, f10=1))

        def define(sequence: int, name: str) -> bytes:
            return packet(sequence, f13=CLEARED, f12=message(f2=interned(1, name)))

        self.load(
            *(MAIN, define(1, "a"), define(2, "b"), use(1, 1), use(2, 2), define(1, "c"), use(1, 3), use(2, 4)),
            *(packet(2, f13=CLEARED), use(2, 5)),
            faults="perfetto_unknown_iid,1",
        )
        self.check("select name from slice order by ts", "a;b;c;b;")

    def test_packets_that_build_on_lost_ones_are_skipped(self) -> None:
        self.load(
            *(MAIN, instant(1, 2, f13=NEEDS_STATE), instant(2, 2, f13=CLEARED | NEEDS_STATE)),
            *(instant(3, 2, f13=NEEDS_STATE, f42=1), instant(4, 2), instant(5, 2, f41=1, f13=NEEDS_STATE)),
            faults="perfetto_packets_lost,1;perfetto_state_missing,2",
        )
        self.check("select ts from slice", "2;4;5")

    def test_defaults_and_an_incremental_clock_two_links_from_the_trace_clock(self) -> None:
        self.load(
            MAIN,
            snapshot(1, clock(BOOTTIME, 1_000_000), clock(MONOTONIC, 1000), f2=BOOTTIME),
            packet(2, f13=CLEARED, f59=message(f58=64, f11=message(f11=1))),
            snapshot(2, clock(MONOTONIC, 5000), clock(64, 7, f3=1, f4=1000)),
            packet(2, f8=1, f11=message(f9=BEGIN, f23="a")),
            packet(2, f8=2, f60=message(f1=9)),
            packet(2, f8=3, f11=message(f9=END)),
            packet(2, f8=2000, f58=MONOTONIC, f11=message(f9=INSTANT, f23="b")),
        )
        self.check(SLICES, "1001000,0,b;1005000,5000,a")


class Clocks(trace_case.Case):
    def test_each_reading_goes_by_the_snapshot_before_it(self) -> None:
        self.load(
            *(MAIN, snapshot(1, clock(BOOTTIME, 1000), clock(MONOTONIC, 100))),
            snapshot(1, clock(BOOTTIME, 9000), clock(MONOTONIC, 200)),
            *(instant(ts, f58=MONOTONIC) for ts in (50, 250, 199, 200)),
        )
        self.check("select ts from slice", "950;1099;9000;9050")

    def test_a_snapshot_may_come_after_its_events(self) -> None:
        late = snapshot(1, clock(BOOTTIME, 1000), clock(200, 1, f4=10))
        self.load(MAIN, instant(2, f58=200), instant(7), late, instant(3, f58=200))
        self.check("select ts from slice", "7;1010;1020")

    def test_without_a_snapshot_the_first_clock_is_the_traces(self) -> None:
        self.load(MAIN, instant(5, f58=MONOTONIC), instant(6, f58=REALTIME), faults="perfetto_unknown_clock,1")
        self.check("select ts from slice", "5")

    def test_microsecond_steps_of_old_writers(self) -> None:
        self.load(
            packet(f41=1, f44=message(f1=10, f2=11, f6=100, f7=50)),
            packet(f11=message(f1=1, f2=1, f23="a", f6=message(f2=ord("B")))),
            packet(f11=message(f1=5, f2=2, f6=message(f2=ord("E")))),
        )
        self.check("select ts, dur, thread_ts, thread_dur, tid from thread_slice", "101000,5000,51000,2000,11")


class Tracks(trace_case.Case):
    def test_descriptors_may_follow_their_events(self) -> None:
        self.load(
            *(track_event(1, INSTANT, 1, f23="a"), track_event(2, INSTANT, 4, f23="b"), MAIN),
            *(packet(f60=message(f1=4, f2="inner", f5=3)), packet(f60=message(f1=3, f2="group", f5=2))),
            packet(f60=message(f1=2, f3=message(f1=10, f6="app"))),
        )
        self.check("select name, thread_name, process_name from thread_slice", "a,main,app")
        self.check(
            "select t.name, p.name, pid from slice join process_track t on t.id = track_id"
            " join track p on p.id = t.parent_id join process using (upid)",
            "inner,group,10",
        )

    def test_a_new_uuid_for_a_tid_is_a_new_thread(self) -> None:
        self.load(MAIN, MAIN, thread_track(2, 10, 11, "again"))
        self.check("select name from thread where tid = 11", "main;again")

    def test_nameless_tracks_share_lanes(self) -> None:
        parts = [
            packet(f60=message(f1=uuid)) + track_event(ts, BEGIN, uuid, f23="job") + track_event(ts + 15, END, uuid)
            for uuid, ts in ((5, 0), (6, 10), (7, 20))
        ]
        self.load(*parts)
        self.check("select count(distinct track_id), sum(dur), max(depth) from slice", "2,45,0")

    def test_parents_in_a_loop(self) -> None:
        loop = packet(f60=message(f1=1, f2="a", f5=2)) + packet(f60=message(f1=2, f2="b", f5=1))
        self.load(loop, instant(1), faults="perfetto_bad_track,1")
        self.check("select count(*) from slice", "1")

    def test_counters(self) -> None:
        self.load(
            MAIN,
            packet(f60=message(f1=2, f2="sum", f8=message(f3=3, f4=10, f5=1))),
            packet(f60=message(f1=3, f2="load", f8=message(f6="%"))),
            packet(f60=message(f1=4, f5=1, f8=message(f1=1))),
            *(track_event(1, COUNTER, 2, f30=1), track_event(2, COUNTER, 2, f30=2), packet(f13=CLEARED)),
            *(track_event(3, COUNTER, 2, f30=-4), track_event(4, COUNTER, 3, f44=0.5)),
            *(track_event(5, BEGIN, 1, f31=4, f12=100), track_event(9, END, 1, f31=packed(4), f12=packed(103))),
        )
        self.check(
            "select name, unit, value from counter join counter_track t on t.id = track_id order by ts",
            "sum,bytes,10.0;sum,bytes,30.0;sum,bytes,-40.0;load,%,0.5;thread_time,ns,100.0;thread_time,ns,103.0",
        )
        self.check("select thread_ts, thread_dur from slice", "100,3")


class Events(trace_case.Case):
    def test_annotations(self) -> None:
        nested = message(f2="k", f3=message(f4=[message(f5=1), message(f8="s")]))
        annotations: list[int | float | str | bytes] = [
            message(f10="a.b", f4=-1),
            message(f10="box", f11=[message(f10="on", f2=1), message(f10="sides", f12=[b"", message(f5=1.5)])]),
            message(f10="json", f9='{"x": [null, "y"]}'),
            message(f10="old", f8=nested),
            message(f10="p", f7=255),
            message(f10="u", f3=2**64 - 1),
        ]
        self.load(MAIN, track_event(1, INSTANT, 1, f22=["x", "y"], f4=annotations))
        self.check("select replace(category, ',', '+') from slice", "x+y")
        self.check(
            "select substr(key, 7), value_type from args order by key",
            "a_b,int;box.on,bool;box.sides[1],real;json.x[0],null;json.x[1],string;old.k[0],int;"
            "old.k[1],string;p,pointer;u,uint",
        )

    @unittest.skipIf(weft_test.SANITIZED, "too slow with a sanitizer")
    def test_arguments_beyond_the_limit_are_counted(self) -> None:
        limit = 1 << 20
        long_list = message(f10="list") + field(12, message(f4=1)) * (limit + 9)
        self.load(MAIN, track_event(5, INSTANT, 1, f23="i", f4=long_list), faults="args_too_many,1")
        self.check("select count(*) from args", str(limit))

    def test_typed_arguments_go_by_the_traces_own_schema(self) -> None:
        def described(name: str, number: int, kind: int, **more: int | str) -> bytes:
            return message(f1=name, f3=number, f5=kind, **more)

        job = message(
            f1="Job",
            f2=[
                *(described("state", 1, 14, f6=".app.Job.State"), described("steps", 2, 18, f4=3)),
                *(described("child", 3, 11, f6=".app.Job", f4=3), described("load", 4, 2), described("who", 5, 9)),
                described("notes", 6, 11, f6=".perfetto.protos.DebugAnnotation", f4=3),
            ],
            f4=message(f1="State", f2=message(f1="BUSY", f2=2)),
        )
        extension = described("job", 1000, 11, f6=".app.Job", f2=".perfetto.protos.TrackEvent")
        value = message(f1=2, f2=[packed(1, 4), 5], f3=[b"", message(f1=9, f5="me", f6=message(f10="n", f4=7))], f77=1) + b"\x25\0\0\xc0\x3f"
        self.load(
            *(MAIN, packet(f72=message(f1=message(f1=message(f2="app", f4=job, f7=extension))))),
            track_event(1, INSTANT, 1, f1000=value, f4=message(f10="last", f16=".app.Job", f14=message(f5="you"))),
        )
        self.check(
            "select key, display_value from args order by key",
            "debug.last.who,you;job.child[0],;job.child[1].n,7;job.child[1].state,9;job.child[1].who,me;"
            "job.load,1.5;job.state,BUSY;job.steps[0],-1;job.steps[1],2;job.steps[2],-3",
        )
        self.check("select value from stats where name = 'perfetto_field_skipped'", "1")

    def test_source_locations_and_log_messages(self) -> None:
        self.load(
            MAIN,
            packet(f13=CLEARED, f12=message(f4=message(f1=1, f2="a.cc", f3="post", f4=7), f20=interned(1, "hello"))),
            track_event(1, INSTANT, 1, f23="inline", f33=message(f2="b.cc", f4=9)),
            track_event(2, INSTANT, 1, f23="interned", f34=1),
            track_event(3, INSTANT, 1, f23="task", f5=message(f1=1)),
            track_event(4, INSTANT, 1, f23="log", f21=message(f2=1)),
        )
        self.check("select source_file, source_line from slice order by ts", "b.cc,9;a.cc,7;,;,")
        self.check(
            "select ts, key, display_value from slice join args using (arg_set_id)"
            " where key like '%function%' or key like '%log%' order by ts",
            "2,source.function_name,post;3,task.posted_from.function_name,post;4,track_event.log_message.message,hello",
        )

    def test_flows_follow_time_and_not_file_order(self) -> None:
        self.load(
            MAIN,
            track_event(30, INSTANT, 1, flow_id(48, 7), f23="c"),
            track_event(10, INSTANT, 1, flow_id(47, 7), f23="a"),
            track_event(20, INSTANT, 1, f23="b", f36=7),
            track_event(40, INSTANT, 1, flow_id(47, 7), f23="d"),
        )
        self.check(
            "select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
            "a,b;b,c",
        )

    def test_legacy_phases(self) -> None:
        self.load(
            *(MAIN, legacy(0, "X", "whole", f3=1), legacy(1, "s", "hop", f6=1)),
            *(legacy(2000, "X", "there", f3=1, f19=12), legacy(2001, "f", "hop", f6=1, f12=1, f19=12)),
            *(legacy(10, "b", "outer", f10=5), legacy(11, "b", "step", f10=5), legacy(12, "e", "", f10=5)),
            *(legacy(19, "e", "outer", f10=5), legacy(20, "O", "object")),
            faults="perfetto_event_skipped,1",
        )
        self.check(SLICES, "0,1000,whole;10,9,outer;11,1,step;2000,1000,there")
        self.check("select tid from flow join thread_slice s on s.id = slice_in", "12")

    def test_several_slices_take_one_legacy_flow_in(self) -> None:
        self.load(
            *(MAIN, legacy(0, "X", "send", f3=1, f8=7, f13=2)),
            *(legacy(2000, "X", "first", f3=1, f8=7, f13=1), legacy(4000, "X", "second", f3=1, f8=7, f13=1)),
        )
        ends = "from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"
        self.check(f"select a.name, b.name {ends} order by b.ts", "send,first;send,second")


class AboutTheTrace(trace_case.Case):
    def test_metadata_and_an_old_process_descriptor(self) -> None:
        self.load(
            MAIN,
            instant(5),
            packet(f43=message(f1=10, f6="browser")),
            packet(f45=message(f1=message(f1="Linux", f3="6.1.0"))),
            packet(f5=message(f2=[message(f1="os", f2="Linux"), message(f1="cpus", f4=8), message(f1="vm", f3=1)])),
        )
        self.check("select process_name from thread_slice", "browser")
        self.check(
            "select name, str_value, int_value from metadata order by name",
            "cr-cpus,,8;cr-os,Linux,;cr-vm,,1;system_name,Linux,;system_release,6.1.0,",
        )

    def test_a_full_buffer_is_counted_once(self) -> None:
        full = packet(f35=message(f1=[message(f3=0), message(f3=2)]))
        self.load(MAIN, instant(5), packet(f35=message(f1=message(f3=0, f18=0))))
        self.load(MAIN, instant(5), full, full, faults="perfetto_buffer_full,1")


class Kernel(trace_case.Case):
    def test_plain_and_compact_bundles(self) -> None:
        compact = message(
            f5=["", "second"], f1=packed(100, 50), f2=packed(0, 2), f3=packed(8, 0), f4=packed(99, 120), f6=packed(1, 0)
        ) + message(f7=packed(120), f8=packed(7), f11=packed(0))
        self.load(
            packet(f2=message(f1=message(f1=7, f2=1, f3=["/bin/app", "-v"]), f2=message(f1=8, f3=7))),
            bundle(1, f4=compact),
            bundle(
                0,
                message(f1=10, f2=0, f4=message(f2=0, f5="first", f6=7, f7=120)),
                message(f1=20, f2=7, f3=message(f2="B|7|work\n")),
                message(f1=30, f2=7, f3=message(f2="E|7\n")),
                message(f1=35, f2=7, f11=message(f1=1800, f2=1)),
                message(f1=36, f2=7, f327=message(f1="custom", f2=message(f1="n", f4=-3))),
                message(f1=40, f2=7, f4=message(f1="first", f2=7, f4=1, f6=0)),
            ),
        )
        self.check(
            "select ts, dur, cpu, name, end_state, priority from sched join thread using (utid) where tid order by ts",
            "10,30,0,first,S,120;100,50,1,second,D,99",
        )
        self.check("select ts, tid from thread_state join thread t on t.utid = waker_utid", "120,8")
        self.check("select name, dur, process_name from thread_slice", "work,10,/bin/app")
        self.check("select cpu, value from counter join cpu_counter_track t on t.id = track_id", "1,1800.0")
        self.check("select name, extract_arg(arg_set_id, 'n') from ftrace_event", "custom,-3")

    def test_a_loss_is_counted_even_in_an_empty_bundle(self) -> None:
        self.load(bundle(0, f3=1), bundle(0, message(f1=1, f2=7, f24=b""), f3=1), faults="kernel_events_lost,2")

    def test_other_events_go_to_ftrace_event(self) -> None:
        layout = message(f1=70000, f2=message(f1="mine", f2=message(f1="size", f3=1)))
        events = [message(f1=ts, f2=7) + field(number, message(f1=ts)) for ts, number in enumerate((24, 48, 70000, 9999))]
        self.load(bundle(0, *events, f11=layout), faults="perfetto_event_skipped,1")
        self.check(
            "select name, key, int_value from ftrace_event join args using (arg_set_id) order by ts",
            "softirq_entry,vec,0;mm_vmscan_kswapd_wake,field_1,1;mine,size,2",
        )

    def test_a_gpu_sample_tells_of_the_time_before_it_unless_it_looks_forwards(self) -> None:
        def samples(ts: int, value: int) -> bytes:
            return packet(f8=ts, f52=message(f2=[message(f1=1, f2=value), message(f1=2, f2=value)]))

        specs = message(f1=[message(f1=1, f2="back"), message(f1=2, f2="forth", f11=2)])
        self.load(packet(f8=1, f52=message(f1=specs)), samples(10, 5), samples(20, 7), samples(30, 9))
        self.check(
            "select ts, int_value from counter join counter_track t on t.id = track_id order by name, ts",
            "10,7;20,9;30,0;10,5;20,7;30,9",
        )

    def test_memory_counters(self) -> None:
        self.load(
            packet(f8=1, f9=message(f1=message(f1=7, f3=2))),
            packet(f8=2, f7=message(f1=message(f1=2, f2=3), f2=message(f1=50, f2=9))),
            bundle(0, message(f1=3, f2=7, f313=message(f1=1, f2=4096, f3=1, f4=77))),
            bundle(0, message(f1=4, f2=9, f313=message(f1=1, f2=0, f3=0, f4=77))),
        )
        self.check(
            "select t.name, value, pid from counter join counter_track t on t.id = track_id"
            " left join process_counter_track p on p.id = t.id left join process using (upid) order by ts, 1",
            "mem.rss,2048.0,7;MemFree,3072.0,;pgmajfault,9.0,;mem.rss.anon,4096.0,7;mem.rss.anon,0.0,7",
        )


class Framing(trace_case.Case):
    def test_compressed_packets(self) -> None:
        many = b"".join(instant(ts) for ts in range(20000))
        self.load(MAIN, field(1, message(f50=zlib.compress(many))), instant(30000))
        self.check("select count(*), max(ts) from slice", "20001,30000")
        self.load(gzip.compress(MAIN + many))
        self.check("select count(*) from slice", "20000")
        self.load(MAIN, field(1, message(f50=b"not zlib")), instant(1), faults="perfetto_bad_packet,1")

    def test_zstd_packets(self) -> None:
        inner = self.folder / "inner.pftrace.zst"
        weft_test.weft("convert", self.write("plain", MAIN + instant(5)), "-o", inner)
        self.load(field(1, message(f133=inner.read_bytes())))
        self.check(SLICES, "5,0,i")
        damaged = field(1, message(f133=inner.read_bytes()[:4] + b"\xff" * 20))
        self.load(MAIN, instant(1), damaged, instant(2), faults="perfetto_bad_packet,1")
        self.check("select ts from slice", "1;2")

    @unittest.skipIf(weft_test.SANITIZED, "too slow with a sanitizer")
    def test_the_limit_on_expansion_holds_for_all_compressed_packets_together(self) -> None:
        mebibyte = field(1, message(f50=zlib.compress(packet(f33=bytes(1 << 20)))))
        trace = self.write("bomb", MAIN + field(1, message(f50=zlib.compress(mebibyte * 100))) * 100)
        self.assertRegex(weft_test.weft("query", trace, "select 1", status=1).stderr, "bomb: .*over 1,000 times")

    def test_a_packet_beyond_the_limit_is_named(self) -> None:
        start = b"\n" + varint(300 << 20) + b"\xff" * 9
        trace = self.write("trace", MAIN + instant(1) * 4 + start + instant(2) * 3)
        result = weft_test.weft("query", trace, "select sum(ts) n from slice", "--format", "csv")
        self.assertEqual(result.stdout, "n\n10\n")
        self.assertIn("longer than 256 MiB", result.stderr)

    def test_unknown_packets_and_fields_are_counted(self) -> None:
        self.load(MAIN, packet(f1500=b"x"), track_event(1, INSTANT, 1, f9000=1), faults="perfetto_packet_skipped,1")
        self.check("select count(*), (select value from stats where name = 'perfetto_field_skipped') from slice", "1,1")

    def test_a_packet_larger_than_a_piece(self) -> None:
        self.load(track_event(1, INSTANT, 1, f23="x" * 300000), instant(2))
        self.check("select length(name) from slice", "300000;1")

    def test_a_bad_tag_or_length_costs_one_packet(self) -> None:
        events = [instant(ts) for ts in range(1000, 1040)]
        for at, value in ((0, 0x55), (1, 0), (1, 3), (1, 0x7F), (1, 0xFF)):
            damaged = bytearray(events[20])
            damaged[at] = value
            self.trace = self.write("trace", b"".join([MAIN, *events[:20], damaged, *events[21:]]))
            self.check("select count(*) from slice where ts != 1020 and name = 'i'", "39")
            self.assertIn("perfetto_bad_packet", trace_case.rows(self.trace, trace_case.FAULTS))

    def test_a_file_cut_short(self) -> None:
        self.load(MAIN, instant(1), instant(2)[:-3], faults="input_cut_short,1")
        self.check("select ts from slice", "1")

    def test_json_after_a_newline_is_not_taken_for_packets(self) -> None:
        for start in ("\n", "\n\n", "\n \n"):
            self.load((start + '[{"ph":"i","name":"%s","ts":1}]' % ("n" * 200)).encode())
            self.check("select count(*) from slice", "1")


weft_test.main()
