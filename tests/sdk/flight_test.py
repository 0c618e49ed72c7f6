"""The flight recorder: what a ring keeps when its program dies or hangs, and that failures spare the host."""

import gzip
import os
import resource
import signal
import stat
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import recording
import weft_test
from recording import FLIGHT, REAL_LIFE

NOISE = 30000 if weft_test.SANITIZED else 3000000  # Scopes: the second wraps a 64K ring a thousand times.
os.environ["FLIGHT_NOISE"] = str(NOISE)
DEATHS = {"kill": -signal.SIGKILL, "segv": -signal.SIGSEGV, "abort": -signal.SIGABRT, "_exit": 3}


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def child_of(pid: int) -> int:
    return int(weft_test.run("pgrep", "-P", pid).stdout)


class Flight(recording.Case):
    def check_last_moments(self, ending: str) -> None:
        self.check(
            "select thread_name, name, depth from thread_slice where dur = -1 order by 1, 3",
            "flight|request|0",
            "flight|made step|1",
            "quiet|waiting|0",
        )
        self.check(
            "select ts + 50000 >= extract_arg(arg_set_id, 'before'), "
            "ts - 50000 <= (select int_value from metadata where name = 'after'), "
            "length(extract_arg(arg_set_id, 'body')) between 100 and 999 from slice where name = 'request'",
            "1|1|1",
        )
        self.check(
            "select name, count(*), min(depth) from slice "
            "where name in ('whisper', 'last words', 'ended') group by 1",
            "ended|1|1",
            "last words|1|2",
            "whisper|200|0",
        )
        kept = self.number("select count(*) + sum(dur >= 0) from slice where name = 'noise'")
        self.assertAlmostEqual(kept + self.stat("ring_overwritten_events"), 2 * (NOISE + 400), delta=5)
        self.check("select str_value from metadata where name = 'run_end'", ending)
        self.check_no_loss()

    def test_every_death_without_a_launcher(self) -> None:
        for death, status in DEATHS.items():
            self.run_alone(FLIGHT, "die", death, status=status, WEFT_RING="64K")
            self.check_last_moments("unknown")
            self.assertEqual(
                (self.trace.stat().st_size, stat.S_IMODE(self.trace.stat().st_mode)), (65536, 0o600)
            )
        kept = sorted(path.name for path in self.folder.glob("trace*"))
        self.assertEqual(kept, ["trace.weft", "trace.weft.1", "trace.weft.2", "trace.weft.3"])

    def test_ends_of_overwritten_begins_are_no_fault(self) -> None:
        self.record("--ring", "64K", FLIGHT, "outlast")
        self.assertEqual(self.stat("ring_overwritten_begins"), 3)
        self.check_no_loss()

    def test_a_complete_event_is_never_left_open(self) -> None:
        self.record(FLIGHT, "backwards")
        self.check("select name, dur, depth from slice order by ts", "backwards|0|0", "later|0|0")
        self.assertEqual(self.stat("complete_negative_dur"), 1)

    def test_clean_runs_leave_one_ring(self) -> None:
        for _ in range(2):
            self.run_alone(REAL_LIFE, "scopes", 1, WEFT_RING="64K")
        self.assertEqual(list(self.folder.glob("trace*")), [self.trace])
        self.check("select str_value from metadata where name = 'run_end'", "exited")

    def test_the_launcher_saves_the_ring(self) -> None:
        self.record("--ring", "64K", FLIGHT, "die", "kill", status=128 + signal.SIGKILL)
        self.check_last_moments("signal")
        self.assertFalse(self.trace.is_symlink())
        self.assertEqual(list(self.rings.iterdir()), [])
        for _ in range(2):
            self.record("--ring", "64K", "true")
        (self.trace,) = self.folder.glob("trace.weft.*")
        self.check_last_moments("signal")

    def test_a_daemon_gives_the_ending(self) -> None:
        for ring in ("64K", ""):
            for fate, ending in (("dies", "unknown"), ("exits", "exited")):
                # The shell reaps the first process, and the pipe ends with the second.
                self.run_alone("sh", "-c", f"{FLIGHT} daemon {fate}; true", WEFT_RING=ring)
                self.check("select str_value from metadata where name = 'run_end'", ending)
        self.trace = self.folder / "trace.weft.1"
        self.check("select name from slice where dur = -1", "serving")

    def test_a_restart_keeps_the_death_of_a_worker(self) -> None:
        aside = self.folder / "trace.weft.1"
        for fate in ("dies", "dies-long-before", "exits", "leaves-when-done"):
            for launched in (False, True):
                with self.subTest(fate=fate, launched=launched):
                    if launched:
                        self.record("--ring", "64K", FLIGHT, "master", fate)
                    else:
                        self.run_alone(FLIGHT, "master", fate, WEFT_RING="64K")
                    self.run_alone(REAL_LIFE, "scopes", 1, WEFT_RING="64K")
                    self.assertEqual(aside.exists(), fate == "dies")
                    if fate == "dies":
                        self.assertEqual(self.rows("select name from slice where dur = -1", aside), ["job"])
                        aside.unlink()

    def test_the_watchdog_follows_a_fork(self) -> None:
        if "thread" in os.environ.get("WEFT_SANITIZE", ""):
            self.skipTest("ThreadSanitizer cannot start a thread after a fork")
        self.record("--ring", "1M", "--trigger", "request:20ms", FLIGHT, "worker")
        (self.trace,) = self.folder.glob("trace-*-1.weft")
        self.check("select name, dur from slice", "request|-1")

    def test_links_are_followed(self) -> None:
        link = self.folder / "link"
        link.symlink_to(self.trace.name)
        for command in (
            f"WEFT_OUTPUT={link} WEFT_RING=64K {REAL_LIFE} scopes 1",
            f"{weft_test.WEFT} record --ring 64K -o {link} {REAL_LIFE} scopes 1",
            f"WEFT_OUTPUT={link}.r WEFT_RING=64K {REAL_LIFE} scopes 1; "
            f"{weft_test.WEFT} snapshot {link}.r -o {link}",
        ):
            self.trace.unlink(missing_ok=True)
            weft_test.run("sh", "-c", command)
            self.assertEqual(os.readlink(link), self.trace.name)
            self.check("select count(*) from slice where name = 'scope'", "1")

    def test_nothing_is_recorded_through_a_launchers_link(self) -> None:
        ring, aside = self.rings / "weft-1-abcdef.ring", self.folder / "trace.weft.1"
        for ring_remains in (False, True):
            if ring_remains:  # As after a run that exited, whose launcher could not save it.
                self.run_alone(REAL_LIFE, "scopes", 1, WEFT_OUTPUT=ring, WEFT_RING="64K")
            before = {path: path.read_bytes() for path in self.rings.iterdir()}
            for launcher in (f"{weft_test.WEFT} record -o ", "WEFT_OUTPUT="):
                self.trace.symlink_to(ring)
                weft_test.run("sh", "-c", f"{launcher}{self.trace} {REAL_LIFE} scopes 2")
                self.check("select count(*) from slice where name = 'scope'", "2")
                self.assertEqual((self.trace.is_symlink(), aside.is_symlink()), (False, ring_remains))
                self.assertEqual({path: path.read_bytes() for path in self.rings.iterdir()}, before)
                self.trace.unlink()
                aside.unlink(missing_ok=True)

    def test_both_are_killed(self) -> None:
        launcher = self.start(
            weft_test.WEFT, "record", "-o", self.trace, "--ring", "64K", FLIGHT, "die", "hang"
        )
        wait_until(self.trace.is_symlink)
        self.assertIn("running", weft_test.weft("snapshot", "--list").stdout)
        program = child_of(launcher.pid)
        launcher.kill()
        launcher.wait()
        os.kill(program, signal.SIGKILL)
        wait_until(lambda: "abandoned" in weft_test.weft("snapshot", "--list").stdout)
        self.check_last_moments("unknown")
        self.assertIn("is now", self.record("--ring", "64K", "true").stderr)
        self.trace = self.folder / "copy.weft"
        weft_test.weft("snapshot", self.folder / "trace.weft.1", "-o", self.trace)
        self.check_last_moments("unknown")

    def test_a_hang_shows_at_its_true_length(self) -> None:
        ring = self.folder / "ring"
        program = self.start(FLIGHT, "die", "hang", WEFT_OUTPUT=ring, WEFT_RING="64K")
        time.sleep(0.2)
        self.assertIn("ring itself", weft_test.weft("snapshot", program.pid, "-o", ring, status=1).stderr)
        weft_test.weft("snapshot", program.pid, "-o", self.trace)
        for self.trace in (self.trace, ring):
            self.check_last_moments("snapshot")
            self.check("select end_ts - ts >= 200000000 from slice where name = 'made step'", "1")

    def test_snapshot_of_what_is_not_recording(self) -> None:
        self.assertIn("is not recording", weft_test.weft("snapshot", os.getpid(), status=1).stderr)
        self.assertIn("no process", weft_test.weft("snapshot", 999999999, status=1).stderr)
        self.assertIn("not a ring", weft_test.weft("snapshot", FLIGHT, status=1).stderr)

    def test_a_compressed_ring_opens(self) -> None:
        self.run_alone(FLIGHT, "die", "_exit", status=3, WEFT_RING="64K")
        self.trace = self.write("ring.gz", gzip.compress(self.trace.read_bytes()))
        self.check_last_moments("unknown")

    def test_a_signal_handler_takes_a_snapshot(self) -> None:
        self.run_alone(
            FLIGHT,
            "handler",
            self.trace,
            status=signal.SIGUSR1,
            WEFT_OUTPUT=self.folder / "r",
            WEFT_RING="1M",
        )
        self.check("select name, dur, extract_arg(arg_set_id, 'id') from slice", "doomed|-1|42")

    def test_a_trigger_catches_the_slow_request(self) -> None:
        self.record("--ring", "1M", "--trigger", "req*:300ms", FLIGHT, "slow")
        (self.trace,) = self.folder.glob("trace-*-1.weft")
        self.check(
            "select str_value from metadata where name in ('run_end', 'trigger') order by name",
            "trigger",
            "req*",
        )
        self.check("select count(*) from slice where end_ts - ts > 299000000", "1")

    def test_more_threads_than_blocks(self) -> None:
        self.run_alone(REAL_LIFE, "crowd", 30, WEFT_RING="64K", WEFT_CATEGORIES="test")
        self.assertGreaterEqual(self.number("select count(*) from slice"), 4)
        self.assertGreaterEqual(self.stat("dropped_no_block"), 30 - 10)
        self.check("select count(*) from slice where dur = -1", "0")

    def test_blocks_of_dead_processes_are_reused(self) -> None:
        script = f"for i in $(seq 30); do {FLIGHT} handler /dev/null; done; exec {REAL_LIFE} scopes 1"
        self.record("--ring", "64K", "sh", "-c", script)
        self.check("select count(*) from slice where name = 'scope'", "1")
        self.check_no_loss()

    def test_deep_stacks_are_counted(self) -> None:
        self.run_alone(REAL_LIFE, "deep", 3000, WEFT_RING="64K")
        self.assertGreater(self.stat("open_scopes_too_deep"), 0)
        self.check(
            "select count(*) from slice where depth = extract_arg(arg_set_id, 'depth') and depth < 25", "25"
        )
        self.check("select count(*) > 50, min(dur) > 0 from slice where name = 'level'", "1|1")


class Failures(recording.Case):
    def check_gave_up(self, output: str, errors: str, cause: str) -> None:
        self.assertIn("still alive", output)
        reasons = [line for line in errors.splitlines() if "tracing is off" in line]
        self.assertEqual(len(reasons), 1, errors)
        self.assertIn(cause, reasons[0])

    def test_what_cannot_start(self) -> None:
        cases: list[tuple[dict[str, object], str]] = [
            ({"WEFT_OUTPUT": self.folder / "absent" / "f"}, "No such file or directory"),
            ({"WEFT_OUTPUT": self.folder / "absent" / "f", "WEFT_RING": "1M"}, "No such file or directory"),
            ({"WEFT_OUTPUT": "/dev/full"}, "No space left"),
            ({"WEFT_OUTPUT": self.folder, "WEFT_RING": "1M"}, "regular file"),
            ({"WEFT_RING": "lots"}, "not a size"),
            ({"WEFT_RING": "1K"}, "64 KiB"),
        ]
        for variables, cause in cases:
            result = self.run_alone(FLIGHT, "until-off", status=0, **variables)
            self.check_gave_up(result.stdout, result.stderr, cause)

    def test_files_that_cannot_grow(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

        for variables in ({"WEFT_RING": "1M"}, {"WEFT_BUFFER": "64K"}):
            variables["WEFT_OUTPUT"] = str(self.trace)
            result = weft_test.run(
                FLIGHT, "until-off", env=recording.environment(**variables), preexec_fn=limit
            )
            self.check_gave_up(result.stdout, result.stderr, "File too large")
        self.assertEqual(list(self.folder.glob("trace*")), [self.trace])
        self.assertGreater(self.number("select count(*) from slice"), 1000)
        result = self.record("--buffer", "64K", FLIGHT, "until-off", status=1, preexec_fn=limit)
        self.check_gave_up(result.stdout, result.stderr, "File too large")

    def test_a_reader_that_leaves(self) -> None:
        os.mkfifo(self.trace)
        with subprocess.Popen(["head", "-c", "1", self.trace], stdout=subprocess.DEVNULL):
            result = self.run_alone(FLIGHT, "until-off")
        self.check_gave_up(result.stdout, result.stderr, "Broken pipe")

    def test_deleted_files(self) -> None:
        for ring in ("1M", ""):
            program = self.start(FLIGHT, "until-off", WEFT_OUTPUT=self.trace, WEFT_RING=ring)
            self.trace.unlink()
            assert program.stdout and program.stderr
            self.check_gave_up(program.stdout.read(), program.stderr.read(), "was deleted")

    def test_a_streaming_program_outlives_its_launcher(self) -> None:
        progress = self.folder / "progress"
        launcher = self.start(
            weft_test.WEFT, "record", "-o", self.trace, "--buffer", "64K", FLIGHT, "count", progress
        )
        launcher.kill()
        launcher.wait()
        wait_until(lambda: least_progress(progress) > 30000)


def least_progress(path: Path) -> int:
    return min(memoryview(path.read_bytes()).cast("q")[::8])


weft_test.main()
