"""weft diff as a command: matching, blame, exit statuses and formats."""

import json
import random
from pathlib import Path
from typing import Any

import weft_test
from events import Event, chrome, span
from weft_test import weft

USUAL = {"load/parse": 100.0, "load/hash": 300.0, "save/hash": 30.0, "save/write": 200.0}


class Diff(weft_test.Case):
    def runs(self, side: str, costs: dict[str, float], count: int = 5, noise: float = 0.005, calls: int = 20) -> Path:
        """Each key is a stack of two names below "main". Every run has its own pid."""
        rng = random.Random(side)
        (self.folder / side).mkdir()
        for run in range(count):
            pid, now = rng.randrange(1, 30000), 0
            events: list[Event] = []
            for stack, cost in costs.items():
                outer, inner = stack.split("/")
                dur = round(cost * rng.gauss(1, noise), 3)
                for _ in range(calls):
                    events += [span(outer, now, dur + 10, pid, pid=pid), span(inner, now + 5, dur, pid, pid=pid)]
                    now += round(dur + 11)
            self.write(f"{side}/{run}.json", chrome([*events, span("main", 0, now + 5000, pid, pid=pid)]))
        return self.folder / side

    def compare(self, after: dict[str, float], *flags: object, status: int = 0, **options: Any) -> Any:
        sides = self.runs("before", USUAL, **options), self.runs("after", after, **options)
        return json.loads(weft("diff", *sides, "--format", "json", *flags, status=status).stdout)

    def test_blames_the_slice_and_not_its_ancestors(self) -> None:
        diff = self.compare(USUAL | {"load/parse": 120}, "--fail-above", 5, status=1)
        (failure,) = [row for row in diff["names"] + diff["stacks"] if row["fails"]]
        self.assertEqual((diff["names"][0], failure["stack"]), (failure, ["main", "load", "parse"]))
        self.assertTrue(15 < failure["self"]["low_percent"] < 20 < failure["self"]["high_percent"] < 25)
        self.assertTrue(failure["median"]["beyond_noise"] and not failure["count"]["beyond_noise"])

    def test_finds_a_change_in_one_stack_of_a_name(self) -> None:
        diff = self.compare(USUAL | {"save/hash": 39}, "--fail-above", 5, status=1)
        self.assertEqual([row["stack"] for row in diff["names"] + diff["stacks"] if row["fails"]], [["main", "save", "hash"]])

    def test_passes_a_real_change_below_the_limit(self) -> None:
        self.assertEqual(self.compare(USUAL | {"save/write": 207}, "--fail-above", 5)["names"][0]["status"], "rose")

    def test_passes_a_large_change_within_the_noise(self) -> None:
        diff = self.compare(USUAL, "--fail-above", 5, noise=0.2)
        self.assertGreater(max(row["self"]["percent"] for row in diff["names"]), 5)

    def test_passes_an_improvement(self) -> None:
        self.assertEqual(self.compare(USUAL | {"save/write": 100}, "--fail-above", 5)["names"][0]["status"], "fell")

    def test_fails_only_when_asked_to(self) -> None:
        self.assertFalse(self.compare(USUAL | {"save/write": 400})["failed"])

    def test_metric_and_floor(self) -> None:
        sides = self.runs("before", USUAL), self.runs("after", USUAL, calls=24)
        weft("diff", *sides, "--fail-above", 5, "--metric", "count", status=1)
        weft("diff", *sides, "--fail-above", 5, "--metric", "p99", "--category", "app", "--ignore-below", "1s")
        self.assertIn("called more often", weft("diff", *sides).stdout)

    def test_a_real_change_below_the_floor_is_not_called_noise(self) -> None:
        sides = self.runs("before", USUAL), self.runs("after", USUAL | {"load/parse": 200})
        text = weft("diff", *sides, "--fail-above", 5, "--ignore-below", "5ms").stdout
        self.assertRegex(text, r"\n  small .* parse\n")
        self.assertIn("less than 5.00 ms a run was passed over", text)

    def test_new_and_vanished(self) -> None:
        after = {"load/parse": 100.0, "load/hash": 300.0, "save/hash": 30.0, "save/zip": 200.0, "save/log": 1.0}
        diff = self.compare(after, "--fail-above", 5, status=1)
        found = {row["name"]: (row["status"], row["fails"]) for row in diff["names"]}
        self.assertEqual([found[name] for name in ("zip", "log", "write")], [("new", True), ("new", False), ("vanished", False)])
        text = weft("diff", self.folder / "before", self.folder / "after").stdout
        self.assertRegex(text, r"(?s)\nNew\n.* zip\n.*\nVanished\n.* write\n")

    def test_one_run_a_side(self) -> None:
        before = self.runs("before", USUAL, 1) / "0.json"
        after = self.runs("after", USUAL | {"load/parse": 150}, 1) / "0.json"
        self.assertIn("noise between runs is unknown", weft("diff", before, after, "--fail-above", 5, status=1).stdout)
        diff = json.loads(weft("diff", before, before, "--fail-above", 0, "--format", "json").stdout)
        self.assertEqual((diff["noise_known"], diff["names"][0]["self"]["low_percent"]), (False, None))

    def test_markdown_keeps_names_as_text(self) -> None:
        name = "a|b <img> [x](y) @all"
        sides = self.runs("before", {f"load/{name}": 100}), self.runs("after", {f"load/{name}": 150})
        text = weft("diff", *sides, "--format", "markdown").stdout
        self.assertIn("\n\n| Verdict | Before |", text)
        self.assertIn(r"| a\|b \<img\> \[x\](y) @<!-- -->all |", text)

    def test_a_missing_or_empty_run_is_an_error(self) -> None:
        before, after = self.runs("before", USUAL, 2), self.runs("after", USUAL, 0)
        self.assertIn("has no traces", weft("diff", before, after, status=1).stderr)
        self.write("after/empty.json", "[]")
        self.assertIn("empty.json: there are no slices", weft("diff", before, after, status=1).stderr)
        weft("diff", before, status=2)


weft_test.main()
