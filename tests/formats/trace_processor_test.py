"""Perfetto loads what Weft writes without a complaint, and finds the same rows in it as Weft does.

It runs where TRACE_PROCESSOR names Perfetto's trace processor.
"""

import json
import os
import re
import unittest
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import weft_test
from example_traces import AWKWARD_EVENTS, EVENTS, FTRACE, RACING_WAKE_UP
from samples import other_tools_samples, write_samples

TRACE_PROCESSOR = os.environ.get("TRACE_PROCESSOR", "")
FORMATS = ("pftrace", "json", "fxt")

OWNERS = """
    left join thread_track tt on tt.id = track_id left join thread t on t.utid = tt.utid
    left join process_track pt on pt.id = track_id left join process p on p.upid = coalesce(t.upid, pt.upid)"""
# For each kind of row: its cells, and where they come from.
ROWS = {
    "complaint": ("name, value", "stats where value != 0 and severity != 'info'"),
    "slice": ("s.ts, dur, depth, category, s.name, pid, tid", f"slice s {OWNERS}"),
    "thread time": ("ts, s.name, thread_ts, ifnull(thread_dur, 0)", "slice s join thread_track t on t.id = track_id where thread_ts not null"),
    "argument": (
        "ts, name, key, int_value, string_value, iif(real_value not null, printf('%.15g', real_value), null)",
        "slice join args using (arg_set_id)",
    ),
    "flow": (
        "a.ts, a.name, b.ts, b.name",
        "flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
    ),
    "counter": (
        "ts, c.name, printf('%.15g', value), pid",
        "counter join counter_track c on c.id = track_id"
        " left join process_counter_track pt on pt.id = track_id left join process using (upid)",
    ),
    "thread": ("t.name, pid, tid", "thread t left join process using (upid) where t.name != 'swapper' and (tid or pid)"),
    "process": (
        "p.name, p.pid, parent.pid",
        "process p left join process parent on parent.upid = p.parent_upid where p.pid != 0",
    ),
    "sched": ("ts, dur, cpu, tid, end_state, priority", "sched join thread using (utid) where tid != 0"),
    "state": (
        "ts, dur, t.tid, state, waker.tid",
        "thread_state s join thread t using (utid) left join thread waker on waker.utid = waker_utid where t.tid != 0",
    ),
}
# Ties Weft's reading of the output to the trace that it came from.
TOTALS = """select count(*), total(dur), total(depth), (select count(*) from counter),
    (select count(*) from slice join args using (arg_set_id)) from slice"""
CALLSITES = """select hex(json_array('site', c.id, parent_id, name)) as line
    from stack_profile_callsite c join stack_profile_frame f on f.id = frame_id union all """
OUR_SAMPLES = CALLSITES + """select hex(json_array('sample', kind, callsite_id, weight)) from sample
    where callsite_id is not null"""
THEIR_SAMPLES = CALLSITES + """select hex(json_array('sample', source, callsite_id, cast(value as int)))
    from stack_sample_counter cross join stack_sample s on s.id = stack_sample_id"""
THEIR_CPU_KINDS = "include perfetto module stacks.cpu_profiling; select distinct source from cpu_profiling_samples"
Rows = Counter[tuple[Any, ...]]
# Where `weft convert` says that Perfetto will read something otherwise, these kinds of row may differ.
EXCUSES = {
    "overlapping slices, which Perfetto": {"complaint", "slice", "flow"},
    "Perfetto will tie": {"flow"},
    "Perfetto will take for another": set(ROWS),
    "Perfetto will drop": set(ROWS),
    "Perfetto will round": set(ROWS),
    "levels that Perfetto shows": set(ROWS),
    "only Weft will read": {"argument"},
    "other tools will read as runnable": {"sched", "state"},
}
MADE_UP_TID = 10**9


def as_one_query() -> str:
    """Perfetto's CSV escapes nothing, so each row travels as JSON in hexadecimal."""
    return "\nunion all ".join(
        f"select hex(json_array('{kind}', {cells})) as line from {source}" for kind, (cells, source) in ROWS.items()
    )


def decode(csv: str) -> Rows:
    return Counter(tuple(json.loads(bytes.fromhex(line.strip('"')).decode(errors="replace"))) for line in csv.split()[1:])


def weft_rows(trace: Path) -> Rows:
    return decode(weft_test.weft("query", trace, as_one_query(), "--format", "csv").stdout)


def perfetto_rows(trace: Path) -> Rows:
    return decode(weft_test.run(TRACE_PROCESSOR, "-Q", as_one_query(), trace).stdout)


def samples_with_stacks(csv: str) -> Rows:
    rows = decode(csv)
    sites = {row[1]: row[2:] for row in rows if row[0] == "site"}

    def stack(site: int | None) -> Iterator[str]:
        while site is not None:
            site, name = sites[site]
            yield name

    return Counter((kind, weight, *stack(site)) for tag, kind, site, weight in rows.elements() if tag == "sample")


def as_read_from_either(kind: str, cells: list[Any]) -> list[Any] | None:
    """Evens out what the two programs make differently of any format. None leaves the row out."""
    if kind == "argument" and cells[2].startswith(("source.", "source_location_iid", "legacy_event.")):
        return None  # Weft has these in the slice.
    if kind == "counter" and cells[1] == "thread_time":
        return None  # Perfetto also shows the counter that carries the slices' thread times.
    if kind in ("thread", "process") and not cells[0]:
        return None  # They differ in which events imply a nameless one.
    if kind == "process" and cells[0].startswith("kworker/"):
        cells[0] = cells[0].split("-")[0]
    if kind == "flow":  # Perfetto points every flow to the slice that began later.
        cells = [cell for end in sorted([cells[:2], cells[2:]], key=str) for cell in end]
    if kind == "sched":
        cells[5] = cells[5] or 0
    real = {"argument": 5, "counter": 2}.get(kind)
    if real and cells[real]:  # Versions of SQLite differ in the last digit.
        cells[real] = f"{float(cells[real]):.12g}"
    return [cell.split("\0")[0] or None if isinstance(cell, str) else cell for cell in cells]


def as_read_from_json(kind: str, cells: list[Any]) -> list[Any] | None:
    cells = [None if cell == "[No name]" else cell for cell in cells]
    if kind == "argument" and cells[3:] == [None, None, None]:
        return None  # Perfetto drops nulls.
    if kind == "argument" and isinstance(cells[3], int) and cells[3] < 0 or kind == "argument" and cells[5]:
        cells[3:] = [f"{float(cells[5] or cells[3]):.12g}"]  # It has no unsigned integers.
    if kind == "counter":  # It puts a space between the name and the series, even an empty one.
        cells[1] = cells[1] and cells[1].rstrip()
    if kind in ("slice", "thread") and cells[-1] is not None and not 0 < cells[-1] < 2**32:
        cells[-1] = cells[-2]
    return None if kind == "thread" and not cells[-1] else cells


def as_read_from_fxt(kind: str, cells: list[Any]) -> list[Any] | None:
    """Weft's conventions for counters, states and overlapping slices mean nothing to Perfetto."""
    if kind == "argument" and cells[4] == "null":
        cells[4] = None
    if kind == "counter":
        cells[1:] = re.sub(r":value:\d+$", "", cells[1] or ""), cells[2]
    if kind == "slice":  # Perfetto gives async slices no process.
        cells[-2:] = [] if cells[-1] is None else [cells[-2] % 2**32]
    if kind == "thread":
        return None if MADE_UP_TID <= cells[2] < 2 * MADE_UP_TID else [cells[0], (cells[1] or 0) % 2**32, cells[2] % 2**32]
    if kind == "sched":
        cells[4] = cells[4] and {"R": "R", "T": "T", "Z": "Z", "X": "X"}.get(cells[4][0].upper(), "S")
    return cells[:3] if kind == "state" else cells


def comparable(rows: Rows, ending: str) -> Rows:
    by_format = {"json": as_read_from_json, "fxt": as_read_from_fxt}.get(ending, lambda _, cells: cells)
    result: Rows = Counter()
    for (kind, *cells), count in rows.items():
        common = as_read_from_either(kind, cells)
        evened = common and by_format(kind, common)
        if evened:
            result[(kind, *evened)] += count
    return result


def kinds_excused_by(notes: str) -> set[str]:
    return {kind for phrase, kinds in EXCUSES.items() if phrase in notes for kind in kinds}


class Agreement(weft_test.Case):
    def check(self, *arguments: object, strict: bool = False) -> None:
        """With `strict`, no note excuses a difference."""
        source = self.folder / "source.weftdb"
        weft_test.weft("convert", *arguments, "-o", source)
        for ending in FORMATS:
            with self.subTest(ending=ending, arguments=arguments):
                output = self.folder / f"out.{ending}"
                notes = weft_test.weft("convert", *arguments, "-o", output).stderr
                excused = set() if strict else kinds_excused_by(notes)
                ours, theirs = comparable(weft_rows(output), ending), comparable(perfetto_rows(output), ending)
                only_ours = [row for row in ours - theirs if row[0] not in excused]
                only_theirs = [row for row in theirs - ours if row[0] not in excused]
                self.assertEqual((only_ours[:5], only_theirs[:5]), ([], []))
                self.assertEqual([row for row in ours if row[0] == "complaint"], [])
                self.assertEqual(weft_test.query(output, TOTALS), weft_test.query(source, TOTALS))

    def check_each_readable(self, traces: Iterable[Path]) -> None:
        readable = [trace for trace in sorted(traces) if weft_test.weft("query", trace, "select 1", status=None).returncode == 0]
        self.assertTrue(readable)
        for trace in readable:
            self.check(trace)

    def test_what_perfetto_is_strict_about(self) -> None:
        self.check(self.write("in.json", json.dumps(AWKWARD_EVENTS)), strict=True)
        self.check(self.write("in.txt", RACING_WAKE_UP), strict=True)

    def test_golden_traces(self) -> None:
        traces = (path for path in weft_test.SOURCE.glob("tests/golden/*/*") if path.suffix in (".json", ".txt", ".html"))
        self.check_each_readable(trace for trace in traces if trace.name != "races.txt")  # One thread runs on two CPUs.

    def test_samples(self) -> None:
        write_samples(self.folder / "samples")
        others = {f"sample.{ending}" for ending in other_tools_samples()}
        self.check_each_readable(path for path in (self.folder / "samples").iterdir() if path.name not in others)

    def test_recordings(self) -> None:
        trace = self.folder / "in.weft"
        for example in ("demo", "extra_call", "held_lock", "slow_child", "slow_stage"):
            for flags in ((), ("--sched",)):
                weft_test.weft("record", *flags, "-o", trace, "--", weft_test.BUILD / "examples" / example)
                self.check(trace)

    def test_profiles(self) -> None:
        """Each kind of sample is a profiler of its own there, and only that of the CPU counts as its profile."""
        recording, output = self.folder / "in.weft", self.folder / "out.pftrace"
        weft_test.weft("profile", "-o", recording, "--", "sh", "-c", "sleep 0.1; head -c 50M /dev/zero | sha1sum")
        others = [each for kind in ("perf", "pprof", "profile") for each in weft_test.SHARED.glob(f"corpus/{kind}/*")]
        for trace in recording, *others:
            with self.subTest(trace=trace.name):
                weft_test.weft("convert", trace, "-o", output)
                ours = samples_with_stacks(weft_test.weft("query", trace, OUR_SAMPLES, "--format", "csv").stdout)
                theirs = samples_with_stacks(weft_test.run(TRACE_PROCESSOR, "-Q", THEIR_SAMPLES, output).stdout)
                self.assertEqual((list(ours - theirs)[:2], list(theirs - ours)[:2]), ([], []))
                self.assertEqual([row for row in perfetto_rows(output) if row[0] == "complaint"], [])
                [_, *kinds] = weft_test.run(TRACE_PROCESSOR, "-Q", THEIR_CPU_KINDS, output).stdout.split()
                self.assertEqual(len(kinds), "heap" not in trace.name)

    def test_merges_and_cuts(self) -> None:
        events, kernel = self.write("in.json", json.dumps(EVENTS)), self.write("in.txt", FTRACE)
        self.check(events, kernel, "--offset", "7us", events, "--offset", "3us", kernel)
        self.check(events, "--start", "15us", "--end", "66us")
        self.check(events, "--start", "15us", "--end", "66us", "--clip")
        self.check(events, "--thread", "worker")
        self.check(kernel, "--start", "15us", "--end", "25us", "--clip")

    @unittest.skipUnless(weft_test.SHARED.is_dir(), "no traces of other tools lie beside the checkout")
    def test_other_tools_traces(self) -> None:
        patterns = ("cases/*.json", "cases/*.txt", *(f"corpus/{kind}/*" for kind in ("json", "proto", "fxt", "ftrace")))
        self.check_each_readable(trace for pattern in patterns for trace in weft_test.SHARED.glob(pattern))


if not TRACE_PROCESSOR:
    weft_test.skip("TRACE_PROCESSOR is not set")
weft_test.main()
