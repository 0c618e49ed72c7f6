"""`weft stacks`, and the same stacks in a snapshot."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import profiled
import weft_test
from profiled import PROGRAMS, UNPRIVILEGED, WITHOUT_PERF, await_true
from weft_test import WEFT, query, run


class Stacks(profiled.Case):
    def stacks(self, pid, *words, prefix=()):
        result = run(*UNPRIVILEGED, *prefix, WEFT, "stacks", pid, *words, status=None)
        if "ptrace_scope" in result.stderr:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_a_deadlock_with_its_scopes(self):
        with self.running(WEFT, "record", "--ring", "1M", "-o", "ring.weft", "--", PROGRAMS / "waits",
                          "deadlock") as launcher:
            pid = int(Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text())
            await_true(lambda: "Deadlock" in self.stacks(pid) and profiled.all_blocked(pid), "the deadlock")
            text, answer = self.stacks(pid), json.loads(self.stacks(pid, "--format", "json"))
            self.weft("snapshot", pid, "-o", self.trace)
            self.assertEqual(len(os.listdir(f"/proc/{pid}/task")), 6)  # No pause() has returned.
        self.assertRegex(text, r"deposit \[\d+\] waits for mutex journal_lock, held by audit")
        self.assertRegex(text, r"audit \[\d+\] waits for mutex ledger_lock, held by deposit")
        self.assertIn("\n3 threads: dozer", text)
        self.assertRegex(run(WEFT, "report", self.trace).stdout,
                         r"(?s)\nDeadlock: .* journal_lock, held by audit .*take_both.* and 2 more: in (pause|ppoll)")
        first, second, _, dozers = answer["stacks"]
        self.assertEqual(answer["deadlocks"], [[first["threads"][0]["tid"], second["threads"][0]["tid"]]])
        self.assertEqual([scope["name"] for scope in first["threads"][0]["scopes"]], ["transfer"])
        self.assertIn("take_both", [frame["function"] for frame in first["frames"]])
        self.assertEqual(len(dozers["threads"]), 3)
        self.assertEqual(query(self.trace, """select name, extract_arg(arg_set_id, 'object') from sample
            join thread using (utid) where kind = 'stack' and extract_arg(arg_set_id, 'deadlock') = 1
            and callsite_stack(callsite_id) like '%;take_both;%' order by 1"""),
                         [["audit", "mutex ledger_lock"], ["deposit", "mutex journal_lock"]])

    def await_snapshot(self):
        await_true(lambda: list(self.folder.glob("ring-*-1.weft")), "the trigger's snapshot")
        self.trace = next(self.folder.glob("ring-*-1.weft"))

    def test_a_triggers_snapshot_has_stacks(self):
        container = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
        can_contain = run(*UNPRIVILEGED, *container, "true", status=None).returncode == 0
        for command, inner in (("record", []), ("profile", []), ("record", container if can_contain else [])):
            with self.subTest(command=command, inner=inner):
                with self.running(WEFT, command, "--trigger", "transfer:300ms", "-o", "ring.weft", "--", *inner,
                                  PROGRAMS / "waits", "deadlock") as launcher:
                    self.await_snapshot()
                    launcher.communicate()
                self.assertRegex(run(WEFT, "report", self.trace).stdout,
                                 r"(?s)\nDeadlock: .* journal_lock, held by audit .*take_both.* "
                                 "and 2 more: in (pause|ppoll)")
                self.assertEqual(query(self.trace, """select thread.name, slice.name from sample
                    join thread using (utid) left join slice on slice.id = sample.slice_id
                    where kind = 'stack' order by 1"""),
                                 [["audit", "transfer"], ["deposit", "transfer"], *[["dozer", ""]] * 3, ["waits", ""]])
                self.assertEqual(query(self.folder / "ring.weft", "select count(*) from sample where kind = 'stack'"),
                                 [["0"]])
                self.trace.unlink()

    def test_a_trigger_catches_a_running_thread(self):
        for prefix, command in itertools.product(((), (WITHOUT_PERF,)), ("record", "profile")):
            with self.subTest(prefix=prefix, command=command):
                run(*UNPRIVILEGED, *prefix, WEFT, command, "--trigger", "churn:50ms", "-o", "ring.weft", "--",
                    PROGRAMS / "waits", "churn", "ring-%d-1.weft", cwd=self.folder, status=3)
                self.await_snapshot()
                self.assertEqual(query(self.trace, "select callsite_stack(callsite_id) like '_start;%;main;churn%' "
                                                   "from sample where kind = 'stack'"), [["1"]])
                self.trace.unlink()

    def test_the_programs_own_snapshot_has_stacks_under_a_launcher(self):
        for launcher, stacks in (([WEFT, "record", "--"], [["1"]]), (["env", "WEFT_OUTPUT=alone.weft"], [])):
            run(*UNPRIVILEGED, *launcher, PROGRAMS / "waits", "snapshot", self.trace, cwd=self.folder)
            self.assertEqual(query(self.trace, "select callsite_stack(callsite_id) like "
                                               "'%;main;%weft_session_snapshot;%' from sample"), stacks)

    def test_a_deadlock_in_a_container(self):
        container = ["unshare", "--user", "--pid", "--fork"]
        if run(*UNPRIVILEGED, *container, "true", status=None).returncode != 0:
            self.skipTest("this machine refuses namespaces")
        with self.running(*container, PROGRAMS / "waits", "deadlock") as outer:
            pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
            await_true(lambda: "held by audit" in self.stacks(pid), "the deadlock")

    def test_a_running_thread(self):
        with subprocess.Popen([*UNPRIVILEGED, PROGRAMS / "shares", "60000"]) as process:
            try:
                await_true(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "shares\n", "the program")
                for prefix in ((), (WITHOUT_PERF,)):
                    await_true(lambda prefix=prefix: "    main  at shares.c" in self.stacks(process.pid, prefix=prefix),
                               "a stack")
                self.assertNotIn("Deadlock", self.stacks(process.pid))
            finally:
                process.kill()

    def test_no_process(self):
        self.assertIn("there is no process", self.weft("stacks", 2**31 - 1, status=1).stderr)
        self.weft("stacks", "redis", status=2)


weft_test.main()
