"""--same-run: equal pids and tids of several files are one process and one thread."""

import json

import weft_test
from weft_test import query, weft

US = 1000


def line(us, text, tid=0):
    return f"t-{tid} ( {tid or '-------'}) [000] d..3 {1 + us / 1e6:.6f}: {text}\n"


def switch(us, before, after, state="R"):
    return line(
        us,
        f"sched_switch: prev_comm=t{before} prev_pid={before} prev_prio=120 prev_state={state} "
        f"==> next_comm=t{after} next_pid={after} next_prio=120",
        before,
    )


# Thread 7 runs, waits 60 us for the CPU, and runs again.
SCHEDULER = switch(0, 0, 7) + switch(20, 7, 8) + switch(80, 8, 7) + switch(120, 7, 0, "S")
STATES = "select running_dur, runnable_dur, unknown_dur from slice_state"


class SameRun(weft_test.Case):
    def text(self, name, lines):
        return self.write(name, "# tracer: nop\n" + lines)

    def own(self, name="own.json", pid=7, tid=7, us=10):
        events = [{"ph": "X", "name": "work", "pid": pid, "tid": tid, "ts": 1000000 + us, "dur": 100}]
        return self.write(name, json.dumps(events))

    def joined(self, *traces):
        weft("convert", "--same-run", *traces, "-o", self.folder / "joined.weftdb")
        return self.folder / "joined.weftdb"

    def test_slices_get_their_threads_states_in_either_order(self):
        traces = [self.own(), self.text("sched.txt", SCHEDULER)]
        for order in (traces, traces[::-1]):
            joined, cut = self.joined(*order), self.folder / "cut.weftdb"
            weft("convert", joined, "--thread", "7", "--offset", "1s", "-o", cut)
            for trace in (joined, cut):
                self.assertEqual(query(trace, STATES), [[f"{40 * US}", f"{60 * US}", "0"]])
                sql = "select name, file_id, upid not null from thread where tid = 7"
                self.assertEqual(query(trace, sql), [["t7", str(order.index(traces[1])), "1"]])

    def test_without_the_flag_they_stay_apart_and_it_is_suggested(self):
        scheduler = self.text("sched.txt", SCHEDULER)
        result = weft("query", self.own(), scheduler, STATES, "--format", "csv")
        self.assertEqual(result.stdout.split()[1], f"0,0,{100 * US}")
        self.assertIn("thread 7 is in two traces", result.stderr)
        for traces in (
            (self.own("later.json", us=5000), scheduler),
            (self.own("other.json", pid=9, tid=9), scheduler),
            (self.own(), self.own("copy.json")),
            (self.joined(self.own(), scheduler),),
        ):
            self.assertNotIn("--same-run", weft("query", *traces, "select 1").stderr)

    def test_a_thread_of_another_process_is_no_twin(self):
        joined = self.joined(self.own(), self.own("b.json", pid=6), self.own("c.json", us=500))
        sql = "select pid, count(*), count(distinct utid) from thread_slice group by upid"
        self.assertEqual(query(joined, sql), [["7", "2", "1"], ["6", "1", "1"]])

    def test_a_thread_without_a_process(self):
        scheduler = self.text("sched.txt", SCHEDULER.replace("( 7) ", "").replace("( 8) ", ""))
        sql = STATES + " join thread using (utid) join process using (upid) where pid = 5"
        self.assertEqual(query(self.joined(scheduler, self.own(pid=5)), sql), [[f"{40 * US}", f"{60 * US}", "0"]])

    def test_a_pid_that_is_used_twice(self):
        def life(us):
            return (
                line(us, "task_newtask: pid=7 comm=t7 clone_flags=0 oom_score_adj=0", 1)
                + switch(us + 1, 1, 7)
                + switch(us + 200, 7, 1, "X")
                + line(us + 201, "sched_process_free: comm=t7 pid=7 prio=120", 1)
            )

        scheduler = self.text("sched.txt", life(0) + life(1000))
        for us in (10, 1010):
            for traces in ((self.own(us=us), scheduler), (scheduler, self.own(us=us))):
                joined = self.joined(*traces)
                self.assertEqual(query(joined, STATES), [[f"{100 * US}", "0", "0"]])
                self.assertEqual(query(joined, "select count(*) from process where pid = 7"), [["2"]])

    def test_states_from_two_files(self):
        lines = SCHEDULER.splitlines(keepends=True)
        joined = self.joined(self.text("late.txt", "".join(lines[1:])), self.text("early.txt", "".join(lines[:3])))
        sql = f"select state, dur / {US} from thread_state join thread using (utid) where tid = 7 and dur > 0"
        self.assertEqual(query(joined, sql + " order by ts"), [["Running", "20"], ["R", "60"], ["Running", "40"]])
        self.assertEqual(query(joined, "select value > 0 from stats where name = 'states_told_twice'"), [["1"]])


weft_test.main()
