"""Builds in the report: a ninja log, a Bazel profile and a recording of make."""

import json
import shutil
from typing import Any

import weft_test
from events import chrome, span
from weft_test import weft

# On four slots: everything waits for a generated header, and the link for the one slow file. docs is long, but holds
# nothing up.
EDGES = [(0, 2000, "gen.h"), (2000, 2500, "a.o"), (2000, 2600, "b.o"), (0, 5500, "docs"), (2000, 6000, "slow.o")]


def report(*arguments: object) -> Any:
    return json.loads(weft("report", *arguments, "--format", "json").stdout)


class Build(weft_test.Case):
    def test_a_ninja_log(self) -> None:
        lines = [
            f"{start}\t{end}\t0\t{name}\t{i + 1:x}\n"
            for i, (start, end, name) in enumerate([*EDGES, (6000, 10000, "app")])
        ]
        log = self.write(".ninja_log", "# ninja log v5\n" + "".join(lines))
        build = report(log)["build"]
        self.assertEqual([step["name"] for step in build["steps"][:3]], ["docs", "slow.o", "app"])
        self.assertEqual(
            [(step["name"], step["waited_for_slot"]) for step in build["chain"]],
            [("gen.h", False), ("slow.o", False), ("app", False)],
        )
        self.assertEqual([round(value, 1) for value in build["parallelism"]], [2, 2, 3.1, 2, 2, 1.5, 1, 1, 1, 1])
        self.assertEqual((build["most_at_once"], build["serial_dur"]), (4, 4_500_000_000))
        self.assertIn("inferred from the times", weft("report", log).stdout)

    def test_bazel_has_its_own_chain(self) -> None:
        events = [
            span(name, start, end - start, 2 + i, "action processing") for i, (start, end, name) in enumerate(EDGES)
        ]
        events += [span("action 'gen.h'", 0, 2000, 1, "critical path component")]
        found = report(self.write("profile", chrome(events)))
        self.assertEqual((found["build"]["step_count"], found["build"]["chain_inferred"]), (5, False))
        self.assertEqual([step["name"] for step in found["build"]["chain"]], ["action 'gen.h'"])
        self.assertEqual(found["self_dur"], found["build"]["steps_dur"])

    def test_other_traces_show_no_build(self) -> None:
        self.assertIsNone(report(self.write("trace", chrome([span("a", 0, 5), span("b", 0, 5, pid=2)])))["build"])

    def test_a_profile_of_make(self) -> None:
        if not shutil.which("make"):
            self.skipTest("make is not installed")
        # The compiler stands still until the quick steps are done, and then for long enough to be the slowest.
        self.write(
            "cc",
            'case $2 in slow.c) until [ -e a.o -a -e b.o ]; do sleep 0.05; done; sleep 1; esac; sleep 0.1; touch "$4"',
        )
        self.write("Makefile", "app: slow.o a.o b.o\n\tsh cc a.o b.o -o app\n%.o:\n\tsh cc -c $*.c -o $@\n")
        weft("profile", "-o", "make.weft", "--", "make", "-j3", cwd=self.folder)
        found = report(self.folder / "make.weft")
        self.assertCountEqual([step["name"] for step in found["build"]["steps"]], ["slow.c", "a.c", "b.c", "app"])
        self.assertEqual([step["name"] for step in found["build"]["chain"]][-2:], ["slow.c", "app"])
        self.assertEqual((found["growing_counters"], found["spans"]), ([], []))


weft_test.main()
