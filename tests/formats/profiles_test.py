"""Reading and writing profiles: pprof, V8's, speedscope's, folded stacks, and the samples in Chrome's JSON."""

import gzip
import json
import shutil
import unittest

import trace_case
import weft_test
from builders import fields_of, message, packed
from profile_builders import CPUPROFILE, PPROF, SPEEDSCOPE, v8_node
from trace_case import rows

TIMED = "select ts / 1000, callsite_stack(callsite_id), weight / 1000 from sample order by ts"
TOTALS = "select kind, unit, callsite_stack(callsite_id), sum(weight) from sample group by 1, 3 order by 1, 3"
FRAMES = """select f.name, m.name, build_id, rel_pc, source_file, source_line from stack_profile_frame f
            left join stack_profile_mapping m on m.id = mapping order by f.name"""
PPROF_TOTALS = (
    "cpu,nanoseconds,main;app+0x1030,5;cpu,nanoseconds,main;ns::outer();inner,30;samples,count,main;ns::outer();inner,3"
)
PPROF_FRAMES = (
    "app+0x1030,/bin/app,ab12,4144,,;inner,/bin/app,ab12,4128,a.c,7;main,/bin/app,ab12,4112,a.c,3;"
    "ns::outer(),/bin/app,ab12,4128,a.c,5"
)


class Case(trace_case.Case):
    def load_json(self, value, faults=""):
        self.load(json.dumps(value).encode(), faults=faults)


class Pprof(Case):
    def test_values_frames_and_labels(self):
        for data in PPROF, gzip.compress(PPROF):
            self.load(data)
            self.check(TOTALS, PPROF_TOTALS)
            self.check(FRAMES, PPROF_FRAMES)
            self.check("select count(ts), count(utid), max(extract_arg(arg_set_id, 'route')) from sample", "0,0,/a")

    def test_references_to_nothing_are_counted(self):
        self.load(message(f2=message(f1=packed(99, 1), f2=packed(1, 1))), PPROF, faults="profile_unknown_frame,1")
        self.load(message(f2=message(f1=1, f2=1)), PPROF, faults="profile_damaged,1")

    def test_a_cut_before_the_strings_is_an_error(self):
        result = weft_test.weft("query", self.write("cut", PPROF[:60]), "select 1", status=1)
        self.assertIn("before its table of strings", result.stderr)


class V8(Case):
    def test_a_sample_stands_for_the_time_until_the_next(self):
        self.load_json(CPUPROFILE)
        self.check(TIMED, "110,main;(anonymous),15;125,(program),5;130,main,70")
        self.check(FRAMES, "(anonymous),a.js,,,a.js,5;(program),,,,,;main,a.js,,,a.js,1")

    def test_the_oldest_form(self):
        main = {"functionName": "main", "id": 2, "children": []}
        head = {"functionName": "(root)", "id": 1, "children": [main]}
        self.load_json(
            {"head": head, "startTime": 1, "endTime": 1.5, "samples": [2, 2], "timestamps": [1100000, 1200000]}
        )
        self.check(TIMED, "1100000,main,100000;1200000,main,300000")

    def test_hit_counts_alone(self):
        nodes = [node | {"hitCount": hits} for node, hits in zip(CPUPROFILE["nodes"], [0, 3, 1, 0])]
        self.load_json({"nodes": nodes, "startTime": 0, "endTime": 8})
        self.check(TOTALS, "cpu,nanoseconds,main,6000;cpu,nanoseconds,main;(anonymous),2000")

    def test_chunks_in_any_order_belong_to_the_thread_that_started_the_profile(self):
        def event(name, tid, ts, pid=1, **data):
            return {"ph": "P", "name": name, "id": "0x1", "pid": pid, "tid": tid, "ts": ts, "args": {"data": data}}

        def nodes(name):
            return [v8_node(1, "(root)"), v8_node(2, name) | {"parent": 1}]

        self.load_json(
            [
                event("ProfileChunk", 9, 300, cpuProfile={"samples": [2]}, timeDeltas=[30]),
                event("ProfileChunk", 9, 200, cpuProfile={"nodes": nodes("a"), "samples": [2]}, timeDeltas=[10]),
                event("Profile", 2, 100, startTime=100),
                event("Profile", 3, 100, pid=5, startTime=500),
                event(
                    "ProfileChunk",
                    9,
                    600,
                    pid=5,
                    cpuProfile={"nodes": nodes("b"), "samples": [2]},
                    timeDeltas=[1],
                    endTime=505,
                ),
            ]
        )
        self.check(TIMED, "110,a,30;140,a,30;501,b,4")
        self.check("select distinct tid from sample join thread using (utid) order by 1", "2;3")

    def test_a_whole_profile_in_an_instant(self):
        self.load_json([{"ph": "I", "name": "CpuProfile", "ts": 900, "args": {"data": {"cpuProfile": CPUPROFILE}}}])
        self.check("select count(*), sum(weight) from sample", "3,90000")

    @unittest.skipUnless(shutil.which("node"), "there is no node")
    def test_what_node_writes(self):
        script = "function spin() { for (const end = Date.now() + 100; Date.now() < end;); } spin()"
        weft_test.run("node", "--cpu-prof", "--cpu-prof-name=p", "-e", script, cwd=self.folder)
        self.trace = self.folder / "p"
        self.check("select count(*) from sample", str(len(json.loads(self.trace.read_text())["samples"])))
        self.check("select count(*) from function_summary where name = 'spin'", "1")


class ChromeJson(Case):
    FRAMES = {"7": {"name": "work", "parent": "1", "category": "libw"}, "1": {"name": "main"}}

    def test_samples_and_events_may_come_before_their_frames(self):
        self.load_json(
            {
                "samples": [{"tid": 2, "ts": 5, "sf": 7, "weight": 4, "cpu": 3}],
                "traceEvents": [
                    {"ph": "X", "name": "slice", "pid": 1, "tid": 2, "ts": 1, "dur": 9, "sf": "7"},
                    {"ph": "P", "name": "tick", "pid": 1, "tid": 3, "ts": 6, "stack": ["0x1", "0x2"]},
                    {"ph": "P", "name": "tick", "pid": 1, "tid": 3, "ts": 8, "sf": 1},
                ],
                "stackFrames": self.FRAMES,
            }
        )
        self.check(
            "select tid, cpu, callsite_stack(callsite_id), weight, unit, slice_id"
            " from sample join thread using (utid) order by ts",
            "2,3,main;work,4,count,0;3,,0x1;0x2,2000,nanoseconds,;3,,main,2000,nanoseconds,",
        )
        self.check("select callsite_stack(origin_callsite_id) from slice", "main;work")

    def test_sections_longer_than_a_piece(self):
        samples = [{"tid": 1, "ts": ts, "sf": 7, "weight": 1, "name": 'a}\\"'} for ts in range(20000)]
        self.load_json({"traceEvents": [], "samples": samples, "stackFrames": self.FRAMES})
        self.check(TOTALS, "cpu,count,main;work,20000")

    def test_frames_that_are_missing_or_in_a_loop(self):
        frames = {"1": {"name": "a", "parent": 2}, "2": {"name": "b", "parent": 1}}
        samples = [{"ts": 1, "sf": 1, "weight": 1}, {"ts": 2, "sf": 3, "weight": 1}]
        self.load_json({"stackFrames": frames, "samples": samples}, faults="profile_damaged,1;profile_unknown_frame,1")
        self.check("select count(*) from sample", "2")


class Speedscope(Case):
    def test_sampled_and_evented(self):
        self.load_json(SPEEDSCOPE)
        self.check(
            "select pid, tid, t.name, callsite_stack(callsite_id), weight, ts from sample join thread t using (utid)"
            " join process using (upid) order by weight",
            "10,12,MainThread,main,10000000,;10,12,MainThread,main;work,20000000,",
        )
        self.check("select name, ts, dur, depth from slice order by ts", "main,0,9000000,0;work,1500000,500000,1")

    def test_events_that_count_bytes_are_samples(self):
        self.load_json(SPEEDSCOPE | {"profiles": [SPEEDSCOPE["profiles"][1] | {"unit": "bytes"}]})
        self.check(
            "select kind, callsite_stack(callsite_id), weight from sample order by id",
            "alloc,main,2;alloc,main;work,1;alloc,main,7",
        )


class Folded(Case):
    def test_a_row_a_line(self):
        self.load(
            b"# made by hand\r\nmain;do it 3\r\n\r\nmain;do it 4\r\nmain\t2.0\nmain;cut", faults="profile_damaged,1"
        )
        self.check(
            "select kind, callsite_stack(callsite_id), weight from sample",
            "samples,main;do it,3;samples,main;do it,4;samples,main,2",
        )

    def test_other_text_is_no_profile(self):
        result = weft_test.weft("query", self.write("notes", "Dear all;\nsee you at 9\nBye\n"), "select 1", status=1)
        self.assertIn("not a trace", result.stderr)


class Writing(Case):
    def convert(self, name, *flags):
        weft_test.weft("convert", self.trace, "-o", self.folder / name, *flags)
        return self.folder / name

    def test_pprof_and_perfetto_keep_totals_and_frames(self):
        self.load(PPROF)
        for name in "out.pprof", "out.pftrace":
            with self.subTest(name):
                self.assertEqual(rows(self.convert(name), TOTALS), rows(self.trace, TOTALS))
                self.assertEqual(rows(self.folder / name, FRAMES), rows(self.trace, FRAMES))
        locations = fields_of(gzip.decompress((self.folder / "out.pprof").read_bytes()), 4)
        self.assertEqual(sorted(len(fields_of(location, 4)) for location in locations), [1, 1, 2])

    def test_perfetto_keeps_times_threads_and_the_stacks_of_slices(self):
        event = {"name": "a", "pid": 1, "tid": 2, "stack": ["x", "y"]}
        self.load_json([event | {"ph": "X", "ts": 1, "dur": 9}, event | {"ph": "P", "ts": 4, "cpu": 1, "weight": 3}])
        sql = """select s.ts, tid, cpu, weight, callsite_stack(callsite_id), callsite_stack(origin_callsite_id)
                 from sample s join thread using (utid) join slice on slice.id = s.slice_id"""
        self.assertEqual(rows(self.convert("out.pftrace"), sql), "4000,2,1,3,x;y,x;y")

    def test_kind_picks_the_samples(self):
        self.load(PPROF)
        self.assertEqual(
            sorted(self.convert("a.folded").read_text().split()),
            ["30", "5", "main;app+0x1030", "main;ns::outer();inner"],
        )
        self.assertEqual(self.convert("b.folded", "--kind", "samples").read_text(), "main;ns::outer();inner 3\n")
        self.assertEqual(
            rows(self.convert("c.pprof", "--kind", "samples"), "select distinct kind from sample"), "samples"
        )
        result = weft_test.weft("convert", self.trace, "--kind", "wait", "-o", self.folder / "d.pprof", status=1)
        self.assertIn("its kinds are samples, cpu", result.stderr)
        self.assertFalse((self.folder / "d.pprof").exists())

    @unittest.skipUnless(shutil.which("go"), "there is no go")
    def test_go_reads_the_same_totals(self):
        self.load(PPROF)
        tops = [
            weft_test.run("go", "tool", "pprof", "-top", "-symbolize=none", path).stdout
            for path in (self.trace, self.convert("out.pprof"))
        ]
        for top in tops:
            self.assertIn("35ns total", top)
            self.assertRegex(top, r"30ns +85.71%.*inner")


weft_test.main()
