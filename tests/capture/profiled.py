"""What the tests of profiles share: a recording in each way that the kernel may allow."""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import weft_test
from weft_test import BUILD, WEFT, query, run

PROGRAMS = BUILD / "tests/capture"
WITHOUT_PERF = BUILD / "tests/kernel/without_perf"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def can_be_nobody():
    return (os.geteuid() == 0 and shutil.which("setpriv") is not None
            and run(*AS_NOBODY, WEFT, "--version", status=None).returncode == 0)


UNPRIVILEGED = AS_NOBODY if can_be_nobody() else []


def await_true(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)


def all_blocked(pid):
    return all(path.read_text().rpartition(") ")[2][0] == "S" for path in Path(f"/proc/{pid}/task").glob("*/stat"))


class Case(weft_test.Case):
    """Runs Weft and the program without privilege, where the test has any to give up."""

    method = "perf"

    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)
        self.trace = self.folder / "run.weft"
        self.prefix = [*UNPRIVILEGED, *([WITHOUT_PERF] if self.method == "ptrace" else [])]

    def weft(self, *words, **options):
        return run(*self.prefix, WEFT, *words, cwd=self.folder, **options)

    def record(self, *words, command="record", **options):
        result = self.weft(command, "--sample", "--waits", "--sched", "-o", self.trace, *words, **options)
        if f"profiling with {self.method}" not in result.stderr or "without ptrace" in result.stderr:
            self.skipTest(f"this machine refuses that way: {result.stderr}")
        return result

    def value(self, sql):
        return "".join(query(self.trace, sql)[0])  # NULL is an empty row.

    def number(self, sql):
        return float(self.value(sql) or 0)

    def total(self, kind, function):
        return self.number(f"select sum(total_weight) from function_summary where kind = '{kind}' "
                           f"and name = '{function}'")

    def skip_if_samples_were_lost(self):
        if self.number("select sum(value) from stats where name = 'samples_lost'"):
            self.skipTest("the machine is too busy for Weft to keep up")

    @contextlib.contextmanager
    def running(self, *command):
        """A program that prints "ready", and that ends well when its input does."""
        words = [str(word) for word in [*UNPRIVILEGED, *command]]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              cwd=self.folder) as process:
            self.assertEqual(process.stdout.readline(), "ready\n")
            yield process
        self.assertEqual(process.returncode, 0)


def clocks(output):
    """The lines "NAME NANOSECONDS" that a program prints."""
    return {name: int(ns) for name, ns in (line.split() for line in output.splitlines())}
