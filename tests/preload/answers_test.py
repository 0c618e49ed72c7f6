"""What the report and why make of the preloaded library's records."""

import json
from typing import Any

import preloading
from preloading import PROGRAMS
from weft_test import weft


class Answers(preloading.Case):
    def report(self) -> Any:
        return json.loads(weft("report", self.trace, "--format", "json").stdout)

    def test_why_names_the_holder_and_what_it_did(self) -> None:
        for flags in ([], ["--sched"]):
            self.record("--calls", "locks", *flags, PROGRAMS / "waits", "table")
            self.assertRegex(
                weft("why", self.trace, "--slowest", "request").stdout,
                r"blocked in pthread_mutex_lock on table_lock, held in rebuild_table by waits, which was in rehash",
            )

    def test_locks_are_ranked_with_their_holders(self) -> None:
        self.record("--calls", "locks", PROGRAMS / "waits", "kinds")
        report = self.report()
        lock = next(lock for lock in report["locks"] if lock["name"] == "table_lock")
        self.assertEqual(
            (lock["caller"]["function"], lock["holder"]["name"], lock["released_in"]["function"]),
            ("look_up", "waits", "rebuild_table"),
        )
        self.assertGreaterEqual(lock["holder_dur"], 50e6)
        self.assertEqual(report["locks"], sorted(report["locks"], key=lambda lock: -lock["dur"]))
        self.assertIn("queue_filled", [wait["name"] for wait in report["thread_waits"]])
        self.assertRegex(weft("report", self.trace).stdout, r"table_lock +look_up +waits in rebuild_table")

    def test_a_holder_that_never_let_go_is_named(self) -> None:
        self.record("--calls", "locks", "--ring", "1M", PROGRAMS / "waits", "stuck", status=137)
        self.assertIn("on table_lock, held all that time by ", weft("why", self.trace, "--slowest", "request").stdout)

    def test_idle_waits_are_kept_apart_from_work(self) -> None:
        port = self.record("--calls", "io", "--io-threshold", "0", PROGRAMS / "transfers", "sockets").stdout.strip()
        report = self.report()
        server = next(group for group in report["io"] if group["target"] == f"127.0.0.1:{port}")
        self.assertEqual((server["count"], server["caller"]["function"]), (3, "ask_database"))
        self.assertEqual({group["call"] for group in report["idle_io"]}, {"poll", "accept", "read", "usleep"})

    def test_the_heap_says_what_holds_it_and_what_grows(self) -> None:
        self.record("--heap=16K", PROGRAMS / "allocations", "leak")
        functions = self.report()["heap"]["functions"]
        self.assertEqual([one["frame"]["function"] for one in functions[:2]], ["forget()", "fill_cache()"])
        self.assertEqual([one["frame"]["function"] for one in functions if one["grows"]], ["forget()"])
        self.assertIn("Keeps growing: forget()", weft("report", self.trace).stdout)


preloading.main()
