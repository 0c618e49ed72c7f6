"""Names in the recordings of real runs: those of a JIT, and those that are supplied later."""

import shutil
from pathlib import Path

import subjects
import weft_test

SPINNER = """
#include <time.h>
static volatile unsigned sum;
static inline __attribute__((always_inline)) void count(void) { for (int i = 0; i < 1000000; i++) sum += i; }
__attribute__((noinline)) void spin(void) { while (clock() < CLOCKS_PER_SEC / 10) count(); }
int main(void) { spin(); return 0; }
"""
SCRIPT = """
function planted(n) { return n < 2 ? n : planted(n - 1) + planted(n - 2); }
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 200000;) planted(25);
console.log(process.pid);
"""
HOTTEST = "select callsite_stack(callsite_id) s from sample where s like '%{}%' group by 1 order by sum(weight) desc"


class Recorded(subjects.Case):
    def record(self, *command):
        self.trace = self.folder / "trace.weft"
        result = weft_test.weft("record", "--sample", "-o", self.trace, "--", *command, status=None, cwd=self.folder)
        if "samples" not in result.stderr:
            self.skipTest("this machine allows no profiling")
        return result.stdout

    def hottest(self, trace, word, *flags):
        return weft_test.query(trace, HOTTEST.format(word), *flags)[0][0]

    def test_symbols_name_a_stripped_binary_later(self):
        program, symbols = self.folder / "program", self.folder / "symbols"
        weft_test.run("cc", "-O2", "-g", "-Wl,--build-id", self.write("program.c", SPINNER), "-o", program)
        self.separate_debug_file(program, symbols / "program.debug")
        self.record(program)
        program.unlink()
        store, named = self.folder / "trace.weftdb", self.folder / "named.weftdb"
        weft_test.weft("convert", self.trace, "-o", store)
        weft_test.weft("convert", self.trace, "--symbols", symbols, "-o", named)
        self.assertRegex(self.hottest(self.trace, "program"), r";program\+0x\w+;program\+0x\w+$")
        for trace, *flags in [self.trace, "--symbols", symbols], [store, "--symbols", symbols], [named]:
            self.assertRegex(self.hottest(trace, "main", *flags), r"^_start;.*;main;spin;count$")
        self.assertIn("no such folder", weft_test.weft("report", store, "--symbols", program, status=1).stderr)

    def test_node(self):
        if not shutil.which("node"):
            self.skipTest("node is not installed")
        pid = self.record("node", "--perf-basic-prof", self.write("script.js", SCRIPT)).strip()
        Path(f"/tmp/perf-{pid}.map").unlink()
        self.assertRegex(self.hottest(self.trace, "planted"), r"node::Start.*;\w+:\W?planted \S+script.js:2")


weft_test.main()
