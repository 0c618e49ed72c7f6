"""diff as a gate: when it may say "Passed", time on a CPU, and --run."""

import json
import os
import random
from pathlib import Path
from typing import Any

import weft_test
from events import Kernel, chrome, span
from weft_test import weft

PLANTED = weft_test.BUILD / "tests/analysis/planted"


def answer(*arguments: object, status: int | None = 0) -> Any:
    return json.loads(weft("diff", *arguments, "--format", "json", status=status).stdout)


class Gate(weft_test.Case):
    def side(self, name: str, runs: list[str]) -> Path:
        (self.folder / name).mkdir()
        for i, run in enumerate(runs):
            self.write(f"{name}/{i}", run)
        return self.folder / name

    def noisy(self, name: str, count: int, noise: float) -> Path:
        """The runs lie evenly about the same mean. A tiny name is wildly noisy."""
        durs = [10000 * (1 + noise * (-1) ** i) for i in range(count)]
        rng = random.Random(name)
        return self.side(name, [chrome([span("work", 0, dur), span("tiny", 20000, rng.uniform(1, 9))]) for dur in durs])

    def test_noise_is_inconclusive_and_the_runs_that_it_asks_for_settle_it(self) -> None:
        sides = self.noisy("a", 6, 0.05), self.noisy("b", 6, 0.05)
        text = weft("diff", *sides, "--fail-above", 5).stdout
        self.assertRegex(text, r"\nInconclusive: .* of work \(0%, interval .*About \d+ more runs a side")
        self.assertNotIn("Passed", text)
        diff = answer(*sides, "--fail-above", 5, "--fail-unsure", status=3)
        self.assertEqual([row["name"] for row in diff["names"] if row["unsure"]], ["work"])
        enough = 6 + diff["more_runs"] + diff["more_runs"] % 2
        self.assertLess(enough, 24)
        sides = self.noisy("c", enough, 0.05), self.noisy("d", enough, 0.05)
        self.assertIn("\nPassed", weft("diff", *sides, "--fail-above", 5, "--fail-unsure").stdout)

    def test_names_with_ids_are_compared_by_their_pattern(self) -> None:
        def jobs(first: int, dur: float) -> str:
            return chrome([span(f"job {first + i}", i * 1000, dur + first % 7) for i in range(50)])

        before = self.side("a", [jobs(run * 100, 500) for run in range(5)])
        after = self.side("b", [jobs(1000 + run * 100, 600) for run in range(5)])
        text = weft("diff", before, after, "--fail-above", 5, status=1).stdout
        self.assertRegex(text, r"^job \* got worse")
        self.assertNotRegex(text, r"job \d")
        diff = answer(before, after)
        self.assertEqual(([row["name"] for row in diff["name_groups"]], len(diff["names"])), (["job *"], 500))
        self.assertEqual(answer(before, after, "--exact-names")["name_groups"], [])

    def test_one_run_a_side_never_passes(self) -> None:
        run = self.write("run", chrome([span("work", 0, 100)]))
        self.assertIn(
            "Inconclusive: one run", weft("diff", run, run, "--fail-above", 5, "--fail-unsure", status=3).stdout
        )

    def loaded(self, name: str, work_us: int) -> Path:
        """A hog takes the CPU from both slices for any length of time."""
        rng = random.Random(name)
        runs = []
        for _ in range(5):
            k = Kernel("main", "hog")
            k.switch(0, 0, "main", "R")
            now = 10
            for slice_name, dur in ("work", work_us), ("bystander", 10000):
                k.begin(now, 0, slice_name)
                k.switch(now + 100, 0, "hog", "R")
                now += 100 + rng.randrange(40000)
                k.switch(now, 0, "main", "R")
                now += dur - 100 + rng.randrange(50)
                k.end(now, 0)
            runs.append(k.text)
        return self.side(name, runs)

    def test_cpu_time_sees_through_load(self) -> None:
        sides = self.loaded("a", 10000), self.loaded("b", 11000)
        self.assertTrue(answer(*sides, "--fail-above", 5)["inconclusive"])
        flags = "--fail-above", 5, "--metric", "cpu", "--thread", "main"
        diff = answer(*sides, *flags, status=1)
        self.assertEqual(
            ([row["name"] for row in diff["names"] if row["fails"]], diff["cpu_source"]), (["work"], "scheduler")
        )
        self.assertAlmostEqual(diff["names"][0]["cpu"]["percent"], 10, delta=0.5)
        self.assertFalse(answer(sides[0], self.loaded("c", 10000), *flags, "--fail-unsure")["inconclusive"])

    def test_cpu_time_from_thread_clocks_or_from_nowhere(self) -> None:
        runs = [self.write(f"{cpu}", chrome([span("work", 0, 900) | {"tts": 0, "tdur": cpu}])) for cpu in (100, 200)]
        diff = answer(*runs, "--metric", "cpu")
        self.assertEqual((diff["cpu_source"], diff["names"][0]["cpu"]["percent"]), ("thread clocks", 100))
        bare = self.write("bare", chrome([span("work", 0, 900)]))
        self.assertRegex(weft("diff", bare, bare, "--metric", "cpu", status=1).stderr, "bare: .*--sched or --sample")

    def test_run_stops_once_the_answer_is_clear(self) -> None:
        diff = answer("--run", f"{PLANTED} 20", f"{PLANTED} 100", status=1)
        self.assertEqual((diff["metric"], diff["names"][0]["name"]), ("cpu", "rebuild_index"))
        self.assertLessEqual(diff["runs_after"], 8)

    def test_run_takes_turns_keeps_its_budget_and_leaves_nothing(self) -> None:
        (self.folder / "tmp").mkdir()
        options = {"cwd": self.folder, "env": os.environ | {"TMPDIR": str(self.folder / "tmp")}}
        commands = [f"echo {side} | tee -a order; {PLANTED} 0" for side in "ab"]
        flags = "--max-runs", 2, "--fail-above", 1000, "--format", "json"
        self.assertEqual(json.loads(weft("diff", "--run", *commands, *flags, **options).stdout)["runs_after"], 2)
        self.assertEqual((self.folder / "order").read_text().split(), list("abba"))
        failed = weft("diff", "--run", "echo broken; exit 7", "true", status=1, **options)
        self.assertRegex(failed.stderr, "(?s)broken.*ended with status 7")
        self.assertEqual((failed.stdout, os.listdir(self.folder / "tmp")), ("", []))

    def test_mistakes(self) -> None:
        for flags in ["--fail-unsure"], ["--budget", "1s"], ["--run", "--max-runs", 1], ["--run", "--kind", "wait"]:
            weft("diff", "a", "b", *flags, status=2)


weft_test.main()
