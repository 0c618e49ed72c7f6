"""Streaming from real programs: threads, process trees, signals and plug-ins; and the launcher's manners."""

import os
import shutil
import signal
import string

import recording
import weft_test
from recording import FLIGHT, REAL_LIFE

COUNTS = (
    "select name, count(*), max(depth), min(dur) >= 0 from slice where category != 'edges' group by 1 "
    "order by 1"
)


class Streams(recording.Case):
    def test_a_run_far_longer_than_the_buffer_loses_nothing(self) -> None:
        for way in ("launcher", "alone"):
            if way == "launcher":
                self.record("--buffer", "128K", REAL_LIFE, "busy", 100000)
            else:
                self.run_alone(REAL_LIFE, "busy", 100000, WEFT_BUFFER="128K")
            self.check(COUNTS, "all|4|0|1", "scope|400000|1|1")
            self.check_no_loss()
            self.assertLess(self.trace.stat().st_size, 6 * 400000)
        self.assertEqual(list(self.rings.iterdir()), [])

    def test_dropping_counts_every_event_and_keeps_the_nesting(self) -> None:
        for policy in ("drop", "stop"):
            self.record(
                "--buffer", "64K", "--when-full", policy, "--categories", "test", REAL_LIFE, "scopes", 300000
            )
            kept = self.number("select count(*) + sum(dur >= 0) from slice") - self.stat("slice_end_lost")
            self.assertEqual(kept + self.stat("dropped_buffer_full"), 2 * 300001)
            self.check("select distinct name, depth, dur >= 0 from slice order by 1", "all|0|1", "scope|1|1")
        self.assertGreater(self.stat("dropped_buffer_full"), 0)

    def test_times_agree_with_the_monotonic_clock(self) -> None:
        for variables in ({"WEFT_RING": ""}, {"WEFT_RING": "64K"}, {"WEFT_CLOCK": "monotonic"}):
            self.run_alone(REAL_LIFE, "slow", status=0, **variables)
            slack = 50000  # For a virtual machine whose clock is being steered.
            self.check(
                f"select count(*) from slice where ts + {slack} >= extract_arg(arg_set_id, 'before') "
                f"and end_ts + {slack} >= extract_arg(arg_set_id, 'inside') and dur >= 20000000 - {slack} "
                f"and end_ts - {slack} <= (select min(extract_arg(w.arg_set_id, 'after')) "
                "from slice w where w.ts >= slice.end_ts)",
                "4",
            )

    def test_thousands_of_brief_threads(self) -> None:
        self.record("--buffer", "256K", REAL_LIFE, "brief", 2000)
        self.check(COUNTS, "brief|2000|0|1", "thread destructor|2000|0|1")
        self.check("select count(*) from thread where name = 'named late' and end_ts is not null", "2000")
        self.check_no_loss()

    def test_more_threads_at_once_than_blocks_lose_nothing(self) -> None:
        self.record("--buffer", "256K", REAL_LIFE, "crowd", 150)
        self.check(COUNTS, "after|150|1|1", "before|150|1|1", "together|150|0|1")
        self.check_no_loss()

    def test_borrowers_fill_their_blocks(self) -> None:
        self.run_alone(REAL_LIFE, "busy-crowd", 150, WEFT_BUFFER="256K")
        self.check(COUNTS, "step|60000|1|1", "together|150|0|1")
        self.check("select sum(extract_arg(arg_set_id, 'i')) from slice", str(150 * sum(range(400))))
        self.check_no_loss()
        self.assertLess(self.trace.stat().st_size, 30 * 60000)  # A block for each event takes over 200.

    def test_kept_and_overwritten_events_add_up(self) -> None:
        self.record("--ring", "256K", "--categories", "test", REAL_LIFE, "brief", 400)
        self.assertGreater(self.stat("ring_overwritten_events"), 0)
        self.assertEqual(2 * self.number("select count(*) from slice") + self.stat("ring_overwritten_events"), 1600)

    def test_a_thread_that_is_renamed_and_outlives_main(self) -> None:
        self.record(REAL_LIFE, "outlive")
        self.check("select thread_name from thread_slice where name = 'staying'", "parked")

    def test_the_ways_that_add_no_thread(self) -> None:
        if weft_test.run(REAL_LIFE, "alone").stdout != "alone\n":
            self.skipTest("unshare is refused here")
        self.assertEqual(self.run_alone(REAL_LIFE, "alone").stdout, "accompanied\n")
        self.assertEqual(self.record(REAL_LIFE, "alone").stdout, "alone\n")
        self.assertEqual(self.run_alone(REAL_LIFE, "alone", WEFT_RING="1M").stdout, "alone\n")
        result = self.run_alone(REAL_LIFE, "alone", 100000, WEFT_DRAIN_THREAD=0, WEFT_BUFFER="128K")
        self.assertEqual(result.stdout, "alone\n")
        self.check(COUNTS, "all|1|0|1", "scope|100000|1|1")
        self.check_no_loss()

    def test_constructors_and_destructors(self) -> None:
        for program in (REAL_LIFE, recording.PROGRAMS / "real_life_shared"):
            self.run_alone(program, "scopes", 1)
            self.check(
                "select name from slice where dur >= 0 order by ts",
                "constructor",
                "all",
                "scope",
                "destructor",
            )
            self.check_no_loss()

    def test_a_process_tree_is_one_recording(self) -> None:
        for ring in (None, "", "1M"):
            if ring is None:
                self.record(REAL_LIFE, "tree")
            else:
                self.run_alone(REAL_LIFE, "tree", WEFT_RING=ring)
            self.check(
                "select s.name, depth, p.name, p.parent_upid is not null, count(*) "
                "from thread_slice s join process p using (upid) "
                "where category = 'test' and ts >= (select ts from slice where name = 'parent') "
                "and s.end_ts <= (select end_ts from slice where name = 'parent') group by 1 order by 1",
                "all|0|after-exec|1|1",
                "forked|0|after-exec|1|1",
                "forking|1|real_life|0|1",
                "parent|0|real_life|0|1",
                "scope|1|after-exec|1|3",
            )
            self.check_no_loss()

    def test_each_process_can_have_its_own_file(self) -> None:
        self.run_alone(
            REAL_LIFE, "tree", WEFT_OUTPUT=self.folder / "each-%p.weft", TSAN_OPTIONS="die_after_fork=0"
        )
        traces = list(self.folder.glob("each-*.weft"))
        self.assertEqual(len(traces), 2)
        for trace in traces:
            self.assertEqual(
                self.rows("select distinct 'each-' || pid from thread_slice", trace), [trace.stem]
            )
        names = sorted(
            self.rows("select group_concat(distinct name) from slice where category = 'test'", trace)[0]
            for trace in traces
        )
        self.assertEqual(names, ["forked,all,scope", "parent,forking"])

    def test_exec_inside_a_scope(self) -> None:
        self.run_alone(REAL_LIFE, "exec")
        self.check(COUNTS, "all|1|0|1", "before exec|1|0|0", "scope|2|1|1")

    def test_a_daemon_drains_for_itself(self) -> None:
        self.run_alone(REAL_LIFE, "daemon", 100000, WEFT_BUFFER="128K")
        self.check(COUNTS, "all|1|0|1", "leaving|1|0|1", "scope|100000|1|1")
        self.check_no_loss()

    def test_the_drain_does_not_keep_a_process_alive(self) -> None:
        if weft_test.SANITIZED:
            self.skipTest("a sanitizer's own thread would")
        self.run_alone(REAL_LIFE, "leave-main")
        self.check(COUNTS, "leaving|1|0|1")

    def test_signal_handlers_are_recorded_or_counted(self) -> None:
        scopes, handlers = map(int, self.record(REAL_LIFE, "signals", 50).stdout.split())
        self.check(
            "select count(*), max(depth), min(dur) >= 0 from slice where name = 'interrupted'",
            f"{scopes}|0|1",
        )
        recorded = self.number("select count(*) from slice where name = 'handler' and dur >= 0")
        self.assertEqual(recorded + self.stat("dropped_reentered"), handlers)

    def test_plugins(self) -> None:
        for host in ("real_life_shared", "real_life"):  # The second has a copy of libweft of its own.
            self.record(recording.PROGRAMS / host, "plugins", recording.PROGRAMS / "libplugin.so")
            self.check(COUNTS, "load|3|0|1", "run|3|0|1", "unload|3|0|1")
            self.check(
                "select group_concat(extract_arg(arg_set_id, 'round')) from slice where name = 'run'", "0,1,2"
            )

    def test_a_plugin_with_its_own_copy_leaks_no_descriptor(self) -> None:
        command = (REAL_LIFE, "plugins", recording.PROGRAMS / "libplugin_static.so")
        self.record(*command)
        self.check(COUNTS, "load|3|0|1", "run|3|0|1", "unload|3|0|1")
        self.run_alone(*command)
        self.check(COUNTS, "load|3|0|1", "run|3|0|1", "unload|3|0|1")

    def test_a_watchdog_does_not_outlive_a_forked_thread(self) -> None:
        if weft_test.SANITIZED:
            self.skipTest("sanitizers do not follow a fork from a thread")
        self.record("--trigger", "request:1s", "--duration", "60s", REAL_LIFE, "thread-fork")
        self.check("select count(*) from slice where name = 'reaped'", "1")

    def test_stacks_deeper_than_a_block_can_carry(self) -> None:
        self.record("--buffer", "128K", REAL_LIFE, "deep", 3000)
        self.check(
            "select count(*) from slice where depth = extract_arg(arg_set_id, 'depth') and dur > 0", "3000"
        )
        self.check_no_loss()

    def test_more_names_than_the_ring_has_room_for(self) -> None:
        self.record("--buffer", "64K", REAL_LIFE, "names", 2000)
        self.check(
            "select count(*) from slice join args using (arg_set_id) where key = 'args.' || name "
            "and name = 'name ' || int_value",
            "2000",
        )
        self.check("select extract_arg(arg_set_id, 'literal key') from slice where name = 'static'", "1")
        self.assertGreater(self.stat("names_inline"), 0)

    def test_limits_cut_between_characters_and_are_counted(self) -> None:
        self.record(REAL_LIFE, "too-much")
        self.check(
            "select length(extract_arg(arg_set_id, 'text')), extract_arg(arg_set_id, 'after') "
            "from slice where name = 'long'",
            f"{4096 // 3}|1",
        )
        self.check("select count(*) from args where flat_key = 'args.many'", "255")
        self.check("select length(name) from slice where name like '€%'", str(255 // 3))
        self.check("select name, value from stats where value > 0", "events_cut|3")

    def test_strings_of_every_length(self) -> None:
        self.record(REAL_LIFE, "strings")
        self.check(
            "select count(*) from slice where extract_arg(arg_set_id, 'text') = "
            f"substr('{string.ascii_lowercase * 6}', 1, extract_arg(arg_set_id, 'length'))",
            "300",
        )

    def test_a_set_uid_program_ignores_the_environment(self) -> None:
        if os.geteuid() != 0 or weft_test.SANITIZED or os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("needs root, no sanitizer, and a file system that honours set-uid")
        program = shutil.copy(REAL_LIFE, self.folder / "privileged")
        os.chown(program, -1, 65534)
        os.chmod(program, 0o2755)
        self.assertEqual(self.run_alone(program, "scopes", 1).stderr, "")
        self.assertFalse(self.trace.exists())


class Launcher(recording.Case):
    def test_status_and_last_line(self) -> None:
        self.assertIn("sh has no trace points", self.record("sh", "-c", "exit 7", status=7).stderr)
        self.check("select int_value from metadata where name = 'exit_code'", "7")
        self.assertIn(
            "reached no trace points", self.record("--categories", "none", REAL_LIFE, "scopes").stderr
        )
        self.assertRegex(
            self.record(REAL_LIFE, "scopes", 1).stderr, r"saved 8 events \(\d+ B\) in .*next: weft report"
        )

    def test_a_command_that_cannot_run_leaves_the_output_alone(self) -> None:
        for flags in (["--buffer", "1M"], ["--ring", "1M"]):
            self.record(*flags, self.folder / "absent", status=127)
            self.assertFalse(self.trace.exists())
            self.trace.write_text("precious")
            self.record(*flags, self.folder, status=126)
            self.assertEqual(self.trace.read_text(), "precious")
            self.trace.unlink()
        self.assertEqual(list(self.rings.iterdir()), [])

    def test_an_unwritable_output_stops_it_before_the_command(self) -> None:
        self.trace = self.folder / "absent" / "trace.weft"
        for flags in (["--buffer", "1M"], ["--ring", "1M"]):
            result = self.record(*flags, "echo", "ran", status=1)
            self.assertEqual(result.stdout, "")
            self.assertIn("No such file or directory", result.stderr)

    def test_wrong_usage(self) -> None:
        self.record(status=2)
        for flags in (
            ["--ring", "1K"],
            ["--ring", "0"],
            ["--trigger", "slow"],
            ["--ring", "1M", "--buffer", "1M"],
        ):
            self.record(*flags, "true", status=2)

    def test_a_signal_is_passed_on(self) -> None:
        launcher = self.start(weft_test.WEFT, "record", "-o", self.trace, FLIGHT, "until-off")
        launcher.send_signal(signal.SIGTERM)
        self.assertEqual(launcher.wait(), 128 + signal.SIGTERM)
        self.check("select int_value from metadata where name = 'exit_signal'", str(int(signal.SIGTERM)))
        self.check("select count(*) from slice where name = 'first'", "1")

    def test_a_second_recorder_does_not_take_the_file(self) -> None:
        self.start(FLIGHT, "until-off", WEFT_OUTPUT=self.trace)
        self.assertIn("another process is recording", self.record("true", status=1).stderr)
        self.assertIn("belongs to another process", self.run_alone(REAL_LIFE, "scopes", 1).stderr)
        self.assertEqual(len(list(self.folder.glob("trace.weft.*"))), 1)

    def test_rings_and_streams_do_not_take_each_others_file(self) -> None:
        for ring, flags in (("", ["--ring", "64K"]), ("64K", ["--buffer", "64K"]), ("64K", ["--ring", "64K"])):
            self.trace = self.folder / f"{ring}{flags[0]}.weft"
            self.start(FLIGHT, "until-off", WEFT_OUTPUT=self.trace, WEFT_RING=ring)
            self.assertIn("another process is recording", self.record(*flags, "true", status=1).stderr)


weft_test.main()
