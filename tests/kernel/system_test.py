"""`weft record --system` and the trace_marker sink, on a real kernel in a guest. One boot serves all cases."""

import tempfile
import unittest
from pathlib import Path

import weft_guest
import weft_test
from weft_test import query

SCRIPT = r"""
T=/sys/kernel/tracing
state() { echo "$(ls $T/instances) $(cat $T/trace_clock $T/tracing_on $T/events/enable)" >$1; }
until_true() { for i in $(seq 600); do eval "$1" && return; sleep 0.1; done; return 1; }
recording() { [ "$(cat $T/instances/weft-*/tracing_on 2>/dev/null)" = 1 ]; }
state before.state
nproc >cpus.txt

weft record --system -o command.weft -- sh -c "contend 4; echo 'C|1|level|7' >$T/trace_marker; exit 3"
echo $? >command.status
state command.state

weft record --system --duration 200ms -o duration.weft
state duration.state

weft record --system --ring 128K -o ring.weft -- rally 1500
state ring.state

weft record --system -o loss.weft -- sh -c "kill -STOP \$PPID
    echo 8 >$T/instances/weft-\$PPID/buffer_size_kb; rally 400; kill -CONT \$PPID" 2>loss.errors

weft record --system -o missing.weft -- /no/such/program
state missing.state

for signal in TERM KILL; do
    weft record --system --duration 100s -o $signal.weft &
    until_true recording
    kill -$signal $!
    wait $!
    [ $signal = TERM ] || until_true '[ -z "$(ls $T/instances)" ]'
    state $signal.state
done

again='echo 499 >/proc/sys/kernel/ns_last_pid'
weft record --sched -o reuse.weft -- sh -c "$again; rally 1; $again; contend 1; $again; contend 2; true"

su nobody -c "weft record --system -o /tmp/user.weft -- touch ran" 2>user.errors
echo $? >user.status
echo 3 >/proc/sys/kernel/perf_event_paranoid
su nobody -c "weft record --sched -o paranoid.weft -- contend 1" 2>paranoid.errors
su nobody -c "weft record --sample=100 --waits -o stock.weft -- contend 4" 2>stock.errors
echo 2 >/proc/sys/kernel/perf_event_paranoid
su nobody -c "ulimit -l 0; weft record --sched -o user.weft -- contend 1"

sh -c 'while :; do :; done' &
bystander=$!
echo $bystander >bystander.pid
weft record --system --sample=100 --waits -o machine.weft -- sleep 1
kill $bystander
wait $bystander

printf '#!/bin/sh\nsleep 0.3; wc -c >>/results/cores.txt\n' >/tmp/take_core
chmod +x /tmp/take_core
echo '|/tmp/take_core' >/proc/sys/kernel/core_pattern
echo 1 >/proc/sys/kernel/core_pipe_limit
dies fault heap
weft record --sample=200 --waits -o core.weft -- dies fault heap
without_perf /bin/weft record --sample=200 --waits -o core.weft -- dies fault heap
echo core >/proc/sys/kernel/core_pattern

contend 2 sink
mkdir $T/instances/weft-99999
cat $T/trace >sink.txt
weft record --system -o busy.weft -- contend 1 sink
state busy.state
cat $T/trace >sink-again.txt
"""
PROBLEMS = "select name from stats where value > 0 and severity != 'info'"


def all_cpus() -> list[list[str]]:
    return [[str(cpu)] for cpu in range(int((RESULTS / "cpus.txt").read_text()))]


class System(unittest.TestCase):
    def test_leaves_the_machine_as_it_was(self) -> None:
        for name in ("command", "duration", "ring", "missing", "TERM", "KILL", "busy"):
            self.assertEqual((RESULTS / f"{name}.state").read_text(), (RESULTS / "before.state").read_text(), name)

    def test_records_a_command(self) -> None:
        trace = RESULTS / "command.weft"
        self.assertEqual((RESULTS / "command.status").read_text(), "3\n")
        self.assertEqual(query(trace, PROBLEMS), [])
        self.assertEqual(query(trace, "select distinct cpu from sched where utid = 0 order by 1"), all_cpus())
        workers = """select t.name, p.name, q.name, min(priority) from sched join thread t using (utid)
            join process p using (upid) join process q on q.upid = p.parent_upid
            where t.name glob 'worker-*' group by utid order by 1"""
        self.assertEqual(query(trace, workers), [[f"worker-{i}", "contend", "sh", "120"] for i in range(3)])
        self.assertEqual(query(trace, "select count(*), sum(unknown_dur) from slice_state"), [["61", "0"]])
        self.assertEqual(query(trace, "select pid from process where name is null"), [["0"]])

    def test_shares_the_clock_of_trace_points(self) -> None:
        off_cpu = """select count(*) from thread_slice s where not exists (select 1 from sched r where r.utid = s.utid
            and r.ts - 2000 <= s.ts and (r.dur = -1 or s.ts <= r.ts + r.dur + 2000))"""
        self.assertEqual(query(RESULTS / "command.weft", off_cpu), [["0"]])

    def test_tells_a_lock_from_a_timer(self) -> None:
        wakers = """select distinct s.name, iif(irq_context, 'interrupt', substr(w.name, 1, 6)) from thread_slice s
            join thread_state r on r.utid = s.utid and r.ts between s.ts and s.end_ts
            join thread w on w.utid = waker_utid where s.name in ('nap', 'take_lock') order by 1"""
        self.assertEqual(query(RESULTS / "command.weft", wakers), [["nap", "interrupt"], ["take_lock", "worker"]])

    def test_records_markers_and_counters(self) -> None:
        trace = RESULTS / "command.weft"
        level = """select p.name, value from counter join process_counter_track t on t.id = track_id
            join process p using (upid) where t.name = 'level' and pid = 1"""
        self.assertEqual([row[1] for row in query(trace, level)], ["7.0"])
        self.assertEqual(query(trace, "select cpu from cpu_counter_track where name = 'cpuidle' order by 1"), all_cpus())
        self.assertIn(["mem.rss"], query(trace, "select name from process_counter_track"))

    def test_records_without_a_command(self) -> None:
        length = "select end_ts - start_ts >= 190e6, (select count(*) > 0 from sched) from trace_bounds"
        self.assertEqual(query(RESULTS / "duration.weft", length), [["1", "1"]])
        self.assertEqual(query(RESULTS / "TERM.weft", PROBLEMS), [])

    def test_a_wrapped_ring_still_has_names(self) -> None:
        stints = """select count(*) between 100 and 2999, count(distinct upid) from sched join thread t using (utid)
            where t.name = 'rally'"""
        self.assertEqual(query(RESULTS / "ring.weft", stints), [["1", "2"]])

    def test_a_reused_tid_keeps_its_slices_and_its_stints_together(self) -> None:
        lives = """select t.name, count(slice_id), total(unknown_dur), (select count(*) > 0 from sched where utid = t.utid)
            from thread t left join slice_state using (utid) where tid = 501 group by utid order by start_ts"""
        self.assertEqual(
            query(RESULTS / "reuse.weft", lives),
            [["rally", "0", "0.0", "1"], ["worker-0", "5", "0.0", "1"], ["worker-0", "10", "0.0", "1"]],
        )

    def test_counts_what_the_kernel_lost(self) -> None:
        self.assertIn("the kernel lost", (RESULTS / "loss.errors").read_text())
        self.assertIn(["kernel_events_lost"], query(RESULTS / "loss.weft", PROBLEMS))

    def test_needs_root(self) -> None:
        self.assertIn("needs root", (RESULTS / "user.errors").read_text())
        self.assertEqual((RESULTS / "user.status").read_text(), "1\n")
        self.assertFalse((RESULTS / "ran").exists())

    def test_sched_needs_no_root(self) -> None:
        self.assertEqual(query(RESULTS / "user.weft", "select count(distinct utid) from sched"), [["4"]])
        self.assertIn("sysctl kernel.perf_event_paranoid=2", (RESULTS / "paranoid.errors").read_text())
        self.assertEqual(query(RESULTS / "paranoid.weft", "select count(*) from slice"), [["16"]])

    def test_samples_the_whole_machine(self) -> None:
        trace, bystander = RESULTS / "machine.weft", (RESULTS / "bystander.pid").read_text()
        self.assertEqual(query(trace, f"""select count(*) > 10 from sample join thread using (utid)
            where kind = 'cpu' and tid = {bystander} and callsite_stack(callsite_id) like '%busybox+%'"""), [["1"]])
        self.assertTrue(query(trace, "select 1 from function_summary where mapping_name = '[kernel]'"))
        self.assertEqual(query(trace, """select name, extract_arg(arg_set_id, 'syscall') from sample
            join thread using (utid) where kind = 'wait' and weight > 9e8"""), [["sleep", "clock_nanosleep"]])

    def test_profiles_where_perf_events_are_refused(self) -> None:
        self.assertRegex((RESULTS / "stock.errors").read_text(), "with ptrace.*perf_event_paranoid is 3")
        self.assertTrue(query(RESULTS / "stock.weft", """select 1 from sample where kind = 'cpu'
            and callsite_stack(callsite_id) like '_start;%'"""))

    def test_a_piped_core_is_whole(self) -> None:
        alone, *profiled = map(int, (RESULTS / "cores.txt").read_text().split())
        self.assertGreater(alone, 8 << 20)
        self.assertEqual(len(profiled), 2)
        for size in profiled:  # The stack may have a page or two more.
            self.assertAlmostEqual(size, alone, delta=16 << 10)

    def test_shares_a_top_level_buffer_that_is_in_use(self) -> None:
        naps = "select count(*), min(dur) > 1.9e6 from thread_slice where name = 'nap' and category is null"
        self.assertEqual(query(RESULTS / "busy.weft", naps), [["6", "1"]])
        self.assertEqual(query(RESULTS / "sink-again.txt", naps), [["18", "1"]])

    def test_the_sink_writes_markers(self) -> None:
        # The instant is a begin and an end, which a busy guest may write far apart.
        slices = "select name, count(*), count(distinct tid), min(dur) > iif(name = 'start', -1, 1e6) from thread_slice"
        slices += " where name != 'take_lock' group by 1 order by 1"
        self.assertEqual(
            query(RESULTS / "sink.txt", slices),
            [["nap", "12", "3", "1"], ["spin", "12", "3", "1"], ["start", "1", "1", "1"]],
        )
        others = """select name from slice where track_id in (select id from process_track)
            union all select name || value from counter join process_counter_track t on t.id = track_id"""
        self.assertEqual(query(RESULTS / "sink.txt", others), [["setup"], ["rounds2.0"]])


with tempfile.TemporaryDirectory(prefix="weft-test-") as scratch:
    PROGRAMS = [weft_test.BUILD / "tests/kernel" / name for name in ("contend", "rally", "without_perf")]
    PROGRAMS.append(weft_test.BUILD / "tests/capture/dies")
    RESULTS = weft_guest.run(SCRIPT, PROGRAMS, Path(scratch))
    weft_test.main()
