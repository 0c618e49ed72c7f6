"""Nothing outlasts what it belongs to: a counter's value its owner, or something unfinished its own file."""

import json

import weft_test
from weft_test import query, weft


def switch(seconds, before, after):
    return (
        f"t{before}-{before} [000] d..3 {seconds:.6f}: sched_switch: prev_comm=t{before} prev_pid={before} "
        f"prev_prio=120 prev_state=S ==> next_comm=t{after} next_pid={after} next_prio=120\n"
    )


def mark(seconds, tid, text):
    return f"t{tid}-{tid} ( {tid}) [000] .... {seconds:.6f}: tracing_mark_write: {text}\n"


def exit_of(seconds, tid):
    return f"t{tid}-{tid} ( {tid}) [000] .... {seconds:.6f}: sched_process_free: comm=t{tid} pid={tid} prio=120\n"


EARLY = switch(1, 1, 2) + mark(1.1, 2, "B|2|open") + mark(1.2, 2, "C|2|level|7") + mark(1.5, 2, "B|2|last")
LATE = switch(3, 3, 4) + mark(4, 4, "B|4|later")
MS = 1000000


class Endings(weft_test.Case):
    def setUp(self):
        super().setUp()
        self.files = [self.write(name, "# tracer: nop\n" + text) for name, text in (("a.txt", EARLY), ("b.txt", LATE))]
        self.merged = self.folder / "merged.weftdb"
        weft("convert", *self.files, "-o", self.merged)

    def test_a_counters_last_value_ends_with_its_process(self):
        text = mark(1, 5, "C|5|level|1") + mark(2, 5, "C|5|level|2") + exit_of(2.5, 5) + mark(9, 6, "C|6|other|3")
        trace = self.write("in.txt", "# tracer: nop\n" + text)
        self.assertEqual(query(trace, f"select dur / {MS} from counter order by ts"), [["1000"], ["500"], ["0"]])
        cut = self.folder / "cut.weftdb"
        weft("convert", trace, "--start", "5s", "-o", cut)
        self.assertEqual(query(cut, "select int_value from counter"), [["3"]])

    def test_in_a_merge_all_ends_with_its_file(self):
        again = self.folder / "again.weftdb"
        weft("convert", self.merged, "--offset", "0.5s", "-o", again)
        for trace in (self.merged, again):
            self.assertEqual(query(trace, f"select dur / {MS} from counter"), [["300"]])
            self.assertEqual(
                query(trace, f"select dur, (end_ts - ts) / {MS}, self_dur / {MS} from slice where name = 'open'"),
                [["-1", "400", "400"]],
            )
            self.assertEqual(query(trace, "select dur from sched order by ts"), [[f"{500 * MS}"], ["-1"]])
            self.assertEqual(
                query(trace, "select tid, dur from thread_state join thread using (utid) order by 1"),
                [["1", f"{500 * MS}"], ["2", f"{500 * MS}"], ["3", "-1"], ["4", "-1"]],
            )
            self.assertEqual(
                query(trace, f"select dur / {MS}, running_dur / {MS} from slice_state where name = 'open'"),
                [["400", "400"]],
            )

    def test_the_report_counts_to_the_files_end(self):
        names = json.loads(weft("report", *self.files, "--format", "json").stdout)["names"]
        self.assertEqual([row["total_dur"] for row in names if row["name"] == "open"], [400 * MS])

    def test_a_format_without_files_gets_the_ends(self):
        for ending in ("json", "pftrace", "fxt"):
            output = self.folder / f"out.{ending}"
            self.assertIn("where their own trace did: 2", weft("convert", self.merged, "-o", output).stderr)
            self.assertEqual(
                query(output, "select name, dur from slice order by ts"),
                [["open", f"{400 * MS}"], ["last", "0"], ["later", "-1"]],
            )
            if ending != "json":
                self.assertEqual(
                    query(output, "select dur from sched join thread using (utid) where tid = 2"), [[f"{500 * MS}"]]
                )


weft_test.main()
