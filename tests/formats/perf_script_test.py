"""The text of perf script, with the fields that people choose."""

import weft_test
from weft_test import query

SAMPLES = ("select ts, pid, tid, thread.name, cpu, kind, weight, callsite_stack(callsite_id) from sample "
           "left join thread using (utid) left join process using (upid) order by sample.id")
CHAIN = "\t    401136 leaf+0x16 (/bin/app)\n\t    401200 main+0x9 (/bin/app)\n\n"
TS = "12000100000"


class Script(weft_test.Case):
    def samples(self, text, sql=SAMPLES):
        return query(self.write("script.txt", text), sql, "--strict")

    def test_choices_of_fields(self):
        for text, expected in [
            ("app 7 [002] 12.000100:  250 cycles:u: \n" + CHAIN, [TS, "", "7", "app", "2", "cycles:u", "250"]),
            ("Web 2 Content  5/7   12.000100000: cpu-clock: \n" + CHAIN,
             [TS, "5", "7", "Web 2 Content", "", "cpu-clock", "1"]),
            ("app 7 [002] U 12.000100: 250 cpu/event=0x3c/: \n" + CHAIN,
             [TS, "", "7", "app", "2", "cpu/event=0x3c/", "250"]),
            ("app 5/7 12.000100: \n" + CHAIN, [TS, "5", "7", "app", "", "samples", "1"]),
            ("app 7 250 cycles: \n" + CHAIN, ["", "", "7", "app", "", "cycles", "250"]),
            ("# ========\n# captured on: today\n#\napp 7 cycles: \n" + CHAIN, ["", "", "7", "app", "", "cycles", "1"]),
            ("app 5/7 \n" + CHAIN, ["", "5", "7", "app", "", "samples", "1"]),
        ]:
            for saved in text, text.replace("\t", "        "), text.replace("\n", "\r\n"):
                with self.subTest(saved):
                    rows = self.samples(saved * 2)
                    self.assertEqual([row[:1] + row[2:] for row in rows],
                                     [[*expected[:1], *expected[2:], "main;leaf"]] * 2)
                    self.assertIn(rows[0][1], [expected[1]] if expected[1] else ["", "7"])

    def test_without_call_chains(self):
        text = ("             app     7 12.000100:   250 cycles:  ffffffff81001000 idle+0x1 ([kernel.kallsyms])\n"
                "             abc     8 12.000200:     3 cycles:            401136 f(int) (/opt/my (old)/app)\n")
        self.assertEqual([row[6:] for row in self.samples(text)], [["250", "idle"], ["3", "f(int)"]])

    def test_frames(self):
        text = ("app 7 12.000100: 1 cycles: \n"
                "\t 11 std::function<void (int)>::operator()(int) const+0x4 (inlined)\n  functional:590\n"
                "\t 11 _Z5gammav+0x4 (/bin/app (deleted))\n  app.cc:12\n"
                "\t 2f [unknown] (/lib/libm.so.6)\n  libm.so.6[2f]\n"
                "\t 99 [unknown] ([unknown])\n")
        self.assertEqual(self.samples(text, """
            select f.name, m.name, source_file, source_line from stack_profile_callsite c
            join stack_profile_frame f on f.id = frame_id left join stack_profile_mapping m on m.id = f.mapping
            order by depth"""), [
            ["[unknown]+0x99", "", "", ""], ["libm.so.6+0x2f", "/lib/libm.so.6", "", ""],
            ["gamma()", "/bin/app", "app.cc", "12"],
            ["std::function<void (int)>::operator()(int) const", "/bin/app", "functional", "590"]])

    def test_switches_as_tracepoints_and_as_records(self):
        sched = "select dur, name, end_state from sched join thread using (utid) where tid = 7"
        for lines in [
            ["swapper 0 [001] 1.000100: sched:sched_switch: prev_comm=swapper/1 prev_pid=0 prev_prio=120 "
             "prev_state=R ==> next_comm=app next_pid=7 next_prio=120",
             "app 7 [001] 1.000400: sched:sched_switch: app:7 [120] S ==> swapper/1:0 [120]"],
            ["app 7 [001] 1.000100: PERF_RECORD_SWITCH IN", "app 7 [001] 1.000400: PERF_RECORD_SWITCH OUT"],
        ]:
            self.assertEqual(self.samples("\n".join(lines), sched), [["300000", "app", "S"]])

    def test_other_lines_are_counted(self):
        trace = self.write("script.txt", "app 7 12.000100: 1 cycles: \n" + CHAIN + "Failed to open it, going on\n")
        result = weft_test.weft("query", trace, "select count(*) from sample", "--format", "csv")
        self.assertEqual(result.stdout.split()[1], "1")
        self.assertIn("neither a sample nor a frame", result.stderr)


weft_test.main()
