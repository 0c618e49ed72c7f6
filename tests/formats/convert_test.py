"""weft convert: round trips, what it says is lost, merging and cutting."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import weft_test
from builders import fields_of, fxt_records, message, packet, snapshot, thread_track, track_event
from example_traces import AWKWARD_EVENTS, EVENTS, FTRACE, RACING_WAKE_UP, event
from trace_case import FAULTS, rows

TRACE_FORMATS = ("json", "pftrace", "fxt")
SLICES = "select ts, dur, depth, category, name from slice order by ts, depth, name"
FLOWS = "select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1, 2"
ARGS = "select replace(replace(key, 'args.', ''), 'debug.', '') k, value_type, display_value from args order by k"
COUNTERS = "select ts, name, value from counter join counter_track t on t.id = track_id order by ts, name"
THREADS = "select name, thread_name, process_name from thread_slice order by name"
SCHED = "select ts, dur, cpu, tid, name, end_state, priority from sched join thread using (utid) where tid order by ts"
STATES = (
    "select ts, dur, t.tid, state, w.tid from thread_state s join thread t using (utid)"
    " left join thread w on w.utid = waker_utid order by ts, t.tid, dur"
)


class Case(weft_test.Case):
    notes = ""

    def json_file(self, events: list[dict[str, Any]], name: str = "in.json") -> Path:
        return self.write(name, json.dumps(events))

    def convert(self, ending: str, *arguments: object) -> Path:
        output = self.folder / f"out.{ending}"
        self.notes = weft_test.weft("convert", *arguments, "-o", output).stderr
        return output

    def assert_round_trip(self, trace: Path, ending: str, *queries: str) -> None:
        output = self.convert(ending, trace)
        self.assertEqual(rows(output, FAULTS), "")
        for sql in queries:
            self.assertNotEqual(rows(trace, sql), "")
            self.assertEqual(rows(output, sql), rows(trace, sql), f"{ending}: {sql}")


class RoundTrips(Case):
    def test_every_trace_format_keeps_everything(self) -> None:
        for ending in (*TRACE_FORMATS, "weftdb", "json.gz", "fxt.zst"):
            self.assert_round_trip(self.json_file(EVENTS), ending, SLICES, FLOWS, ARGS, COUNTERS, THREADS)

    def test_scheduler_data(self) -> None:
        trace = self.write("in.txt", FTRACE)
        frequencies = "select ts, cpu, name, value from counter join cpu_counter_track t on t.id = track_id"
        for ending in ("pftrace", "fxt"):
            self.assert_round_trip(trace, ending, SCHED, STATES, frequencies)
        self.convert("json", trace)
        self.assertIn("scheduler rows left out: 4", self.notes)

    def test_an_interrupts_wake_up_blames_no_thread(self) -> None:
        trace = self.write("in.txt", FTRACE.replace("d... 1.000030: sched_waking", "d.h. 1.000030: sched_waking"))
        for ending in ("pftrace", "fxt"):
            wakers = "select count(*) from thread_state join thread t on t.utid = waker_utid where tid"
            self.assertEqual(rows(self.convert(ending, trace), wakers), "0")
            self.assertIn("the thread that was interrupted: 1", self.notes)

    def test_json_is_json_with_its_arguments_nested_again(self) -> None:
        written = json.loads(gzip.decompress(self.convert("json.gz", self.json_file(EVENTS)).read_bytes()))
        request = next(each for each in written["traceEvents"] if each["name"] == "request")
        self.assertEqual(request["args"], EVENTS[4]["args"])
        self.assertEqual(request["dur"], 100.001)

    def test_keys_that_clash_when_nested(self) -> None:
        args = {"a": 1, "a.b": 2, "c[0]": 3, "c.d": 4, "e[999999]": 5, "f[01]": 6, "": 7}
        for ending in ("json", "fxt"):
            self.assert_round_trip(self.json_file([event("i", "x", args=args)]), ending, ARGS)

    def test_a_flow_from_a_slice_that_its_child_covers(self) -> None:
        events = [
            *(event("X", "parent", dur=5, bind_id=1, flow_out=True), event("X", "child", dur=5)),
            event("X", "target", 9, dur=1, bind_id=1, flow_in=True),
        ]
        for ending in ("json", "pftrace"):
            self.assert_round_trip(self.json_file(events), ending, FLOWS)
        self.assertEqual(rows(self.convert("fxt", self.json_file(events)), FLOWS), "")
        self.assertIn("flows left out", self.notes)

    def test_thread_times_add_no_counter(self) -> None:
        trace = self.json_file([event("X", "x", dur=5, tts=1.001, tdur=2.002)])
        for ending in ("json", "pftrace"):
            self.assert_round_trip(trace, ending, "select thread_ts, thread_dur, (select count(*) from counter) from slice")

    def test_limits_are_told(self) -> None:
        trace = self.json_file([event("X", "é" * 20000, -2, dur=5)])
        self.assertEqual(rows(self.convert("fxt", trace), "select ts, dur, length(name) from slice"), "0,5000,16000")
        self.assertIn("no negative ones: 2000", self.notes)
        self.assertIn("strings cut short", self.notes)

    def test_folded_stacks(self) -> None:
        events = [event("X", "a;b", ts, tid, dur=10) for ts, tid in ((0, 1), (50, 2))] + [event("X", "c\nd", 1, dur=4)]
        self.assertEqual(self.convert("folded", self.json_file(events)).read_text(), "a:b 16000\na:b;c d 4000\n")

    def test_protoc_reads_the_protobuf(self) -> None:
        if not shutil.which("protoc"):
            self.skipTest("protoc is not installed")
        output = self.convert("pftrace", self.json_file(EVENTS), self.write("in.txt", FTRACE))
        text = subprocess.run(["protoc", "--decode_raw"], input=output.read_bytes(), capture_output=True, check=True).stdout
        self.assertIn(b'"same span"', text)

    def test_the_result_does_not_depend_on_the_number_of_threads(self) -> None:
        trace = self.json_file([event("X", f"n{i % 7}", i, i % 3, dur=1, args={"i": i}) for i in range(9000)])
        for ending in ("json", "fxt"):
            files = set()
            for threads in ("1", "4"):
                output = self.folder / f"{threads}.{ending}"
                weft_test.run("env", f"WEFT_THREADS={threads}", weft_test.WEFT, "convert", trace, "-o", output)
                files.add(output.read_bytes())
            self.assertEqual(len(files), 1)


class WhatPerfettoNeeds(Case):
    """The forms that trace_processor_test.py shows to matter, checked without Perfetto."""

    def test_the_careful_forms_read_back(self) -> None:
        trace = self.json_file(AWKWARD_EVENTS)
        for ending in TRACE_FORMATS:
            self.assert_round_trip(trace, ending, SLICES, ARGS, FLOWS)
        for ending in ("json", "pftrace"):
            self.assert_round_trip(trace, ending, "select thread_ts, thread_dur from slice where thread_ts")

    def test_a_null_is_an_empty_message_and_a_gap_has_a_value(self) -> None:
        annotations = (1, 11, 4)
        written = self.convert("pftrace", self.json_file(AWKWARD_EVENTS)).read_bytes()
        self.assertEqual(fields_of(written, *annotations, 9), [])
        self.assertEqual(fields_of(written, *annotations, 14), [b""])
        self.assertEqual(fields_of(written, *annotations, 12, 9), [b"{}", b"{}"])

    def test_no_snapshot_lacks_the_boot_clock(self) -> None:
        def clocked(name: str, own_ns: int, wall_ns: int) -> Path:
            clocks = snapshot(1, message(f1=3, f2=own_ns), message(f1=1, f2=wall_ns), f2=3)
            return self.write(name, clocks + thread_track(1, 7, 7, name) + track_event(own_ns + 5, 3, 1, f23=name))

        output = self.convert("pftrace", clocked("b", 9 * 10**11, 10**12 + 50))
        self.assertEqual(fields_of(output.read_bytes(), 1, 6), [])
        self.assertEqual(rows(output, "select clock from trace_file"), "monotonic")
        self.assertEqual(rows(self.convert("json", clocked("a", 1000, 10**12), output), "select ts from slice"), "1005;1055")

    def test_a_wake_up_follows_the_switch_of_its_time_on_that_cpu(self) -> None:
        trace = self.write("in.txt", RACING_WAKE_UP)
        for ending in ("fxt", "pftrace"):
            self.assert_round_trip(trace, ending, SCHED, STATES)
        bundles = fields_of((self.folder / "out.pftrace").read_bytes(), 1, 1)
        self.assertEqual([fields_of(each, 1) for each in bundles if isinstance(each, bytes) and fields_of(each, 2, 20)], [[0]])

    def test_slices_before_a_flow_or_under_a_begin_are_pairs(self) -> None:
        trace = self.json_file(AWKWARD_EVENTS)
        written = json.loads(self.convert("json", trace).read_text())["traceEvents"]
        self.assertEqual([each["name"] for each in written if each["ph"] == "X"], ["sender", "too short for the clock"])
        self.assertNotIn({"name": ""}, [each.get("args") for each in written])
        kinds = [record[0] >> 16 & 15 for record in fxt_records(self.convert("fxt", trace).read_bytes()) if record[0] & 15 == 4]
        self.assertEqual(kinds, [4, 2, 3, 0, 2, 2, 3, 8, 10])

    def test_overlapping_slices_have_another_tid_in_fxt_but_not_for_weft(self) -> None:
        trace = self.json_file([event("X", "a", 0, dur=5), event("X", "b", 3, dur=5)])
        self.assert_round_trip(trace, "fxt", "select name, tid, (select count(*) from thread) from thread_slice order by ts")
        records = fxt_records((self.folder / "out.fxt").read_bytes())
        self.assertEqual(len({record[2] for record in records if record[0] & 15 == 3}), 2)

    def test_a_unit_is_no_series_in_fxt(self) -> None:
        trace = self.write("in", packet(f60=message(f1=2, f2="heap", f8=message(f3=3))) + track_event(1, 4, 2, f30=7))
        self.assert_round_trip(trace, "fxt", "select name, unit from counter_track")
        records = fxt_records((self.folder / "out.fxt").read_bytes())
        self.assertEqual([record[0] >> 20 & 15 for record in records if record[0] & 15 == 4], [1])

    def test_what_cannot_be_helped_is_told(self) -> None:
        flow = [event("s", "hop", 5, id=1), event("f", "hop", 6, id=1, bp="e")]
        for events, note in (
            ([event("i", "a", -1)], "Perfetto will drop"),
            ([event("i", "a", 2**43 + 0.5)], "Perfetto will round"),
            ([event("i", "a", tid=2**32), event("i", "a", tid=2**33)], "Perfetto will take for another"),
            ([event("X", "a", 0, dur=5), event("X", "b", 3, dur=5)], "overlapping slices, which Perfetto"),
            ([event("X", "a", 0, dur=9), event("i", "b", 3), *flow], "Perfetto will tie"),
        ):
            self.convert("json", self.json_file(events))
            self.assertIn(note, self.notes)
        self.convert("json", self.json_file(AWKWARD_EVENTS))
        self.assertNotIn("Perfetto", self.notes)

    def test_json_with_names_reads_back_without_a_note(self) -> None:
        output = self.convert("json", self.json_file([EVENTS[0], event("i", "a")]))
        self.assertEqual(weft_test.weft("query", output, "select 1").stderr, "")


class Merges(Case):
    def clocked(self, name: str, boot_ns: int, wall_ns: int) -> Path:
        clocks = snapshot(1, message(f1=6, f2=boot_ns), message(f1=1, f2=wall_ns))
        return self.write(name, clocks + thread_track(1, 7, 7, name) + track_event(boot_ns + 5, 3, 1, f23=name))

    def test_machines_align_by_their_wall_clocks_and_keep_their_pids_apart(self) -> None:
        first, second = self.clocked("a", 1000, 10**12), self.clocked("b", 9 * 10**11, 10**12 + 50)
        sql = "select ts, name, thread_name, (select count(distinct upid) from thread_slice) from thread_slice order by ts"
        for ending in (*TRACE_FORMATS, "weftdb"):
            self.assertEqual(rows(self.convert(ending, first, second), sql), "1005,a,a,2;1055,b,b,2")
        self.assertEqual(rows(self.folder / "out.weftdb", "select name, file_id from slice"), "a,0;b,1")

    def test_clocks_survive_conversion(self) -> None:
        for ending in ("pftrace", "weftdb"):
            second = self.convert(ending, self.clocked("b", 9 * 10**11, 10**12 + 50))
            self.assertEqual(rows(self.convert("json", self.clocked("a", 1000, 10**12), second), "select ts from slice"), "1005;1055")

    def test_offsets_hold_through_a_cut_and_a_second_merge(self) -> None:
        first, second = self.clocked("a", 1000, 10**12), self.clocked("b", 2000, 10**12 + 1000)
        merged = self.convert("weftdb", first, "--offset", "1us", second, "--start", "0")
        self.assertEqual(rows(merged, "select ts, file_id from slice"), "1005,0;3005,1")
        self.assertEqual(rows(self.convert("fxt", "--offset", "-5ns", merged), "select ts from slice"), "1000;3000")

    def test_cpus_of_two_machines_stay_apart(self) -> None:
        output = self.convert("pftrace", self.write("a.txt", FTRACE), self.write("b.txt", FTRACE))
        self.assertEqual(rows(output, "select cpu, count(*), count(distinct utid) from sched group by cpu"), "0,4,2;1,4,2")
        self.assertEqual(rows(output, FAULTS), "")


class Cuts(Case):
    def test_a_window_keeps_open_slices_names_and_the_counters_value(self) -> None:
        for ending in (*TRACE_FORMATS, "weftdb"):
            output = self.convert(ending, self.json_file(EVENTS), "--start", "55us", "--end", "80us")
            self.assertEqual(
                rows(output, "select name, ts, dur, depth, thread_name from thread_slice order by ts, depth"),
                "request,0,100001,0,main;same span,0,100001,1,main;never ends,30000,-1,0,worker;job,60000,10000,1,worker",
            )
            self.assertEqual(rows(output, COUNTERS), "20000,heap used,0.25")
            self.assertEqual(rows(output, FLOWS), "")
            self.assertNotIn(b"secret", output.read_bytes())

    def test_clip_trims_to_the_window(self) -> None:
        output = self.convert("pftrace", self.json_file(EVENTS), "--start", "15us", "--end", "66us", "--clip")
        self.assertEqual(rows(output, "select * from trace_bounds"), "15000,66000")
        self.assertEqual(rows(output, "select ts, dur from slice where name in ('secret', 'job')"), "15000,5000;60000,6000")
        self.assertEqual(rows(output, FLOWS), "secret,call;secret,job")

    def test_by_process_thread_and_category(self) -> None:
        for flag, value, kept in (
            ("--process", "cli*", "call,0"),
            ("--thread", "worker,5", "never ends,0;call,0;job,1"),
            ("--category", "db", "same span,0"),
        ):
            output = self.convert("json", self.json_file(EVENTS), flag, value)
            self.assertEqual(rows(output, "select name, depth from slice order by ts"), kept)

    def test_scheduler_rows_and_timestamps_as_sql_shows_them(self) -> None:
        for start, end in (("15us", "25us"), ("1000025000", "1000035000")):
            output = self.convert("weftdb", self.write("in.txt", FTRACE), "--start", start, "--end", end, "--clip")
            self.assertEqual(rows(output, SCHED), "1000025000,5000,0,8,b,R+,120;1000030000,5000,0,7,a,I,100")

    def test_a_cut_that_keeps_all_changes_nothing(self) -> None:
        traces = (self.json_file(EVENTS), self.write("in.txt", FTRACE))
        whole = self.convert("weftdb", *traces).rename(self.folder / "whole.weftdb")
        cut = self.convert("weftdb", *traces, "--start", "0")
        for sql in (SLICES, FLOWS, ARGS, COUNTERS, THREADS, SCHED, STATES, "select * from trace_bounds"):
            self.assertEqual(rows(cut, sql), rows(whole, sql))


class Refusals(Case):
    def test_nothing_is_written_or_replaced(self) -> None:
        trace, old = self.json_file(EVENTS), self.write("old.json", "precious")
        for status, cause, arguments in (
            (2, "-o OUT", (trace,)),
            (2, "--to", (trace, "-o", self.folder / "out.txt")),
            (2, "one of the traces", (trace, "-o", trace)),
            (2, "after --start", (trace, "-o", old, "--start", "2us", "--end", "1us")),
            (1, "after the end", (trace, "-o", old, "--start", "1s")),
            (1, "keeps nothing", (trace, "-o", old, "--thread", "nobody")),
            (1, "not a trace", (old, "-o", self.folder / "new.fxt")),
            (1, "No such file", (trace, "-o", self.folder / "missing/out.fxt")),
        ):
            self.assertIn(cause, weft_test.weft("convert", *arguments, status=status).stderr)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["in.json", "old.json"])
        self.assertEqual(old.read_text(), "precious")

    def test_a_trace_without_events_converts(self) -> None:
        for ending in TRACE_FORMATS:
            output = self.convert(ending, self.write("empty", packet(f33=b"")))
            self.assertEqual(rows(output, "select count(*) from slice"), "0")


weft_test.main()
