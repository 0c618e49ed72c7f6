"""Profiles give the right answers, on programs that know their own times, with perf events and without."""

import math
import os
import shutil
import signal
import subprocess
import unittest

import profiled
import weft_test
from profiled import PROGRAMS, UNPRIVILEGED, WITHOUT_PERF, await_true, clocks
from weft_test import WEFT, query, run

STACKS = "(select weight, callsite_stack(callsite_id) as stack from sample where kind = 'cpu')"


def argument(key):
    return f"extract_arg(arg_set_id, '{key}')"


class WithPerf(profiled.Case):
    def test_shares_and_whole_stacks(self):
        own = clocks(self.record("--", PROGRAMS / "shares", 600).stdout)
        samples = self.number(f"select count(*) from {STACKS} where stack like '%;main;%'")
        self.skip_if_samples_were_lost()
        for function, ns in own.items():
            share = ns / sum(own.values())
            self.assertAlmostEqual(self.total("cpu", function) / self.total("cpu", "main"), share,
                                   delta=4 * math.sqrt(share * (1 - share) / samples), msg=function)
        self.assertGreater(self.number(f"select sum(weight) from {STACKS}"), 0.98 * sum(own.values()))
        self.assertLessEqual(self.number(f"select count(*) from {STACKS} where stack like '[truncated]%'"),
                             samples / 100)
        self.assertTrue(query(self.trace, f"select 1 from {STACKS} where stack like '_start;%;main;descend;"
                                          f"{'deep;' * 200}spin'"))
        self.assertTrue(query(self.trace, f"select 1 from {STACKS} where stack like '_start;%;sorting;%;compare'"))

    def test_follows_exec_dlopen_fork_and_signal_frames(self):
        self.record("--", "sh", "-c", f"exec {PROGRAMS}/roams")
        for path in ("in_parent;%", "in_child;raise;%;in_handler;%"):
            pattern = f"_start;%;main;{path}adler32%"
            self.assertTrue(query(self.trace, f"select 1 from {STACKS} where stack like '{pattern}'"))

    def test_a_threads_times_add_up_to_its_life(self):
        self.record("--", "sh", "-c", f"{PROGRAMS}/waits short; {PROGRAMS}/shares 300; true")
        runnable = ("select sum(dur) from thread_state where state in ('R', 'R+') and dur > 0 and utid = t.utid"
                    if self.method == "perf" else
                    "select max(value) from counter c join thread_counter_track k on c.track_id = k.id "
                    "where k.name = 'cpu.runnable' and k.utid = t.utid")
        rows = query(self.trace, f"""select end_ts - start_ts, coalesce(({runnable}), 0) +
            (select sum(weight) from sample where utid = t.utid and kind in ('cpu', 'wait'))
            from thread t where name in ('waits', 'shares')""")
        self.assertEqual(len(rows), 2)
        for life, accounted in rows:
            self.assertAlmostEqual(float(accounted) / float(life), 1, delta=0.02)
        self.assertGreater(self.total("wait", "brief"), 0.1 * self.total("wait", "longer"))
        self.assertGreater(self.total("wait", "longer"), 0.1 * self.total("wait", "brief"))

    def test_waits_have_their_calls_and_objects(self):
        own = clocks(self.record("--", PROGRAMS / "waits", "kinds", self.folder).stdout)
        releaser = self.value("select tid from thread where name = 'releaser'")
        child = self.value("select pid from process where parent_upid is not null")
        expected = {
            "take_ledger": ["futex", "mutex ledger_lock", releaser],
            "ask_server": ["read", f"Unix socket {self.folder}/socket", ""],
            "lock_file": ["flock", f"{self.folder}/lock", ""],
            "join_releaser": ["futex", f"thread {releaser}", releaser],
            "await_child": ["wait4", f"child {child}", child],
            "nap": ["clock_nanosleep", "", ""],
        }
        for function, cause in expected.items():
            rows = query(self.trace, f"""select weight, {argument('syscall')}, {argument('object')},
                {argument('owner_tid')} from sample join thread using (utid) join process using (upid)
                where kind = 'wait' and tid = pid and parent_upid is null
                and callsite_stack(callsite_id) like '_start;%;{function};%' order by weight desc""")
            self.assertEqual(rows[0][1:], cause)
            if self.method == "perf":  # Otherwise its ends are only as exact as the looks are frequent.
                self.assertLessEqual(int(rows[0][0]), own[function])
                self.assertGreater(int(rows[0][0]), own[function] / 2)

    def test_a_wait_for_the_disk_is_a_wait(self):
        own = clocks(self.record("--", PROGRAMS / "waits", "sync", self.folder / "log").stdout)
        if own["fsync"] < 50e6:
            self.skipTest("this folder's disk is too quick")
        self.assertGreater(self.total("wait", "fsync"), own["fsync"] / 2)

    def test_the_program_is_not_disturbed(self):
        self.assertEqual(self.record("--sample=4000", "--", PROGRAMS / "sensitive").stdout, "undisturbed\n")

    def test_every_process_is_described(self):
        self.record("--", "sh", "-c", "for i in 1 2 3; do /bin/true $i & done; sh -c 'exit 3'; wait; exit 5", status=5)
        self.assertEqual(query(self.trace, """select c.cmdline, c.exit_status, p.exit_status from process c
            join process p on c.parent_upid = p.upid order by 1"""),
                         [[f"/bin/true {i}", "0", "5"] for i in (1, 2, 3)] + [["sh -c exit 3", "3", "5"]])
        self.assertEqual(query(self.trace, """select s.name from slice s join track t on s.track_id = t.id
            join slice above on above.track_id = t.parent_id where s.category = 'process' and s.dur > 0
            order by 1"""), [["sh -c exit 3"], ["true 1"], ["true 2"], ["true 3"]])

    def test_crashes(self):
        lines = (weft_test.SOURCE / "tests/capture/programs/dies.c").read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if "The faulting line" in text)
        for way, output in (("fault", ""), ("thread", ""), ("handler", "handler\n")):
            result = self.record("--", PROGRAMS / "dies", way, command="profile", status=128 + signal.SIGSEGV)
            self.assertTrue(result.stdout.startswith(output))
            self.assertRegex(result.stdout, rf"SIGSEGV.* 0x10(.*\n){{2,5}}.*store_entry +dies.c:{line}\n")
        for way, number, function in (("abort", signal.SIGABRT, "abort"), ("overflow", signal.SIGSEGV, "overflow")):
            self.record("--", PROGRAMS / "dies", way, status=128 + number)
            self.assertEqual(query(self.trace, f"""select {argument('signal')} from sample where kind = 'crash'
                and callsite_stack(callsite_id) like '%;{function};%'"""), [[str(int(number))]])
        self.record("--", PROGRAMS / "dies", "recovers", status=7)
        self.assertEqual(self.number("select count(*) from sample where kind = 'crash'"), 0)

    def test_the_first_process_of_a_container_lives_and_dies_as_it_would(self):
        container = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]
        if run(*UNPRIVILEGED, *container, "true", status=None).returncode != 0:
            self.skipTest("this machine refuses namespaces")
        for way in ("fault", "thread"):
            self.record("--", *container, PROGRAMS / "dies", way, status=128 + signal.SIGSEGV)
            self.assertEqual(query(self.trace, """select exit_status from sample join thread using (utid)
                join process using (upid) where kind = 'crash' and callsite_stack(callsite_id) like '%;store_entry'
                and cmdline not like 'unshare%'"""), [["139"]])
        self.record("--", *container, "sh", "-c", "kill -TERM $$; exit 3", status=3)
        self.assertEqual(self.number("select count(*) from sample where kind = 'crash'"), 0)

    def test_a_short_run_has_nothing_of_wefts_making(self):
        report = self.record("--", "sh", "-c", "for i in 1 2 3 4 5 6; do /bin/true; done", command="profile").stdout
        self.assertNotRegex(report, r"a call that was not seen|\n +\d+%  \[not sampled\]")  # As a hot path.
        self.assertEqual(self.number(f"""select count(*) from sample where {argument('syscall')} = 'execve'
            and callsite_stack(callsite_id) not like '%exec%'"""), 0)  # Those were stops after the exec.

    def test_attaching_leaves_the_process_as_it_was(self):
        with self.running(PROGRAMS / "waits", "crowd", 20) as process:
            await_true(lambda: profiled.all_blocked(process.pid), "the threads to sleep")
            result = self.record("--pid", process.pid, "--duration", "400ms", command="profile")
            self.assertIn(f"was running already, and was watched as process {process.pid}.", result.stdout)
            self.assertNotIn("slice_unfinished", result.stderr)
            self.assertEqual(len(os.listdir(f"/proc/{process.pid}/task")), 21)  # No pause() has returned.
        self.assertEqual(self.number(f"""select count(*) from sample join thread using (utid) where name = 'dozer'
            and {argument('unfinished')} and callsite_stack(callsite_id) like '%;doze;%'"""), 20)

    def test_attaching_to_a_busy_process(self):
        with subprocess.Popen([*UNPRIVILEGED, "sh", "-c", f"echo; read x; {PROGRAMS}/shares 100; true"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
            shell.stdout.readline()
            with subprocess.Popen([*self.prefix, WEFT, "record", "--sample", "-o", self.trace, "-p", str(shell.pid)],
                                  stderr=subprocess.PIPE, text=True) as weft:
                method = weft.stderr.readline()
                shell.communicate(b"\n")
                weft.communicate()
        if f"profiling with {self.method}" not in method:
            self.skipTest(method)
        self.assertEqual(weft.returncode, 0)
        self.assertGreater(self.total("cpu", "heavy"), 0)

    def test_job_control_still_stops_the_program(self):
        script = "sleep 60 & kill -STOP $!; until grep -q 'State:.[Tt]' /proc/$!/status; do sleep 0.01; done; " \
                 "kill -TERM $!; sleep 0.1; grep -c 'State:.[Tt]' /proc/$!/status; kill -CONT $!; wait $!"
        self.assertEqual(self.record("--", "sh", "-c", script, status=128 + signal.SIGTERM).stdout, "1\n")

    @unittest.skipUnless(UNPRIVILEGED, "needs root, to make a set-user-ID program")
    def test_a_privileged_program_keeps_its_privileges(self):
        program = self.folder / "id"
        shutil.copy(shutil.which("id"), program)
        os.chown(program, 1, 1)
        program.chmod(0o4755)
        self.assertEqual(self.record("--", "sh", "-c", f"{program} -u; true").stdout,
                         run(*self.prefix, program, "-u").stdout)

    @unittest.skipUnless(shutil.which("strace"), "needs strace")
    def test_a_tracer_can_be_profiled(self):
        self.assertIn("exit_group(0)", self.record("--", "strace", "-e", "exit_group", "true").stderr)


class WithPtrace(WithPerf):
    method = "ptrace"


class Others(profiled.Case):
    def test_a_small_ring_keeps_the_newest_samples(self):
        self.record("--ring", "64K", "--sample=10000", "--", PROGRAMS / "dies", "killed", status=128 + signal.SIGKILL)
        self.assertGreater(self.number("select sum(value) from stats where name = 'ring_overwritten_blocks'"), 0)
        if not self.total("cpu", "last_work"):
            self.skip_if_samples_were_lost()
        self.assertGreater(self.total("cpu", "last_work"), 0)
        self.assertLess(self.total("cpu", "early_work"), 400e6)
        self.assertEqual(self.value("select cmdline from process where cmdline is not null"),
                         f"{PROGRAMS}/dies killed")

    def test_the_ring_outlives_a_killed_launcher(self):
        command = [*UNPRIVILEGED, WEFT, "record", "--waits", "--ring", "1M", "-o", self.trace, "--",
                   PROGRAMS / "waits", "crowd", "2"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              env={**os.environ, "WEFT_RING_DIR": str(self.folder)}) as weft:
            weft.stdout.readline()
            await_true(lambda: self.total("wait", "doze") > 0, "the waits to reach the ring")
            weft.kill()
        self.assertEqual(self.number("select count(distinct utid) from sample where "
                                     "callsite_stack(callsite_id) like '%;doze;%'"), 2)

    def test_time_in_the_kernel_is_charged(self):
        result = self.record("--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=40")
        if "kernel included" in result.stderr:
            self.skipTest("the kernel's frames are not refused")
        self.assertGreater(self.total("cpu", "[kernel]"), self.number(f"select sum(weight) from {STACKS}") / 2)

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_root_gets_the_kernels_frames(self):
        self.prefix = []
        result = self.record("--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=40")
        if "kernel included" not in result.stderr:
            self.skipTest("the kernel's frames are refused")
        self.assertGreater(self.number("select sum(self_weight) from function_summary where kind = 'cpu' and "
                                       "mapping_name = '[kernel]'"), self.total("cpu", "read") / 2)
        self.assertGreater(self.total("cpu", "read"), 0)

    def test_without_ptrace_either_it_says_what_to_change(self):
        result = run(*UNPRIVILEGED, WITHOUT_PERF, "--nor-ptrace", WEFT, "record", "--sample", "--waits", "-o",
                     self.trace, "--", "sh", "-c", "sleep 0.5; true")
        self.assertRegex(result.stderr, "lacks stacks on the CPU.*perf_event_paranoid.*(SYS_PTRACE|ptrace_scope)")
        self.assertEqual(self.number("select count(*) from process where cmdline = 'sleep 0.5'"), 1)

    def test_a_profile_of_format_version_2_still_opens(self):
        self.trace = weft_test.SOURCE / "tests/capture/kept/profile-2.weft"
        self.assertEqual(query(self.trace, """select kind, count(*), sum(weight),
            sum(length(callsite_stack(callsite_id))) from sample group by 1 order by 1"""), [
            ["cpu", "69", "73451253", "5825"],
            ["crash", "1", "1", "141"],
            ["wait", "639", "1122766072", "109559"],
        ])
        self.assertEqual(query(self.trace, "select cmdline, exit_status from process where pid > 0 order by 1"), [
            ["head -c 20M /dev/zero", "0"], ["md5sum", "0"],
            ["sh -c sleep 0.1; head -c 20M /dev/zero | md5sum; kill -SEGV $$", "139"], ["sleep 0.1", "0"],
        ])

    @unittest.skipUnless(shutil.which("make"), "needs make")
    def test_a_builds_report_names_its_steps_and_a_pause(self):
        self.write("Makefile", "all: a.o b.o\na.o: ; @sleep 0.5; true -c x.c -o $@\nb.o: ; @true -c x.c -o $@; true\n")
        report = self.record("--", "make", "-j2", command="profile").stdout
        self.assertRegex(report, r"Slowest build steps\n.*\n.* a\.o\n")
        self.assertRegex(report, r"Asleep, .*\n.*\n.* sleep +clock_nanosleep")

    def test_record_suggests_a_profile(self):
        self.assertIn("weft profile -- true", self.weft("record", "--", "true").stderr)

    def test_bad_flags(self):
        for words in (["--sample=0", "true"], ["--sample=fast", "true"], ["--pid", "0"], ["--pid", "1", "true"], []):
            self.assertIn("weft profile --help", self.weft("profile", *words, status=2).stderr)
        self.assertIn("there is no process", self.weft("profile", "--pid", 2**31 - 1, status=1).stderr)
        self.assertIn("cannot run it", self.weft("profile", "--", self.folder / "absent", status=127).stderr)
        self.assertEqual(os.listdir(self.folder), [])


if weft_test.SANITIZED:
    weft_test.skip("a sanitizer gives the profiled programs threads, handlers and a tracer of its own")
weft_test.main()
