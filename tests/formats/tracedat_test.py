"""Reading trace-cmd's trace.dat."""

import gzip
import shutil

import trace_case
import tracedat
import weft_test

SLICES = "select name, ts, dur, depth from slice order by ts"
STATES = "select ts, dur, state, irq_context from thread_state join thread using (utid) where tid = 7 order by ts"


class Reading(trace_case.Case):
    def check_sample(self):
        self.check(SLICES, "work,1100,300,0;vfs_read,1200,95,1;rw_verify_area,1210,25,2;commit,1710,40,0")
        self.check(STATES, "1000,500,Running,;1500,200,D,;1700,100,R,1;1800,-1,Running,")
        self.check("select tid, name from thread where tid order by tid", "7,t7;9,lonely")
        self.check(
            "select key, display_value from ftrace_event join args using (arg_set_id) where name = 'assorted'",
            "small,-2;pair[0],3;pair[1],4;path,/a;function,vfs_read",
        )
        self.check("select name from process where pid = 7", "t7")
        self.check("select str_value from metadata where name = 'system_release'", "6.1.0")

    def test_both_byte_orders(self):
        for order in "<>":
            self.load(tracedat.sample(order).finish())
            self.check_sample()

    def test_compressed_with_gzip(self):
        self.load(gzip.compress(tracedat.sample().finish()))
        self.check_sample()

    def test_version_7(self):
        if not shutil.which("trace-cmd"):
            self.skipTest("trace-cmd is not installed")
        old = self.write("old.dat", tracedat.sample().finish())
        for compression in ("none", "zstd"):
            new = self.folder / f"{compression}.dat"
            flags = "--file-version", 7, "--compression", compression
            weft_test.run("trace-cmd", "convert", "-i", old, "-o", new, *flags)
            self.assertEqual(new.read_bytes()[10:11], b"7")
            self.load(new.read_bytes())
            self.check_sample()

    def test_it_merges_by_its_clock(self):
        events = '[{"ph": "i", "name": "json", "ts": 1.6, "pid": 1, "tid": 1}]'
        metadata = '{"clock-domain": "LINUX_CLOCK_MONOTONIC"}'
        other = self.write("a.json", f'{{"metadata": {metadata}, "traceEvents": {events}}}')
        sql = "select value from stats where name = 'files_not_aligned'"
        result = weft_test.weft("query", other, self.write("b.dat", tracedat.sample().finish()), sql, "--format", "csv")
        self.assertEqual(result.stdout, "value\n0\n")

    def test_the_text_of_a_latency_tracer(self):
        text = b"# tracer: irqsoff\n  sh-7  0d..1.  12us : spin_lock <-exit\n"
        self.load(tracedat.File().headers(1), b"latency  \0", text)
        self.check("select ts, name from ftrace_event", "12000,function")


class Loss(trace_case.Case):
    def test_overwritten_and_dropped_events(self):
        file = tracedat.File()
        file.options = [(tracedat.OPTION_CPU_STATS, "CPU: 1\noverrun: 45\ncommit overrun: 0\n")]
        file.switch(10, 0, 7, 0)
        file.new_page(1, 50, missed=30)
        file.switch(50, 1, 0, 7)
        file.switch(60, 1, 7, 0)
        file.new_page(1, 90, missed=12)
        file.switch(90, 1, 0, 7)
        self.load(file.finish(), faults="ftrace_overwritten,33;kernel_events_lost,12")
        self.check(STATES, "10,0,S,;50,10,Running,;60,0,S,;90,-1,Running,")

    def test_events_that_cannot_be_read(self):
        file = tracedat.sample()
        file.add_bytes(1900, 0, file.pack("HBBi", 999, 0, 0, 7))
        file.add_bytes(1910, 0, file.pack("HBBi", tracedat.IDS["sched_switch"], 0, 0, 7))
        file.add(1920, 0, 7, "sched_process_exec", 8 << 16 | 4000, 7, 7)
        self.load(file.finish(), faults="ftrace_bad_fields,2;kernel_bad_record,1")

    def test_a_file_that_is_cut_short_or_of_another_version(self):
        whole = tracedat.sample().finish()
        for content, cause in (
            (whole[:200], "cut short or damaged"),
            (whole[:-100], "cut short or damaged"),
            (whole.replace(b"tracing6", b"tracing8"), "neither version 6 nor"),
        ):
            result = weft_test.weft("query", self.write("bad.dat", content), "select 1", status=1)
            self.assertRegex(result.stderr, rf"^weft: [^\n]*bad\.dat[^\n]*{cause}[^\n]*\n$")


weft_test.main()
