"""perf.data: files built here with known contents, and those of the real perf beside its own reports."""

import collections
import gzip
import os
import re
import shutil
import struct

import perf_data as perf
import weft_test
from weft_test import query

STACKS = ("select ts, tid, kind, weight, callsite_stack(callsite_id) from sample left join thread using (utid) "
          "order by ts, kind")
SMALL_PROFILE = [["100", "10", "cpu-clock", "7", "shell+0x20;shell+0x10;[kernel]+0xffff000000000005"],
                 ["250", "11", "cpu-clock", "3", "shell+0x10"], ["400", "11", "cpu-clock", "2", "tool+0x4010"]]
SWITCH_FORMAT = "name: sched_switch\nID: 7\nformat:\n" + "".join(
    f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:1;\n" for field, offset, size in [
        ("unsigned short common_type", 0, 2), ("int common_pid", 4, 4), ("char prev_comm[16]", 8, 16),
        ("pid_t prev_pid", 24, 4), ("int prev_prio", 28, 4), ("long prev_state", 32, 8),
        ("char next_comm[16]", 40, 16), ("pid_t next_pid", 56, 4), ("int next_prio", 60, 4)])
PROGRAM = """
static volatile unsigned long sum;
static inline __attribute__((always_inline)) void add(unsigned long i) { sum += i; }
__attribute__((noinline)) void spin(void) { for (unsigned long i = 0; i < 100000000; i++) add(i); }
int usleep(unsigned);
int main(void) { usleep(20000); spin(); return 0; }
"""


def stat(trace, name):
    return int(query(trace, f"select value from stats where name = '{name}'")[0][0])


def sched_switch(ts, previous, state, following):
    raw = struct.pack("<HHi16siiq16sii", 7, 0, previous, b"t%d" % previous, previous, 120, state,
                      b"t%d" % following, following, 120)
    return perf.sample(ts, previous, [perf.IN_USER, 1], raw=raw)


class Built(weft_test.Case):
    def test_every_layout_gives_the_same_samples(self):
        records = perf.small_profile()
        files = {"file": perf.as_file(records), "pipe": perf.as_pipe(records),
                 "gzip": gzip.compress(perf.as_file(records)),
                 "zstd": perf.as_file(perf.compressed(records, 37)),
                 "padded zstd": perf.as_pipe(perf.compressed(records, 50, padded_form=True))}
        for name, content in files.items():
            with self.subTest(name):
                trace = self.write("perf.data", content)
                self.assertEqual(query(trace, STACKS, "--strict"), SMALL_PROFILE)
                self.assertEqual(query(trace, "select p.name, q.pid from process p left join process q on "
                                       "q.upid = p.parent_upid where p.pid > 0 order by p.pid"),
                                 [["shell", ""], ["tool", "10"]])

    def test_events_and_groups(self):
        fields = perf.FIELDS | perf.READ
        events = [perf.event(name, 0, config, fields, read_format=12)
                  for config, name in enumerate(["cycles:u", "instructions:u"])]
        records = [perf.sample(ts, 5, [perf.IN_USER, 1], counts=struct.pack("<5Q", 2, cycles, 1, instructions, 2))
                   for ts, cycles, instructions in [(1, 100, 30), (2, 250, 30), (3, 300, 90)]]
        self.assertEqual(query(self.write("perf.data", perf.as_file(records, events)),
                               "select kind, unit, count(*), sum(weight) from sample group by 1 order by 1"),
                         [["cycles:u", "count", "3", "300"], ["instructions:u", "count", "2", "90"]])

    def test_switches(self):
        records = [perf.switch(100, 5, False, 1), perf.switch(300, 5, True, 1, preempted=True),
                   perf.switch(350, 5, False, 0), perf.switch(400, 5, True, 0)]
        self.assertEqual(query(self.write("perf.data", perf.as_file(records)),
                               "select ts, dur, cpu, end_state from sched join thread using (utid) where tid = 5 "
                               "order by ts"),
                         [["100", "200", "1", "R"], ["350", "50", "0", "S"]])

    def test_scheduler_tracepoints(self):
        events = [perf.event("sched:sched_switch", 2, 7, perf.FIELDS | perf.RAW)]
        records = [sched_switch(100, 0, 0, 5), sched_switch(400, 5, 2, 6), sched_switch(450, 6, 1, 0)]
        sched = "select ts, dur, name, end_state from sched join thread using (utid) where tid > 0 order by ts"
        for layout in perf.as_file, perf.as_pipe:
            trace = self.write("perf.data", layout(records, events, formats=[SWITCH_FORMAT]))
            self.assertEqual(query(trace, sched), [["100", "300", "t5", "D"], ["400", "50", "t6", "S"]])
        # A recording of one thread does not see the others leave the CPU.
        one_thread = perf.record(73, struct.pack("<QQ16s", 1, 5, b""))
        trace = self.write("perf.data", perf.as_file([one_thread, records[1]], events, formats=[SWITCH_FORMAT]))
        self.assertEqual((query(trace, sched), len(query(trace, STACKS))), ([], 1))

    def test_names_come_only_from_the_binary_with_the_build_id(self):
        program = self.folder / "program"
        weft_test.run("cc", "-O2", "-g", "-Wl,--build-id", self.write("program.c", PROGRAM), "-o", program)
        build_id = re.search(r"Build ID: (\w+)", weft_test.run("readelf", "-n", program).stdout)[1]
        spin = int(re.search(r"(\w+) T spin", weft_test.run("nm", program).stdout)[1], 16)
        records = [perf.mapping(1, 5, 1 << 32, 1 << 20, program), perf.sample(2, 5, [perf.IN_USER, (1 << 32) + spin])]

        def name(ids, *flags):
            return query(self.write("perf.data", perf.as_file(records, ids=ids)), STACKS, *flags)[0][4].split(";")[0]

        self.assertEqual(name({program: build_id}), "spin")
        self.assertEqual([name({program: "12" * 20}), name(None)], [f"program+{spin:#x}"] * 2)
        (self.folder / "elsewhere").mkdir()
        program.rename(self.folder / "elsewhere/program")
        self.assertEqual(name({program: build_id}), f"program+{spin:#x}")
        self.assertEqual(name({program: build_id}, "--symbols", self.folder / "elsewhere"), "spin")

    def test_what_is_missing_is_counted(self):
        whole = perf.as_file([*perf.small_profile(), perf.lost(500, 12), perf.record(99, b""),
                              perf.record(9, bytes(16)), perf.sample(600, 10, [1])])
        trace = self.write("perf.data", whole)
        self.assertEqual([stat(trace, f"perf_record_{name}") for name in ("lost", "skipped", "damaged")], [12, 1, 1])
        cut = self.write("cut.data", whole[:whole.index(perf.sample(600, 10, [1])) + 9])
        self.assertEqual(query(cut, STACKS), SMALL_PROFILE)
        self.assertEqual(stat(cut, "perf_data_cut_short"), 1)
        # When perf is killed, the header still says that there are no records.
        killed = bytearray(whole[:whole.index(perf.lost(500, 12))])
        killed[48:56] = bytes(8)
        result = weft_test.weft("query", self.write("killed.data", bytes(killed)), "select count(*) from sample")
        self.assertRegex(result.stdout, r"\b3\b")
        self.assertIn("perf did not finish this file", result.stderr)
        self.assertIn("big-endian", weft_test.weft("query", self.write("big.data", b"2ELIFREP" + whole[8:]),
                                                   "select 1", status=1).stderr)


class Real(weft_test.Case):
    def record(self, *flags):
        if not shutil.which("perf"):
            self.skipTest("perf is not installed")
        self.environment = dict(os.environ, HOME=str(self.folder))
        program, trace = self.folder / "program", self.folder / "perf.data"
        weft_test.run("cc", "-O2", "-g", self.write("program.c", PROGRAM), "-o", program)
        if weft_test.run("perf", "record", "-o", trace, *flags, "--", program, status=None,
                         env=self.environment).returncode:
            self.skipTest("perf cannot record here")
        return trace

    def script(self, trace, *flags):
        return weft_test.run("perf", "script", "-i", trace, *flags, env=self.environment).stdout

    def test_totals_of_several_events_agree_with_perf_script(self):
        trace = self.record("-z", "-g", "-e", "cpu-clock:u,page-faults:u")
        totals = collections.Counter()
        for line in self.script(trace, "-F", "period,event").splitlines():
            totals[line.split()[1][:-1]] += int(line.split()[0])
        expected = [[kind, str(weight)] for kind, weight in sorted(totals.items())]
        for source in trace, self.write("script.txt", self.script(trace)):
            self.assertEqual(query(source, "select kind, sum(weight) from sample group by 1 order by 1"), expected)

    def test_copied_stacks_are_unwound(self):
        trace = self.record("--call-graph", "dwarf", "-e", "cpu-clock:u", "-F", "500", "--switch-events")
        in_spin = [row[4] for row in query(trace, STACKS) if "spin" in row[4]]
        self.assertEqual(len(in_spin), self.script(trace, "-F", "ip,sym", "-G").count(" spin"))
        self.assertTrue(any(stack.endswith(";add") for stack in in_spin))
        for stack in in_spin:
            self.assertRegex(stack, r"^_start;.*;main;spin(;add)?$")
        self.assertGreaterEqual(int(query(trace, "select max(dur) from thread_state where state = 'S'")[0][0]), 1e7)


weft_test.main()
