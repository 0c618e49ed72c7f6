"""Descendants in containers, under another user, without an environment, and daemons."""

import os
import shutil
import signal
import subprocess
import time

import recording
import weft_test

CUT_OFF = recording.PROGRAMS / "cut_off"
UNSHARE = "unshare --user --map-root-user --fork"
OWNERS = (
    "select p.name, s.name, depth from slice s left join thread_track tt on tt.id = track_id "
    "left join thread using (utid) left join process_track pt on pt.id = track_id "
    "join process p on p.upid = coalesce(thread.upid, pt.upid) order by 1, 2"
)
TWO_CONTAINERS = [
    f"{name}|{what}|0" for name in ("blue", "red") for what in ("async", name, name, "timed")
]


class Containers(recording.Case):
    def unshare(self, flags: str) -> str:
        command = f"{UNSHARE} {flags}"
        if weft_test.SANITIZED or weft_test.run("sh", "-c", f"{command} true", status=None).returncode:
            self.skipTest("needs namespaces, and no sanitizer")
        return command

    def check_joined_with_scheduler(self, threads: int) -> None:
        if self.number("select count(*) from sched") == 0:
            self.skipTest("perf events are refused here")
        self.check(
            "select count(distinct utid) from thread_slice s join thread_state t using (utid) "
            "where t.state = 'S' and t.ts between s.ts and s.end_ts",
            str(threads),
        )

    def test_two_processes_that_are_each_pid_1(self) -> None:
        box = f"{self.unshare('--pid --mount-proc')} {CUT_OFF} work"
        for between in ("&", ";"):
            script = f"{box} red {between} {box} blue; wait"
            self.record("sh", "-c", script)
            self.check(OWNERS, *TWO_CONTAINERS)
            self.check_no_loss()
            self.record("--ring", "1M", "sh", "-c", script)
            self.check(OWNERS, *TWO_CONTAINERS)

    def test_a_pid_that_is_used_twice(self) -> None:
        box = self.unshare("--pid --mount-proc").split()
        if self.run_alone(*box, CUT_OFF, "reuse", status=None).returncode == 77:
            self.skipTest("the next pid cannot be chosen here")
        self.check("select pid, count(distinct upid), max(depth) from thread_slice group by 1", "100|2|0")

    def test_a_container_keeps_the_schedulers_events(self) -> None:
        for flags in ("--pid", "--pid --mount-proc"):
            self.record("--sched", *self.unshare(flags).split(), CUT_OFF, "work", "red")
            self.check_joined_with_scheduler(2)

    def test_a_time_namespace_around_the_program_or_the_launcher(self) -> None:
        shifted = self.unshare("--time --monotonic 5000 --boottime 9000").split()
        for ring in ([], ["--ring", "1M"]):
            launcher = [weft_test.WEFT, "record", "-o", self.trace, "--sched", *ring]
            for command in (launcher + shifted, shifted + launcher):
                weft_test.run(*command, CUT_OFF, "work", "red")
                self.check("select max(ts) - min(ts) < 1000e9, count(*) from slice", "1|4")
                self.check_joined_with_scheduler(2)


class Descendants(recording.Case):
    def need_root(self) -> None:
        if os.geteuid() != 0 or weft_test.SANITIZED:
            self.skipTest("needs root, and no sanitizer")

    def test_a_cleared_environment_is_no_obstacle(self) -> None:
        self.record(CUT_OFF, "bare")
        self.check("select count(*) from slice where name = 'bare'", "2")
        self.check_no_loss()

    def test_an_empty_variable_opts_out(self) -> None:
        self.record("env", "WEFT_SESSION=", CUT_OFF, "work", "red")
        self.check("select count(*) from slice", "0")
        self.check_no_loss()

    def test_another_users_process_is_counted(self) -> None:
        self.need_root()
        self.folder.chmod(0o755)
        program = shutil.copy(CUT_OFF, self.folder)
        for command in ([program, "bare-nobody"], ["setpriv", "--reuid", "65534", program, "work", "red"]):
            errors = self.record(*command).stderr
            self.assertIn("1 process could not join", errors)
            self.assertNotIn("has no trace points", errors)
            self.assertEqual(self.stat("process_not_joined"), 1)

    def test_a_snapshot_that_cannot_be_saved_is_counted(self) -> None:
        self.need_root()
        errors = self.record("--ring", "1M", "--trigger", "slow:1ms", CUT_OFF, "slow").stderr
        self.assertIn("snapshots of 1 slow scope could not be saved", errors)
        self.check("select name, value from stats where name glob 'trigger*' and value", "trigger_failed|1")

    def test_a_daemon_is_followed_and_gets_the_signal(self) -> None:
        pid_file = self.write("pid", "")
        words = [weft_test.WEFT, "record", "-o", self.trace, "--ring", "1M", "--daemon", CUT_OFF, "daemon", pid_file]
        with subprocess.Popen(words, stderr=subprocess.DEVNULL) as launcher:
            self.addCleanup(launcher.kill)
            while not pid_file.read_text() and launcher.poll() is None:
                time.sleep(0.01)
            snapshot = self.folder / "snapshot.weft"
            weft_test.weft("snapshot", pid_file.read_text().strip(), "-o", snapshot)
            self.assertEqual(self.rows("select name from slice", snapshot), ["serving"])
            launcher.send_signal(signal.SIGTERM)
        self.assertEqual(launcher.returncode, 0)
        self.check("select name, pid from thread_slice", f"serving|{pid_file.read_text().strip()}")
        self.assertFalse(os.path.exists(f"/proc/{pid_file.read_text().strip()}"))


weft_test.main()
