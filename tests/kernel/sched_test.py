"""`weft record --sched` on this machine's kernel."""

import os
import signal
import subprocess
import time
from pathlib import Path

import weft_test
from weft_test import query

PROGRAMS = weft_test.BUILD / "tests/kernel"
OFF_CPU_BEGINS = """select count(*) from thread_slice s where not exists (select 1 from sched r
    where r.utid = s.utid and r.ts - 2000 <= s.ts and (r.dur = -1 or s.ts <= r.ts + r.dur + 2000))"""


def number(trace: Path, sql: str) -> int:
    return int(query(trace, sql)[0][0])


def stolen_ns() -> int:
    """Time that interrupts and the hypervisor have taken from all threads, which their clocks leave out."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return sum(ticks[5:8]) * 10**9 // os.sysconf("SC_CLK_TCK")


class Sched(weft_test.Case):
    def setUp(self) -> None:
        super().setUp()
        self.trace = self.folder / "run.weft"

    def record(self, *words: object) -> str:
        result = weft_test.weft("record", "--sched", "-o", self.trace, *words)
        if "perf_event" in result.stderr:
            self.skipTest("this kernel refuses perf_event_open")
        return result.stdout

    def test_agrees_with_the_threads_own_clocks(self) -> None:
        stolen_before = stolen_ns()
        clocks = [line.split() for line in self.record("--", PROGRAMS / "contend", 30).splitlines()]
        stolen = stolen_ns() - stolen_before + 10**9 // os.sysconf("SC_CLK_TCK")
        self.assertEqual(len(clocks), 3)
        for tid, charged in clocks:
            running = number(self.trace, f"select sum(dur) from sched join thread using (utid) where tid = {tid}")
            self.assertGreater(running, int(charged) * 0.98)
            self.assertLess(running, int(charged) * 1.02 + stolen)
        self.assertEqual(number(self.trace, "select count(*) from thread_slice"), 3 * 30 * 5 + 1)
        self.assertEqual(number(self.trace, OFF_CPU_BEGINS), 0)
        self.assertEqual(query(self.trace, "select name from stats where value > 0 and severity != 'info'"), [])
        parts = "select name, sum(unknown_dur), sum(blocked_dur) > sum(running_dur) from slice_state where dur > 0"
        self.assertEqual(
            query(self.trace, parts + " group by name order by name"),
            [["nap", "0", "1"], ["spin", "0", "0"], ["take_lock", "0", "1"]],
        )

    def test_counts_cpu_and_memory_of_each_process(self) -> None:
        self.record("--", "sh", "-c", f"{PROGRAMS / 'contend'} 20; true")
        rows = query(
            self.trace,
            """select t.name, unit, max(value) from counter join process_counter_track t on t.id = track_id
            join process p using (upid) where p.name = 'contend' group by 1 order by 1""",
        )
        units = [["cpu.time", "ns"], ["cpu.usage", "%"], ["mem.rss", "bytes"], ["mem.virt", "bytes"]]
        self.assertEqual([row[:2] for row in rows], units)
        running = number(self.trace, "select sum(dur) from sched")
        self.assertTrue(0 < float(rows[0][2]) < running * 1.1)
        self.assertTrue(100_000 < float(rows[2][2]) < float(rows[3][2]))

    def test_shows_each_program_of_a_build(self) -> None:
        self.write("Makefile", "all: a b c\na b c:\n\tsleep 0.01\n")
        self.record("--", "make", "-s", "-j", "-C", self.folder)
        runs = """select p.name, q.name, p.start_ts < p.end_ts,
            (select sum(dur) > 0 from sched join thread using (utid) where upid = p.upid)
            from process p join process q on q.upid = p.parent_upid where p.name = 'sleep'"""
        self.assertEqual(query(self.trace, runs), [["sleep", "make", "1", "1"]] * 3)
        self.assertEqual(query(self.trace, "select pid from process where name is null"), [["0"]])

    def test_keeps_every_switch(self) -> None:
        self.record("--", PROGRAMS / "rally", 5000)
        self.assertGreaterEqual(number(self.trace, "select count(*) from sched"), 10_000)
        self.assertEqual(query(self.trace, "select name from stats where value > 0 and severity != 'info'"), [])

    def test_a_backlog_at_the_end_may_be_larger_than_the_buffer(self) -> None:
        script = f"kill -STOP $PPID; {PROGRAMS / 'rally'} 2500; kill -CONT $PPID; sleep 0.001"
        self.record("--buffer", "64K", "--", "sh", "-c", script)
        self.assertEqual(query(self.trace, "select name from stats where value > 0 and name glob 'dropped*'"), [])
        self.assertGreaterEqual(number(self.trace, "select count(*) from sched"), 1000)

    def test_counts_what_the_kernel_lost(self) -> None:
        self.record("--", "sh", "-c", f"kill -STOP $PPID; {PROGRAMS / 'rally'} 60000; kill -CONT $PPID")
        self.assertGreater(number(self.trace, "select value from stats where name = 'kernel_events_lost'"), 0)
        self.assertTrue(100 < number(self.trace, "select count(*) from sched") < 120_000)

    def test_a_wrapped_ring_still_has_names(self) -> None:
        self.record("--ring", "1M", "--", PROGRAMS / "rally", 30_000)
        self.assertTrue(1000 < number(self.trace, "select count(*) from sched") < 60_000)
        owners = "select distinct t.name, p.name from sched join thread t using (utid) left join process p using (upid)"
        self.assertEqual(query(self.trace, owners), [["rally", "rally"]])

    def test_a_snapshot_shows_a_hung_thread_asleep(self) -> None:
        self.record("--", "true")
        command: list[str | Path] = [weft_test.WEFT, "record", "--sched", "--ring", "4M", "-o", self.trace, "--"]
        with subprocess.Popen(
            [*command, PROGRAMS / "contend", "1", "hang"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as launcher:
            assert launcher.stdout
            pid = int(next(line for line in launcher.stdout if "hangs" in line).split()[0])
            try:
                self.wait_until_blocked(pid)
            finally:
                os.kill(pid, signal.SIGKILL)
        self.assertEqual(query(self.trace, "select blocked_dur > 0 from slice_state where name = 'hang'"), [["1"]])

    def wait_until_blocked(self, pid: int) -> None:
        snapshot = self.folder / "snapshot.weft"
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            weft_test.weft("snapshot", pid, "-o", snapshot)
            if query(snapshot, "select 1 from slice_state where name = 'hang' and blocked_dur > 0"):
                return
        self.fail("no snapshot showed the thread asleep")

    def test_a_refusal_names_the_setting_and_keeps_the_rest(self) -> None:
        command = ["record", "--sched", "-o", self.trace, "--", PROGRAMS / "contend", 1]
        result = weft_test.run(PROGRAMS / "without_perf", weft_test.WEFT, *command)
        self.assertIn("kernel.perf_event_paranoid", result.stderr)
        self.assertEqual(query(self.trace, "select count(*), (select count(*) from sched) from slice"), [["16", "0"]])


weft_test.main()
