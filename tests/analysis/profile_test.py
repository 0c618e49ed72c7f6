"""Samples in report, why and diff: on folded stacks whose sums are known, and on real profiles with a planted cause."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import weft_test
from weft_test import query, weft

PLANTED = weft_test.BUILD / "tests/analysis/planted"
SOURCE = Path(__file__).parent / "programs/planted.c"
STACKS = {
    "main;run;serve;sort;compare": 500,
    "main;run;serve;sort;sort": 100,
    "main;run;serve;reply": 150,
    "main;run;log": 250,
}


def answer(*arguments: object, **options: Any) -> Any:
    return json.loads(weft(*arguments, "--format", "json", **options).stdout)


class Folded(weft_test.Case):
    def folded(self, name: str, stacks: dict[str, int]) -> Path:
        return self.write(name, "".join(f"{stack} {weight}\n" for stack, weight in stacks.items()) + "main 1\n")

    def test_ranks_by_self_and_total(self) -> None:
        profile = answer("report", self.folded("a.folded", STACKS))["profile"]
        functions = [(row["name"], row["self_weight"], row["total_weight"]) for row in profile["functions"]]
        self.assertEqual(
            functions[:4], [("compare", 500, 500), ("log", 250, 250), ("reply", 150, 150), ("sort", 100, 600)]
        )
        self.assertEqual([row["name"] for row in profile["callers"]], ["run", "serve", "sort"])
        self.assertEqual(profile["paths"][0], {"weight": 500, "stack": ["main", "run", "serve", "sort", "compare"]})

    def test_a_recursion_is_one_path(self) -> None:
        trace = self.write("in.folded", "main;log 5\nmain;sort;up 2\nmain;sort;sort;up 3\nmain;sort;cut;sort;up 1\n")
        self.assertEqual([path["weight"] for path in answer("report", trace)["profile"]["paths"]], [6, 5])

    def test_html_has_the_flame_graph_and_names_stay_text(self) -> None:
        page = weft("report", self.folded("a.folded", {"main;<script>": 3}), "--format", "html").stdout
        self.assertRegex(page, r'width:75.0000%"><a [^>]*>&#60;script&#62;</a>')
        self.assertNotIn("<script", page)

    def test_an_unknown_kind_lists_the_others(self) -> None:
        self.assertIn(
            "its kinds are samples", weft("report", self.folded("a.folded", STACKS), "--kind", "x", status=1).stderr
        )

    def test_diff_blames_the_function_and_not_sampling_noise(self) -> None:
        sides = self.folded("a.folded", STACKS), self.folded(
            "b.folded", STACKS | {"main;run;log": 500, "main;run;serve;reply": 170, "main;new": 3}
        )
        diff = answer("diff", *sides, "--fail-above", 10, status=1)
        self.assertEqual(
            [(row["name"], row["stack"]) for row in diff["names"] if row["status"] != "same"],
            [("log", ["main", "run", "log"])],
        )
        page = weft("diff", *sides, "--format", "html").stdout
        colours = {
            name: (int(hue), int(strength))
            for hue, strength, name in re.findall(r"hsl\((\d+) (\d+)%[^>]*>(\w+)</a>", page)
        }
        self.assertEqual((colours["log"], colours["compare"][1]), ((0, 100), 0))
        self.assertLess(colours["reply"][1], 20)


class Recorded(weft_test.Case):
    def profile(self, argument: object, name: str = "run.weft", status: int = 0) -> tuple[Path, str]:
        trace = self.folder / name
        return trace, weft("profile", "-o", trace, "--", PLANTED, argument, status=status, cwd=self.folder).stdout

    def test_the_hot_function_comes_first_and_the_sleeper_apart(self) -> None:
        trace, text = self.profile(300)
        self.assertRegex(text, r"On the CPU, by function.*\n.*\n.* rebuild_index\n")
        self.assertRegex(text, r"Hottest paths\n.*main > rebuild_index\n")
        self.assertRegex(text, r"Hottest source lines\n.* planted.c:\d+, in ")
        self.assertRegex(text, r"Asleep.*\n(.*\n)*.* idler +pause, called from idle_worker\n")
        self.assertLessEqual(text.count("\n"), 48)
        page = weft("report", trace, "--format", "html").stdout
        self.assertRegex(page, r"(?s)graph of time on the CPU.*>rebuild_index<.*graph of waits.*>idle_worker<")

    def test_a_held_mutex_is_followed_to_its_owner(self) -> None:
        trace, text = self.profile("lock")
        self.assertRegex(text, r"Blocked, by call\n.*\n.* pthread_mutex_lock.*, called from look_up; held by janitor\n")
        causes = answer("why", trace, "--thread", "planted")["causes"]
        held = next(cause for cause in causes if cause["thread"]["name"] == "janitor" and cause["function"])
        self.assertRegex(held["description"], "called from look_up; the mutex was held by janitor, .* rebuild_index$")
        self.assertNotIn("idler", [cause["thread"]["name"] for cause in causes])

    def test_it_says_how_many_short_waits_it_saw(self) -> None:
        trace = self.folder / "naps.weft"
        naps = "import time\nfor _ in range(3000): time.sleep(0.0002)"
        text = weft("profile", "-o", trace, "--", sys.executable, "-c", naps).stdout
        if query(trace, "select str_value from metadata where name = 'sampling_method'") != [["perf"]]:
            self.skipTest("perf events are refused")
        [[seen, count]] = query(trace, "select sum(extract_arg(arg_set_id, 'estimated') is null), count(*) from sample "
                                       "where kind = 'wait' and extract_arg(arg_set_id, 'syscall') like '%sleep'")
        self.assertIn(f"Weft saw {int(seen):,} of these {int(count):,} waits. The others, ", text)
        self.assertNotIn("Weft saw", weft("profile", "-o", trace, "--", "sleep", "0.5").stdout)

    def test_a_crash_opens_the_report(self) -> None:
        if weft_test.SANITIZED:
            self.skipTest("a sanitizer stops the program before it crashes")
        line = next(i for i, text in enumerate(SOURCE.read_text().splitlines(), 1) if "The crash." in text)
        lines = self.profile("crash", status=128 + 11)[1].splitlines()
        self.assertRegex(lines[0], r"was killed by SIGSEGV \(signal 11\) at address 0x10: ")
        self.assertRegex(lines[4], rf"0 +store_result\S* +planted.c:{line}$")
        self.assertRegex(lines[5], r"1 +main ")

    def test_diff_by_function(self) -> None:
        diff = answer("diff", self.profile(100, "a.weft")[0], self.profile(300, "b.weft")[0])
        self.assertEqual([row["name"] for row in diff["names"] if row["status"] == "rose"], ["rebuild_index"])


weft_test.main()
