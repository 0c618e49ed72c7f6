"""What the report puts first, and how it names things."""

import json
from typing import Any

import weft_test
from events import Event, Kernel, chrome, span
from weft_test import weft


def report(*arguments: object) -> Any:
    return json.loads(weft("report", *arguments, "--format", "json").stdout)


def names_in(text: str) -> list[str]:
    """The last column of the table of names."""
    table = text.split("Self time by name")[1].split("\n\n")[0].splitlines()[2:]
    return [line.split("  ")[-1] for line in table if "%" in line[:8]]


def memory(pid: int, first_ts: int, last_ts: int, bytes_a_step: int) -> list[Event]:
    times = range(first_ts, last_ts + 1, (last_ts - first_ts) // 10)
    return [
        {"ph": "C", "name": "mem.rss", "pid": pid, "ts": ts, "args": {"": (i + 1) * bytes_a_step}}
        for i, ts in enumerate(times)
    ]


class Ranking(weft_test.Case):
    def test_work_comes_before_an_idle_wait(self) -> None:
        k = Kernel("sleeper", "worker")
        k.switch(0, 0, "sleeper", "R")
        k.begin(10, 0, "wait")
        k.switch(20, 0, "worker")
        k.begin(30, 0, "compute")
        k.end(5030, 0)
        k.switch(5040, 0)
        k.switch(900000, 0, "sleeper", "R")
        k.end(900010, 0)
        trace = self.write("trace", k.text)
        text = weft("report", trace).stdout
        self.assertEqual(names_in(text), ["compute", "wait"])
        self.assertIn("Mostly off the CPU: wait 900 ms", text)
        self.assertRegex(text, r"Mostly in\n.* worker .*\n.* sleeper ")
        self.assertEqual(
            [(row["name"], row["dur"]) for row in report(trace)["cpu_names"]],
            [("compute", 5_000_000), ("wait", 20_000)],
        )

    def test_thread_clocks_rank_too(self) -> None:
        events = [span("poll", 0, 9000) | {"tts": 0, "tdur": 400}, span("parse", 100, 300) | {"tts": 10, "tdur": 290}]
        found = report(self.write("trace", chrome(events)))
        self.assertEqual(
            [(row["name"], row["dur"]) for row in found["cpu_names"]], [("parse", 290_000), ("poll", 110_000)]
        )

    def test_time_of_unknown_state_is_not_called_work(self) -> None:
        text = weft("why", self.write("trace", chrome([span("request", 0, 100), span("a", 0, 50)])), 0).stdout
        self.assertNotIn("work", text)
        self.assertIn("in the slice itself, running or waiting", text)

    def test_slow_frames_lead(self) -> None:
        frames = [span(f"Choreographer#doFrame {i}", i * 100000, 40000 if i == 3 else 4000) for i in range(8)]
        text = weft(
            "report", self.write("trace", chrome([*frames, span("inflate", 300010, 36000), span("wait", 0, 900000, 2)]))
        ).stdout
        self.assertRegex(
            text, r"^.*\n\nSlow frames: 1 of 8 took over 16.7 ms; the slowest 40.0 ms .*\n  36.0 ms in inflate\n"
        )
        self.assertNotIn("Slow frames", weft("report", self.write("smooth", chrome(frames[4:]))).stdout)

    def test_an_apps_start_leads(self) -> None:
        trace = weft_test.SHARED / "corpus/proto/android-app-startup.pftrace"
        if not trace.exists():
            self.skipTest("there is no corpus")
        self.assertRegex(
            weft("report", trace).stdout, r"^.*\n\nApp start: .* took 145 ms .*\n.*\n  100 ms blocked in .*sleep\n"
        )
        self.assertNotIn("own work", weft("why", trace, report(trace)["leads"][0]["slice"]["id"]).stdout)

    def test_names_that_differ_in_an_id_are_grouped(self) -> None:
        names = (
            [f"job {i}" for i in range(5)]
            + [f"GET /u/{i}" for i in (12, 345, 6)]
            + ["conv2d", "conv3d", "conv1d", "pass 1", "pass 2"]
        )
        trace = self.write("trace", chrome([span(name, i * 100, 50 - i) for i, name in enumerate(names)]))
        text = weft("report", trace).stdout
        self.assertEqual(names_in(text), ["job *", "GET /u/*", *names[8:]])
        self.assertIn("job * stands for 5. --exact-names", text)
        self.assertEqual(names_in(weft("report", trace, "--exact-names", "--top", 20).stdout), names)
        found = report(trace)
        self.assertEqual([row["name"] for row in found["names"]], names)
        self.assertEqual(
            [(row["pattern"], row["count"]) for row in found["name_groups"]], [("job *", 5), ("GET /u/*", 3)]
        )

    def test_cxx_names_lose_their_lists_first(self) -> None:
        many = "std::vector<std::pair<int, float>>, long*, float const*"
        inner = "another_long_namespace::and_a_third::Widget::draw"
        prose = "Compiling a rather long list of Java headers (with eight source files)"
        cases = {
            f"void at::native::(anonymous namespace)::max_pool<float, {many}>(int, {many})": "at::native::max_pool<>()",
            f"std::ostream& operator<< <{many}>(std::ostream&)": "std::ostream& operator<< <>()",
            f"Parser<{many}>::operator()({many}) const": "Parser<>::operator()() const",
            f"outermost::{inner}({many})": f"{inner}()",
            "alloc::collections::btree::search::<impl alloc::collections::btree::node::NodeRef<B,K,V>>::find_key":
                "alloc::collections::btree::node::NodeRef<>::find_key",
            "<core::slice::iter::Iter<T> as core::iter::traits::iterator::Iterator>::next":
                "core::slice::iter::Iter<>::next",
            "core::ops::function::impls::<impl core::ops::function::FnOnce<A> for &F>::call_once": "&F::call_once",
            "py::JSONDecoder.raw_decode:/opt/python/lib/python3.13/json/decoder.py":
                "py::JSONDecoder.raw_decode:...python3.13/json/decoder.py",
            prose: f"{prose[:33]}...{prose[-20:]}",
            "f<int>(int)": "f<int>(int)",
        }
        trace = self.write("trace", chrome([span(name, i * 100, 50 - i) for i, name in enumerate(cases)]))
        self.assertEqual(names_in(weft("report", trace).stdout), list(cases.values()))

    def test_the_first_line_is_plain(self) -> None:
        trace = self.folder / "script.weft"
        weft("record", "-o", trace, "--", "sh", "-c", "x=`true`\n\texit 0\n")
        self.assertEqual(
            weft("report", trace).stdout.splitlines()[0], "\"sh -c x='true' exit 0\" exited with status 0."
        )

    def test_memory_that_grows_only_for_a_while_is_no_suspect(self) -> None:
        events = memory(1, 0, 10**7, 10 << 20) + memory(2, 10**6, 4 * 10**6, 10 << 20) + memory(3, 0, 10**7, 1000)
        self.assertEqual(
            [row["last"] for row in report(self.write("trace", json.dumps(events)))["growing_counters"]], [110 << 20]
        )

    def test_memory_that_a_start_takes_is_no_suspect(self) -> None:
        settled = [{**event, "args": {"": event["args"][""] + (110 << 20)}} for event in memory(1, 10**6, 10**7, 4096)]
        for events in (memory(1, 0, 900000, 10 << 20), memory(1, 0, 900000, 10 << 20) + settled):
            self.assertEqual(report(self.write("trace", json.dumps(events)))["growing_counters"], [])


weft_test.main()
