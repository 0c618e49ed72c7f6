"""why --tail and why --thread, and tails in the report, on traces with a planted cause and a bystander."""

import json
import random
from typing import Any

import weft_test
from events import Event, Kernel, chrome, span
from weft_test import query, weft


def starved_tail() -> str:
    """Of 400 requests, one waits long for a lock, and seven wait for a CPU. All parse for the same time."""
    k = Kernel("worker", "hog", "holder")
    k.switch(0, 0, "worker", "R")
    k.switch(0, 1, "holder", "R")
    now = 100
    for i in range(400):
        k.begin(now, 0, "request")
        k.begin(now + 1, 0, "parse")
        k.end(now + 81, 0)
        now += 90
        if i == 200:
            k.begin(now, 1, "compact")
            k.switch(now, 0)
            now += 5000
            k.end(now, 1)
            k.wake(now, 1, "worker")
            k.switch(now, 0, "worker", "R")
        elif i % 50 == 10 and i != 210:
            k.switch(now, 0, "hog", "R")
            now += 3000
            k.switch(now, 0, "worker", "R")
        k.end(now + 10, 0)
        now += 20
    return k.text


def requests(count: int, planted: bool = True) -> list[Event]:
    """Every 50th misses the cache, and loads many rows. The id, the shard and `render` have nothing to do with it."""
    rng = random.Random(1)
    events = []
    for i in range(count):
        slow = planted and i % 50 == 7
        extra = 2000 + rng.randrange(500) if slow else 0
        args = {"id": i, "shard": rng.choice("ab"), "cache": "miss" if slow else "hit", "rows": 10 + i % 5 + extra}
        events += [span("request", i * 5000, 320 + rng.randrange(20) + extra, 1 + i % 2, **args)]
        events += [span("render", i * 5000 + 1, 300, 1 + i % 2)]
        events += [span("load", i * 5000 + 305, extra, 1 + i % 2)] if slow else []
    return events


class Tail(weft_test.Case):
    def tail(self, trace: str, *flags: object, name: str = "request") -> Any:
        return json.loads(weft("why", self.write("trace", trace), "--tail", name, "--format", "json", *flags).stdout)

    def test_the_tail_has_another_cause_than_the_maximum(self) -> None:
        trace = self.write("starved", starved_tail())
        self.assertIn("woken by holder, which was in compact", weft("why", trace, "--slowest", "request").stdout)
        answer = self.tail(starved_tail())
        self.assertEqual((answer["count"], answer["slow_count"]), (400, 8))
        first, second, *rest = answer["causes"]
        self.assertEqual(first["description"], "waiting for a CPU, while hog ran")
        self.assertEqual((first["slow_dur"], first["typical_dur"], first["largest_in"]), (7 * 3_000_000 // 8, 0, 7))
        self.assertEqual(second["cause"], "blocked, woken by holder, which was in compact")
        self.assertEqual([cause["slow_dur"] - cause["typical_dur"] for cause in rest], [0, 0])
        self.assertEqual(sum(answer["slow"]["parts"].values()), answer["slow"]["mean_dur"])
        text = weft("report", trace).stdout
        self.assertRegex(text, r"request: 8 of 400 took .*\n +81% of the excess: waiting for a CPU, while hog ran\n")
        self.assertIn("--tail request", text)

    def test_causes_can_be_grouped_in_sql(self) -> None:
        sql = "select cause, count(*), sum(w.dur) from slice s, why(s.id) w where s.name = 'request' group by 1"
        rows = query(self.write("trace", starved_tail()), sql)
        self.assertEqual(len(rows), 4)
        self.assertIn(["waiting for a CPU", "7", "21000000"], rows)

    def test_names_the_child_and_the_arguments_that_differ(self) -> None:
        for count in 1000, 20000:
            answer = self.tail(chrome(requests(count)))
            self.assertEqual(answer["causes"][0]["cause"], "in load")
            arguments = {argument["key"]: argument for argument in answer["arguments"]}
            self.assertCountEqual(arguments, ["cache", "rows"])
            self.assertEqual(
                [arguments["cache"][key] for key in ("value", "slow_share", "typical_share")], ["miss", 1, 0]
            )
        text = weft("why", self.folder / "trace", "--tail", "request").stdout
        self.assertNotIn("render", text)
        self.assertNotIn("own work", text)

    def test_finds_nothing_where_nothing_was_planted(self) -> None:
        trace = chrome(requests(2000, planted=False))
        self.assertEqual(self.tail(trace)["arguments"], [])
        self.assertNotIn("Tails", weft("report", self.folder / "trace").stdout)
        same = self.write("same", chrome([span("request", i * 10, 5) for i in range(200)]))
        self.assertIn("has no tail", weft("why", same, "--tail", "request").stdout)

    def test_thresholds_patterns_and_filters(self) -> None:
        trace = chrome([span(f"job {i}", i * 2000, i, 1 + i % 2) for i in range(1, 1001)], "even", "odd")
        for flags, slow in ([], 11), (["--above", "p90"], 101), (["--above", "p99.5"], 6), (["--above", "0.8ms"], 201):
            self.assertEqual(self.tail(trace, *flags, name="job *")["slow_count"], slow, flags)
        self.assertEqual(self.tail(trace, "--thread", "odd", name="job *")["count"], 500)

    def test_a_stretch_of_a_thread_without_slices(self) -> None:
        trace = self.write("trace", starved_tail())
        answer = json.loads(
            weft("why", trace, "--thread", "hog", "--start", "2ms", "--end", "6ms", "--format", "json").stdout
        )
        self.assertEqual((answer["slice"], answer["dur"], answer["thread"]["name"]), (None, 4_000_000, "hog"))
        self.assertEqual(answer["parts"], {"own": 2_290_000, "children": 0, "runnable": 1_710_000, "blocked": 0})
        self.assertIn("waiting for a CPU, while worker ran", weft("why", trace, "--thread", "hog").stdout)

    def test_mistakes(self) -> None:
        trace = self.write("trace", starved_tail())
        self.assertIn('did you mean "request"', weft("why", trace, "--tail", "requets", status=1).stderr)
        self.assertIn("no thread", weft("why", trace, "--thread", "nobody", status=1).stderr)
        self.assertIn("filter keeps no", weft("why", trace, "--tail", "request", "--thread", "hog", status=1).stderr)
        for flags in ["--tail", "a", "--above", "p101"], ["--tail", "a", "--slowest", "a"], [0, "--start", "1s"]:
            weft("why", trace, *flags, status=2)


weft_test.main()
