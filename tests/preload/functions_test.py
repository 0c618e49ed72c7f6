"""--functions: right through inlining, exceptions, longjmp, fork and threads."""

import os
import shutil

import preloading
import weft_test

CALLS = preloading.PROGRAMS / "calls"
TREE = (
    "select depth, substr(name, 1, instr(name || '(', '(') - 1), count(*) from slice "
    "where dur >= 0 and name != 'recurse(int)' group by 1, 2 order by min(ts)"
)


class Functions(preloading.Case):
    def check_tree(self, scenario: str, *rows: str, flags: tuple[str, ...] = ("--functions",)) -> None:
        self.record(*flags, CALLS, scenario)
        self.check(TREE, *rows)
        self.check_no_loss()

    def test_inlining_and_recursion(self) -> None:
        self.check_tree("plain", "0|main|1", "1|plain|1", "2|inlined|1", "3|leaf|1", "2|after|1")
        self.check("select count(*), max(depth) from slice where name = 'recurse(int)'", "1000|1001")
        self.check("select source_file like '%calls.cc', category from slice where name = 'leaf()'", "1|function")

    def test_exceptions(self) -> None:
        expected = ["0|main|1", "1|catcher|1", "2|passes_throw|2", "3|thrower|2", "2|after|1"]
        self.check_tree("throw", *expected)
        if shutil.which("clang++"):  # Its code reports no exit when an exception passes.
            program, source = self.folder / "calls", weft_test.SOURCE / "tests/preload/programs/calls.cc"
            weft_test.run("clang++", "-O1", "-finstrument-functions", source, "-o", program)
            self.record("--functions", program, "throw")
            self.check(TREE, *expected)

    def test_longjmp_ends_calls_at_once(self) -> None:
        self.check_tree(
            "jump", "0|main|1", "1|lands|1", "2|passes_jump|1", "3|jumper|1", "2|usleep|1", "2|after|1",
            flags=("--functions", "--calls", "io"),
        )

    def test_a_child_is_inside_its_parents_calls(self) -> None:
        self.check_tree("fork", "0|main|2", "1|forks|2", "2|after|2")

    def test_exits_end_the_open_calls(self) -> None:
        self.check_tree("threads", "0|main|1", "1|threads|1", "0|in_thread|1", "1|quits|1", "2|after|1")

    def test_patterns(self) -> None:
        self.check_tree("mixed", "0|mixed|1", "1|leaf|1", flags=("--functions=m*,l??f,-main",))
        self.check_tree("mixed", "0|main|1", "1|leaf|1", "1|after|1", flags=("--functions=-mixed,-slow",))

    def test_a_least_duration(self) -> None:
        self.check_tree("mixed", "0|main|1", "1|mixed|1", "2|slow|1", flags=("--functions", "--min-duration", "250ms"))

    def test_a_small_buffer_loses_no_call(self) -> None:
        self.check_tree("many", "0|main|1", "1|many|1", "2|leaf|200000", flags=("--functions", "--buffer", "128K"))
        self.check_tree("plain", "0|plain|1", flags=("--functions=plain", "--ring", "128K"))

    def test_the_names_get_room_in_a_buffer_that_the_program_keeps_full(self) -> None:
        cpus = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cpus)
        os.sched_setaffinity(0, {min(cpus)})  # A writer that the drain wakes may then run at once.
        for _ in range(25):
            self.check_tree("many", "0|main|1", "1|many|1", "2|leaf|200000", flags=("--functions", "--buffer", "128K"))

    def test_a_program_without_the_instrumentation_is_told(self) -> None:
        self.assertIn("-finstrument-functions", self.record("--functions", "true").stderr)


preloading.main()
