"""Reading ninja's logs."""

import shutil
import time
import unittest

import trace_case
import weft_test

BUILDS = """select process_name, group_concat(name, '') from (select * from thread_slice order by name)
            group by upid order by upid"""


def edge(start: int, end: int, output: str, began_s: int | None = 0, command: str = "") -> str:
    """Of a build that began so many seconds after some moment. For None, the edge left no file."""
    mtime = 0 if began_s is None else (1_700_000_000 + began_s) * 10**9 + end * 10**6
    return f"{start}\t{end}\t{mtime}\t{output}\t{(command or output).encode().hex()[:16]}\n"


class Logs(trace_case.Case):
    def log(self, *lines: str, faults: str = "") -> None:
        self.load("".join(["# ninja log v5\n", *lines]).encode(), faults=faults)

    def test_edges_that_overlap_are_on_separate_threads(self) -> None:
        self.log(edge(0, 40, "a"), edge(5, 65, "b"), edge(40, 70, "c"))
        self.check(
            "select name, ts / 1e6, dur / 1e6, thread_name, depth from thread_slice order by ts",
            "a,0.0,40.0,job 1,0;b,5.0,60.0,job 2,0;c,40.0,30.0,job 1,0",
        )

    def test_an_edge_with_several_outputs_is_one_slice(self) -> None:
        self.log(edge(0, 40, "a", command="gen"), edge(0, 40, "b", command="gen"), edge(0, 40, "c"))
        self.check("select name, extract_arg(arg_set_id, 'outputs[1]') from slice order by name", "a,b;c,")

    def test_what_tells_builds_apart(self) -> None:
        cases = {
            "the ends fall": [edge(0, 90, "a", None), edge(0, 20, "b", None)],
            "the mtimes jump": [edge(0, 20, "a"), edge(0, 90, "b", 60)],
        }
        for name, lines in cases.items():
            with self.subTest(name):
                self.log(*lines)
                self.check(BUILDS, "build 1,a;build 2,b")
        self.log(edge(0, 20, "a", None), edge(0, 20, "a", None))
        self.check(BUILDS, "build 1,a;build 2,a")

    def test_an_output_that_was_left_as_it_was_stays_in_its_build(self) -> None:
        self.log(edge(0, 20, "a"), edge(20, 30, "b", -5000), edge(30, 40, "c", None), edge(40, 50, "d"))
        self.check(BUILDS, "build 1,abcd")

    def test_a_log_that_ninja_has_rewritten(self) -> None:
        self.log(
            *(edge(900, 2000, "a"), edge(0, 500, "x", 60), edge(0, 900, "b"), edge(500, 3000, "y", 60)),
            *(edge(2000, 5000, "c"), edge(0, 6000, "n", 120), edge(6000, 6100, "a", 120)),
        )
        self.check(BUILDS, "build 1,abc;build 2,xy;build 3,an")

    def test_the_last_build_is_on_the_wall_clock(self) -> None:
        self.log(edge(0, 20, "a"), edge(100, 200, "a", 60))
        compiler = (
            '{"beginningOfTime": 1700000060110000, "traceEvents": [{"ph": "X", "name": "parse", "ts": 0, "dur": 9}]}'
        )
        sql = "select ts from slice where name = 'parse'"
        self.assertEqual(
            weft_test.weft("query", self.trace, self.write("a.json", compiler), sql, "--format", "csv").stdout,
            "ts\n110000000\n",
        )

    def test_damaged_lines_are_counted(self) -> None:
        self.log(
            edge(0, 1, "a"),
            "1\t2\n",
            "9\t2\t0\tb\tff\n",
            "x\t2\t0\tb\tff\n",
            edge(1, 2, "c"),
            faults="ninja_bad_line,3",
        )
        self.check(BUILDS, "build 1,ac")

    def test_a_line_beyond_the_limit(self) -> None:
        self.log(edge(0, 1, "a"), edge(0, 1, "x" * (17 << 20), command="x"), edge(1, 2, "c"), faults="line_too_long,1")
        self.check(BUILDS, "build 1,ac")

    def test_other_versions_are_named(self) -> None:
        result = weft_test.weft("query", self.write("log", "# ninja log v4\n"), "select 1", status=1)
        self.assertIn("a ninja log of version 4, and Weft reads versions 5 to 7", result.stderr)

    @unittest.skipUnless(shutil.which("ninja"), "there is no ninja")
    def test_what_ninja_writes(self) -> None:
        self.write("build.ninja", "rule t\n  command = touch $out\nbuild a b: t\nbuild c: t a\n")
        weft_test.run("ninja", "-C", self.folder)
        (self.folder / "c").unlink()
        time.sleep(0.2)
        weft_test.run("ninja", "-C", self.folder)
        self.trace = self.folder
        self.check(BUILDS, "build 1,ac;build 2,c")


weft_test.main()
