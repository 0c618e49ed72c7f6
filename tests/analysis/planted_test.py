"""The examples with a planted cause, recorded for real: the cause must come first.

They use a fixed amount of CPU time, and each cause is several times all the rest, so load does not hide it.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import weft_guest
import weft_test
from weft_test import query, weft

EXAMPLES = weft_test.BUILD / "examples"


def first_cause(trace: Path, name: str, argument: str, value: object) -> Any:
    sql = f"select id from slice where name = '{name}' and extract_arg(arg_set_id, '{argument}') = {value!r}"
    answer = json.loads(weft("why", trace, query(trace, sql)[0][0], "--format", "json").stdout)
    assert sum(answer["parts"].values()) == answer["slice"]["dur"]
    return answer["causes"][0]


class Planted(weft_test.Case):
    def record(self, example: str, *flags: str) -> Path:
        trace = self.folder / f"{example}.weft"
        weft("record", "-o", trace, *flags, "--", EXAMPLES / example)
        if "--sched" in flags and query(trace, "select count(*) from sched") == [["0"]]:
            self.skipTest("this kernel does not allow --sched")
        return trace

    def test_slow_child(self) -> None:
        trace = self.record("slow_child")
        self.assertEqual(first_cause(trace, "page", "id", 17)["slice"]["name"], "sort_rows")
        outlier = json.loads(weft("report", trace, "--format", "json").stdout)["outliers"][0]
        self.assertEqual((outlier["argument"]["key"], outlier["argument"]["value"]), ("rows", 20000))
        self.assertEqual(outlier["inside"]["slice"]["name"], "sort_rows")

    def check_slow_stage(self, trace: Path) -> None:
        cause = first_cause(trace, "upload", "id", 5)
        self.assertEqual((cause["part"], cause["thread"]["name"]), ("blocked", "resizer"), cause)
        self.assertEqual(cause["slice"]["name"], "resize")

    def test_slow_stage_by_flows_alone(self) -> None:
        self.check_slow_stage(self.record("slow_stage"))

    def test_slow_stage_by_flows_and_switches(self) -> None:
        self.check_slow_stage(self.record("slow_stage", "--sched"))

    def check_starved_cpu(self, trace: Path) -> None:
        cause = first_cause(trace, "frame", "load", "batch")
        self.assertEqual((cause["part"], cause["cpu_went_to"]["thread"]["name"]), ("runnable", "batch"))

    def test_starved_cpu(self) -> None:
        self.check_starved_cpu(self.record("starved_cpu", "--sched"))

    def test_a_hog_outside_the_recording_is_not_blamed_on_a_thread_in_it(self) -> None:
        cpu = str(min(os.sched_getaffinity(0)))
        trace = self.folder / "hogged.weft"
        with subprocess.Popen(["taskset", "-c", cpu, "sh", "-c", "while :; do :; done"]) as hog:
            try:
                program = weft_test.BUILD / "tests/analysis/bystander"
                weft("record", "--sched", "-o", trace, "--", "taskset", "-c", cpu, program)
            finally:
                hog.kill()
        ran = query(trace, "select sum(dur) from sched join thread using (utid) where name = 'innocent'")[0][0]
        if not ran:
            self.skipTest("this kernel does not allow --sched")
        answer = json.loads(weft("why", trace, "--slowest", "work", "--format", "json").stdout)
        cause = next(cause for cause in answer["causes"] if cause["part"] == "runnable")
        self.assertIsNone(cause["rival"])
        self.assertLessEqual(cause["cpu_went_to"]["thread_dur"], int(ran))
        self.assertIn("while something outside the recording ran", cause["description"])
        self.assertIn("CPU use, counting the recorded processes alone", weft("report", trace).stdout)

    def test_held_lock_without_wakers_says_what_to_record(self) -> None:
        text = weft("why", self.record("held_lock", "--sched"), "--slowest", "request").stdout
        self.assertRegex(text, r"critical path\n.* blocked in look_up\n")
        self.assertIn("--system", text)

    def test_extra_call(self) -> None:
        for side in "before", "after":
            command: list[object] = [EXAMPLES / "extra_call", *(["slow"] if side == "after" else [])]
            (self.folder / side).mkdir()
            for run in range(5):
                weft("record", "-o", self.folder / side / f"{run}.weft", "--", *command)
        text = weft("diff", self.folder / "before", self.folder / "after", "--fail-above", 5, status=1).stdout
        self.assertRegex(text, r"^load_config got worse, in export > export_table: .*\n.* from 8 to 208 ")

    def test_with_wakers_on_a_real_kernel(self) -> None:
        names = ["held_lock", "slow_stage", "starved_cpu"]
        script = " && ".join(f"weft record --system -o {name}.weft -- {name}" for name in names)
        # A hog that the command did not start must come after the command, which has no trace points.
        script += " && { sh -c 'while :; do :; done' & weft record --system -o plain.weft -- sleep 1; kill $!; }"
        try:
            results = weft_guest.run(script, [EXAMPLES / name for name in names], self.folder)
        except SystemExit:
            self.skipTest("there is no guest")
        cause = first_cause(results / "held_lock.weft", "request", "id", 12)
        self.assertRegex(cause["description"], " blocked in look_up, woken by janitor, which was in compact$")
        self.check_slow_stage(results / "slow_stage.weft")
        self.check_starved_cpu(results / "starved_cpu.weft")
        threads = json.loads(weft("report", results / "plain.weft", "--format", "json").stdout)["cpu_threads"]
        self.assertEqual([(row["thread"]["name"], row["outside_command"]) for row in threads[:2]],
                         [("sleep", False), ("sh", True)])


weft_test.main()
