"""weft report in each format, and the summary tables."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import weft_test
from events import Event, Kernel, chrome, mark, span
from weft_test import query, weft

HOSTILE = "<script>alert(1)</script>\"'&\x1b[31m\n"


def requests(**odd: object) -> list[Event]:
    """Twenty requests of 100 us; the eighth takes 5 ms, nearly all of it in forty more reads."""
    events = []
    for i in range(20):
        usual = {"id": 1000 + i, "path": f"/{i}", "cache": "hit", "rows": 10 + i}
        events.append(span("request", i * 10_000, 5000 if i == 7 else 100, 1, "app", 1, **usual | (odd if i == 7 else {})))
        events += [span("read", i * 10_000 + 110 * k, 80, cat="io") for k in range(41 if i == 7 else 1)]
    return events


class Tags(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, dict(attrs)))


class Report(weft_test.Case):
    def trace(self, events: list[Event] | str) -> Path:
        return self.write("trace", events if isinstance(events, str) else chrome(events, "main", "worker"))

    def report(self, events: list[Event] | str, *flags: object) -> Any:
        return json.loads(weft("report", self.trace(events), "--format", "json", *flags).stdout)

    def self_times(self, events: list[Event], *flags: object) -> list[tuple[str, int]]:
        return [(row["name"], row["self_dur"] // 1000) for row in self.report(events, *flags)["names"]]

    def test_self_time_by_name_and_thread_under_each_filter(self) -> None:
        events = [span("outer", 100, 100), span("inner", 110, 70, cat="io"), span("inner", 100, 10, 2, "io", 2)]
        self.assertEqual(self.self_times(events), [("inner", 80), ("outer", 30)])
        self.assertEqual(self.self_times(events, "--thread", "ma*"), [("inner", 70), ("outer", 30)])
        self.assertEqual(self.self_times(events, "--process", 2), [("inner", 10)])
        self.assertEqual(self.self_times(events, "--category", "app,gpu"), [("outer", 30)])
        self.assertEqual(self.self_times(events, "--start", "50us", "--end", "90us"), [("inner", 30), ("outer", 10)])
        thread = self.report(events)["threads"][0]
        self.assertEqual((thread["thread"]["name"], thread["self_dur"]), ("main", 100_000))
        self.assertEqual([row["name"] for row in thread["heaviest"]], ["inner", "outer"])
        self.assertIn("keeps nothing\n", weft("report", self.trace(events), "--thread", "nobody").stderr)

    def test_summary_tables(self) -> None:
        trace = self.trace([span("a", 1000 * i, i + 1) for i in range(100)] + [span("b", 99_000, 40)])
        self.assertEqual(
            query(trace, "select * from slice_summary where name = 'a'"),
            [["app", "a", "100", "5050000", "5010000", "1000", "50000", "90000", "99000", "100000"]],
        )
        sql = "select p.name, c.name, c.depth, c.total_dur from stack_summary c join stack_summary p"
        self.assertEqual(query(trace, sql + " on c.parent_stack_id = p.stack_id"), [["a", "b", "1", "40000"]])

    def test_spans_and_a_producers_totals_are_not_work(self) -> None:
        events = [span("parse", 0, 10), mark("b", 0, name="load"), mark("e", 500, name="load")]
        events.append(span("Total parse", 0, 10, 2) | {"args": {"count": 1, "avg ms": 0}})
        report = self.report(events)
        self.assertEqual([[row["name"] for row in report[key]] for key in ("names", "spans")], [["parse"], ["load"]])
        self.assertEqual(self.self_times(events[1:3]), [("load", 500)])
        events[0]["args"] = events[1]["args"] = {"count": 2}
        self.assertEqual([row["name"] for row in self.report(events, "--by", "count")["by_argument"]], ["load", "parse"])

    def test_a_span_is_no_peer_of_a_threads_slice_of_its_name(self) -> None:
        events = requests(cache="miss")
        for i in range(100):
            events += [mark("b", 100 * i, name="request", args={"cache": "miss"}), mark("e", 100 * i + 50, name="request")]
        (outlier,) = self.report(events)["outliers"]
        self.assertEqual(outlier["argument"], {"key": "cache", "value": "miss", "usual_value": "hit"})
        self.assertEqual(outlier["inside"]["usual_count"], 1)

    def test_outlier_by_child_and_argument(self) -> None:
        (outlier,) = self.report(requests(rows=9000))["outliers"]
        self.assertEqual(outlier["slice"]["ts"], 70_000_000)
        self.assertEqual((outlier["inside"]["slice"]["name"], outlier["inside"]["count"]), ("read", 41))
        self.assertEqual(outlier["argument"], {"key": "rows", "value": 9000, "usual_value": 20})
        self.assertIn("cache=miss (usually hit); 3.28 ms in 41 calls of read", weft("report", self.trace(requests(cache="miss"))).stdout)
        self.assertIsNone(self.report(requests())["outliers"][0]["argument"], "an id or a path is no clue")

    def test_split_by_argument(self) -> None:
        rows = self.report(requests(cache="miss"), "--by", "cache")["by_argument"]
        self.assertEqual([(r["value"], r["count"], r["total_dur"]) for r in rows], [("miss", 1, 5e6), ("hit", 19, 19e5)])

    def test_cpu_use_and_waits(self) -> None:
        k = Kernel("main", "hog")
        k.switch(0, 0, "main", "R")
        k.switch(0, 1, "hog", "R")
        for i in range(6):
            k.begin(i * 100, 0, "frame")
            if i < 5:
                k.end(i * 100 + 50, 0)
        k.switch(510, 1, state="R")
        k.switch(520, 0, "hog", "R")
        k.switch(3520, 0, "main")
        k.end(3550, 0)
        k.switch(4000, 0)
        report = self.report(k.text)
        self.assertEqual(report["cores"], [{"cpu": 0, "dur": 4_000_000}, {"cpu": 1, "dur": 510_000}])
        self.assertEqual([(r["thread"]["name"], r["dur"]) for r in report["cpu_threads"]], [("hog", 351e4), ("main", 1e6)])
        self.assertAlmostEqual(report["cpu_names"][0]["dur"], 300_000, delta=1000)
        wait = report["cpu_waits"][0]
        self.assertEqual((wait["dur"], wait["rival"]["name"], wait["slice"]["name"]), (3e6, "hog", "frame"))
        self.assertEqual(report["outliers"][0]["off_cpu"], {"dur": 3e6, "runnable_dur": 3e6, "usual_dur": 0})

    def test_only_a_counter_that_keeps_growing_is_reported(self) -> None:
        shapes = {"leak": range(30), "warm-up": [min(i, 9) for i in range(30)], "saw": [i % 29 for i in range(30)]}
        counter = {"ph": "C", "pid": 1}
        events: list[Event] = [
            counter | {"name": name, "ts": ts, "args": {"n": n}} for name, ns in shapes.items() for ts, n in enumerate(ns)
        ]
        (leak,) = self.report(events)["growing_counters"]
        self.assertEqual((leak["name"].split()[0], leak["first"], leak["last"]), ("leak", 0, 29))

    def test_losses(self) -> None:
        text = weft("report", self.trace([span("a", 0, 1), mark("E", 5)])).stdout
        self.assertRegex(text, "Lost data\n  misplaced_end_event = 1")

    def test_a_crash_comes_first_and_tasks_are_summed_up(self) -> None:
        trace = self.folder / "crash.weft"
        weft("record", "--ring", "1M", "-o", trace, "--", weft_test.BUILD / "tests/analysis/crash", status=128 + 9)
        lines = weft("report", trace).stdout.splitlines()
        self.assertIn("was killed by SIGKILL", lines[0])
        self.assertEqual(lines[3], "What each thread was inside at the end")
        self.assertRegex(lines[5], r"server .* request \(id=42\) > commit$")
        self.assertRegex(lines[6], r"pool .* nothing open; last in Dispatch\[save\]$")
        tasks = json.loads(weft("report", trace, "--format", "json").stdout)["tasks"]
        found = [(t["name"], t["priority"], t["count"], t["queue"]["p90_dur"], t["run"]["p50_dur"]) for t in tasks]
        self.assertEqual(found[:2], [("save", 1, 10, 18_000, 500), ("save", 0, 10, 17_000, 500)])

    def test_text_fits_a_screen_and_stays_text(self) -> None:
        events = [span(f"{HOSTILE}{i % 50}", i * 1000, 900 if i < 50 else 10, i % 47, note=HOSTILE) for i in range(600)]
        events += [mark("B", 0, 100 + i, HOSTILE) for i in range(30)] + [mark("E", 0, 99)]
        events += [mark(phase, ts, name=f"span {i}", id=i) for i in range(30) for phase, ts in (("b", 0), ("e", 9))]
        trace = self.trace(events)
        text = weft("report", trace).stdout
        self.assertLessEqual(text.count("\n"), 48)
        self.assertIsNone(re.search("[\x00-\x09\x0b-\x1f]", text))
        self.assertGreater(weft("report", trace, "--top", 40, "--exact-names").stdout.count("\n"), 80)
        self.assertEqual(self.report(events)["names"][0]["name"], HOSTILE)

    def test_html_is_one_inert_file_with_charts(self) -> None:
        page = self.folder / "report.html"
        weft("report", self.trace([*requests(), span(HOSTILE, 0, 6900, 2, note=HOSTILE)]), "-o", page)
        tags = Tags(page.read_text()).tags
        self.assertFalse([tag for tag, attributes in tags if tag in ("script", "link") or "src" in attributes])
        widths = [a["style"] for _, a in tags if a.get("class") == "frame"]
        self.assertCountEqual(widths, ["width:100.0000%", "width:50.0000%", "width:50.0000%", "width:69.5652%"])
        self.assertEqual(sum(tag == "svg" for tag, _ in tags), 3)
        self.assertRegex(page.read_text(), "<title>19 from 100 us</title>.*<title>1 from ")

    def test_folded_stacks_agree_with_the_flame_graph(self) -> None:
        trace = self.trace([*requests(), mark("b", 0, name="load"), mark("e", 500_000, name="load")])
        folded = weft("convert", trace, "--to", "folded", "-o", "-")
        self.assertEqual(folded.stdout, "request 2100000\nrequest;read 4800000\n")
        self.assertIn("async slices", folded.stderr)
        page = weft("report", trace, "--format", "html").stdout
        self.assertEqual(re.findall(r"\(self (\S+ \w+),.*?: (\w+)", page), [("2.10 ms", "request"), ("4.80 ms", "read")])

    def test_mistakes_and_an_empty_trace(self) -> None:
        trace = self.trace([])
        for format_name in "text", "json", "html":
            self.assertTrue(weft("report", trace, "--format", format_name).stdout)
        weft("report", trace, "-o", trace, status=2)
        weft("report", trace, "--start", "2s", "--end", "1s", status=2)
        weft("report", trace, "-o", self.folder / "no/such/folder.html", status=1)
        weft("report", status=2)


weft_test.main()
