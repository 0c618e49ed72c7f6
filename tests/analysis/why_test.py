"""weft why and its SQL tables, on traces whose critical path is known."""

import json
import random
from typing import Any

import weft_test
from events import Event, Kernel, chrome, mark, span
from weft_test import query, weft


def convoy(interrupt: bool = False) -> str:
    """main waits for relay, which waits for holder, and then for a CPU that hog has."""
    k = Kernel("main", "relay", "holder", "hog")
    for cpu, name in enumerate(["main", "relay", "holder"]):
        k.switch(0, cpu, name, "R")
    k.begin(5, 2, "compact")
    k.switch(8, 1)
    k.begin(10, 0, "request")
    k.begin(20, 0, "lock")
    k.switch(30, 0, "hog")
    k.end(38030, 2)
    k.wake(38030, 2, "relay")
    k.switch(38030, 1, "relay", "R")
    k.wake(38130, 1, "main", interrupt)
    k.switch(39130, 0, "main", "R")
    k.end(39140, 0)
    k.end(39200, 0)
    return k.text


class Why(weft_test.Case):
    def explain(self, trace: str | list[Event], name: str = "request") -> Any:
        text = trace if isinstance(trace, str) else chrome(trace, "main", "worker", "other")
        answer = json.loads(weft("why", self.write("trace", text), "--slowest", name, "--format", "json").stdout)
        now = answer["slice"]["ts"]
        for step in answer["path"]:
            self.assertEqual(step["ts"], now)
            now += step["dur"]
        for durs in answer["parts"].values(), (c["dur"] for c in answer["causes"]), [now - answer["slice"]["ts"]]:
            self.assertEqual(sum(durs), answer["slice"]["dur"])
        return answer

    def causes(self, trace: str | list[Event], name: str = "request") -> list[str]:
        return [cause["description"] for cause in self.explain(trace, name)["causes"]]

    def test_follows_a_chain_of_wakers(self) -> None:
        parts = {"own": 70_000, "children": 20_000, "runnable": 1_000_000, "blocked": 38_100_000}
        self.assertEqual(self.explain(convoy())["parts"], parts)
        expected = [
            "38.0 ms blocked in lock, woken by relay, which waited for holder, which was in compact",
            "1.00 ms waiting for a CPU in lock, while hog ran",
            "100 us blocked in lock, woken by relay, which was outside any slice",
        ]
        self.assertEqual(self.causes(convoy())[:3], expected)

    def test_does_not_blame_the_thread_that_an_interrupt_landed_on(self) -> None:
        self.assertEqual(self.causes(convoy(interrupt=True))[0], "38.1 ms blocked in lock")

    def test_a_rival_is_charged_only_what_it_ran(self) -> None:
        k = Kernel("main", "small", "hog", "idler")
        k.switch(0, 0, "main", "R")
        k.begin(10, 0, "request")
        k.switch(1000, 0, "small", "R")
        k.switch(11000, 0, "hog", "R")
        k.switch(51000, 0, "main", "R")
        k.end(52000, 0)
        cause = self.explain(k.text)["causes"][0]
        expected = "50.0 ms waiting for a CPU, while hog ran for 40.0 ms, various threads for 10.0 ms"
        self.assertEqual((cause["description"], cause["cause"]), (expected, "waiting for a CPU"))
        self.assertEqual(cause["cpu_went_to"]["thread_dur"], 40_000_000)

    def test_scattered_waits_for_a_cpu_are_shown_as_one(self) -> None:
        k = Kernel("main", "hog")
        k.switch(0, 0, "main", "R")
        k.begin(0, 0, "request")
        for i, name in enumerate(["a", "b", "c"]):
            k.begin(i * 1000, 0, name)
            k.switch(i * 1000 + 100, 0, "hog", "R")
            k.switch(i * 1000 + 900, 0, "main", "R")
            k.end(i * 1000 + 1000, 0)
        k.end(3000, 0)
        text = weft("why", self.write("trace", k.text), "--slowest", "request").stdout
        self.assertRegex(text, r"path\n.* 2.40 ms waiting for a CPU in 3 places, while hog ran\n(.* 200 us in .\n){3}\n")

    def test_sql(self) -> None:
        trace = self.write("trace", convoy())
        of_request = "slice s, {}(s.id) w where s.name = 'request'"
        sql = f"select w.dur, w.thread_name, w.name, w.hops, w.link from {of_request.format('why')} order by 1 desc"
        self.assertEqual(query(trace, sql)[0], ["38000000", "holder", "compact", "2", "wake"])
        sql = f"select sum(w.dur) = s.dur, min(w.ts) = s.ts from {of_request.format('critical_path')}"
        self.assertEqual(query(trace, sql), [["1", "1"]])
        self.assertIn("no such slice", weft("query", trace, "select * from why(99)", status=1).stderr)

    def test_without_scheduler_splits_own_work_from_children(self) -> None:
        trace = [span("request", 0, 100), span("a", 10, 50), span("b", 20, 30), span("a", 70, 5), span("request", 200, 9)]
        answer = self.explain(trace)
        self.assertEqual(answer["parts"], {"own": 45_000, "children": 55_000, "runnable": 0, "blocked": 0})
        self.assertEqual([(c["name"], c["count"], c["dur"]) for c in answer["children"]], [("a", 2, 55_000)])
        self.assertIn("--sched", answer["advice"])

    def test_a_round_trip_keeps_the_work_before_it(self) -> None:
        trace = [span("request", 0, 1000), mark("s", 200), span("stage", 210, 700, 2), mark("t", 210, 2), mark("f", 920)]
        self.assertEqual(self.explain(trace)["parts"], {"own": 290_000, "children": 0, "runnable": 0, "blocked": 710_000})
        self.assertEqual(self.causes(trace)[0], "700 us waiting for a flow from worker, which was in stage")

    def test_blames_the_backlog_of_a_stage(self) -> None:
        trace = [span("request", 0, 1000), mark("s", 1), span("older job", 0, 900, 2)]
        trace += [span("stage", 900, 90, 2), mark("t", 900, 2), mark("f", 995)]
        self.assertEqual(self.causes(trace)[0], "900 us waiting for a flow from worker, which was in older job")

    def test_of_several_senders_the_last_held_it_up(self) -> None:
        trace = [span("request", 0, 1000), span("quick", 1, 800, 2), span("slow", 1, 980, 3)]
        trace += [mark("s", 2, 2), mark("f", 990), mark("s", 2, 3, id=2), mark("f", 990, id=2)]
        self.assertIn("from other, which was in slow", self.causes(trace)[0])

    def test_a_message_that_lay_ready_was_not_waited_for(self) -> None:
        for sender_dur in 300, 5000:
            trace = [span("request", 0, 1000), span("compute", 0, 900), span("use", 900, 100), mark("f", 901)]
            trace += [span("prefetch", 10, sender_dur, 2), mark("s", 20, 2)]
            self.assertEqual(self.causes(trace), ["900 us in compute", "100 us in use"])

    def test_a_job_does_not_wait_for_the_next_job(self) -> None:
        trace = [span("post", 0, 1, 2), mark("s", 0, 2), span("request", 5, 1000), mark("f", 5), span("lock", 6, 990)]
        trace += [span("post", 990, 1, 2), mark("s", 990, 2, id=2), span("next", 1006, 5), mark("f", 1006, id=2)]
        self.assertEqual(self.causes(trace)[0], "990 us in lock")
        same_name = [event | {"name": "request"} if event["name"] == "next" else event for event in trace[2:]]
        self.assertEqual(self.causes(same_name)[0], "990 us in lock")

    def test_a_slice_that_only_waits_is_explained_by_what_follows_it(self) -> None:
        trace = [span("receive", 0, 1000), span("produce", 0, 995, 2), mark("s", 994, 2)]
        trace += [span("handle", 1001, 5), mark("f", 1001)]
        self.assertIn("for a flow from worker, which was in produce", self.causes(trace, "receive")[0])

    def test_a_queued_span_blames_what_its_thread_was_doing(self) -> None:
        trace = self.folder / "tasks.weft"
        weft("record", "-o", trace, "--", weft_test.BUILD / "tests/analysis/crash", status=128 + 9)
        text = weft("why", trace, "--slowest", "QueueWait[ping]").stdout
        self.assertRegex(text, r"path\n.* 80.0 us queued for pool, which was in Dispatch\[scan\]")

    def test_a_span_is_explained_through_the_thread_that_carried_it(self) -> None:
        trace = [mark("b", 0, name="request"), mark("e", 1000, name="request"), span("unrelated", 100, 800)]
        trace += [span("handle", 2, 996, 2), span("parse", 10, 900, 2)]
        answer = self.explain(trace)
        self.assertEqual((answer["carrier"]["name"], answer["causes"][0]["slice"]["name"]), ("handle", "parse"))
        self.assertIsNone(self.explain(trace[:3])["carrier"])

    def test_unfinished_and_empty_slices(self) -> None:
        trace = [mark("B", 0, name="request"), span("request", 5, 10, 2), span("instant", 500, 0, 2)]
        self.assertEqual(self.explain(trace)["parts"]["own"], 500_000)
        self.assertEqual(self.causes(trace, "instant"), [])

    def test_the_path_tiles_the_slice_whatever_the_trace(self) -> None:
        for seed in range(20):
            rng = random.Random(seed)
            names = ["a", "b", "c", "d"]
            k = Kernel(*names)
            events = [span("request", 1_000_100, 1500, 100, pid=100)]
            for ts in range(0, 2000, 10):
                cpu, other = rng.randrange(2), rng.choice(names)
                k.wake(ts, cpu, rng.choice(names))
                if other not in k.running.values():
                    k.switch(ts + rng.randrange(5), cpu, other, rng.choice("SSDR"))
                tid = rng.randrange(100, 104)
                events.append(span("work", 1_000_000 + ts, rng.randrange(60), tid, pid=100))
                events.append(mark(rng.choice("stttf"), 1_000_000 + ts, tid, pid=100, id=rng.randrange(3)))
            self.explain(json.dumps({"traceEvents": events, "systemTraceEvents": k.text if seed % 2 else ""}))

    def test_mistakes(self) -> None:
        trace = self.write("in.json", chrome([span("request", 0, 10)]))
        self.assertIn('did you mean "request"', weft("why", trace, "--slowest", "Requets", status=1).stderr)
        self.assertIn("ids run from 0 to 0", weft("why", trace, 1, status=1).stderr)
        weft("why", trace, 1 << 32, status=1)
        weft("why", trace, status=2)
        weft("why", trace, 0, "--slowest", "request", status=2)

    def test_the_lock_in_the_corpus(self) -> None:
        trace = weft_test.SHARED / "corpus/ftrace/linux-6.1-lock-contention.txt"
        if not trace.exists():
            self.skipTest("there is no corpus")
        holder = query(trace, "select id from slice where name = 'critical' order by dur desc limit 1")[0][0]
        for name in "handle", "lock wait", "request":
            self.assertEqual(self.explain(trace.read_text(), name)["causes"][0]["slice"]["id"], int(holder))


weft_test.main()
