"""Seeded random event trees: Weft's tables against a plain reference model, in every format.

WEFT_TEST_SEEDS sets how many traces each test tries.
"""

import json
import os
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import weft_test

SEEDS = range(int(os.environ.get("WEFT_TEST_SEEDS", "3")))
NAMES = ["load", "parse", "a,b", 'say "hi"', "naïve ☃", "back\\slash", "x" * 300]
SLICES = """
    select s.tid, s.ts, s.dur, s.end_ts, s.self_dur, s.depth, s.category, s.name,
           extract_arg(s.arg_set_id, 'serial'), extract_arg(s.arg_set_id, 'text'),
           extract_arg(p.arg_set_id, 'serial')
    from thread_slice s left join slice p on p.id = s.parent_id order by 9"""
TRACE_END_NS = 10_000_000

Event = dict[str, Any]


@dataclass
class Slice:
    tid: int
    ts: int
    end: int | None  # None if it never ends.
    category: str
    name: str
    serial: int
    text: str
    children: list["Slice"] = field(default_factory=list)
    parent: "Slice | None" = None

    @property
    def end_ts(self) -> int:
        return TRACE_END_NS if self.end is None else self.end

    @property
    def path(self) -> tuple[tuple[str, str], ...]:
        return (*(self.parent.path if self.parent else ()), (self.category, self.name))

    def row(self) -> list[str]:
        dur = -1 if self.end is None else self.end - self.ts
        self_dur = self.end_ts - self.ts - sum(child.end_ts - child.ts for child in self.children)
        cells = [self.tid, self.ts, dur, self.end_ts, self_dur, len(self.path) - 1, self.category, self.name]
        return [str(cell) for cell in [*cells, self.serial, self.text, self.parent.serial if self.parent else ""]]


def reference(events: list[Event]) -> list[Slice]:
    """The manual's rules, as directly as they can be written."""
    slices: list[tuple[int, Slice]] = []
    open_slices: dict[int, list[Slice]] = {}
    for position, event in sorted(enumerate(events), key=lambda pair: int(pair[1]["ts"])):
        stack = open_slices.setdefault(event["tid"], [])
        if event["ph"] == "E":
            stack.pop().end = event["ts"]
            continue
        end = event["ts"] + event["dur"] if event["ph"] == "X" else None
        made = Slice(event["tid"], event["ts"], end, event["cat"], event["name"], **event["args"])
        slices.append((position, made))
        if event["ph"] == "B":
            stack.append(made)

    slices.sort(key=lambda pair: (pair[1].ts, pair[1].end is not None, -pair[1].end_ts, pair[0]))
    earlier: dict[int, list[Slice]] = {}
    for _, current in slices:
        candidates = earlier.setdefault(current.tid, [])
        current.parent = next((other for other in reversed(candidates) if other.end_ts >= current.end_ts), None)
        if current.parent:
            current.parent.children.append(current)
        candidates.append(current)
    return sorted((made for _, made in slices), key=lambda made: made.serial)


class Forest:
    """Random trees as events in program order. Times are few, so that many begins and ends coincide."""

    def __init__(self, seed: int, phases: str) -> None:
        self.random = random.Random(seed)
        self.phases = phases
        self.serial = 0
        threads = [self.thread(tid) for tid in range(1, 41)]
        turns = [thread for thread in threads for _ in thread]
        self.random.shuffle(turns)
        self.events = [thread.pop(0) for thread in turns]
        self.events.append(self.event("X", 99, TRACE_END_NS - 1, dur=1))

    def event(self, phase: str, tid: int, ts: int, **more: int) -> Event:
        self.serial += 1
        arguments = {"serial": self.serial, "text": self.random.choice(NAMES)}
        label = {"cat": self.random.choice(["io", "cpu"]), "name": self.random.choice(NAMES)}
        return {"ph": phase, "tid": tid, "ts": ts, **label, **more, "args": arguments}

    def thread(self, tid: int) -> list[Event]:
        start = self.random.randrange(1, 5000)
        events = self.fill(tid, start, start + self.random.choice([3, 30, 3000]), 0)
        for step in range(self.random.randrange(3) if "B" in self.phases else 0):
            begin = 10_000 * (step + 1)
            events += [self.event("B", tid, begin), *self.fill(tid, begin, begin + 50, 3)]
        return events

    def fill(self, tid: int, start: int, end: int, depth: int) -> list[Event]:
        """Slices that lie side by side within [start, end], each with its own subtree."""
        cuts = sorted({start, end, *(self.random.randint(start, end) for _ in range(self.random.randrange(4)))})
        events: list[Event] = []
        for begin, finish in zip(cuts, cuts[1:]):
            if self.random.random() < 0.15 * depth:
                continue
            inside = self.fill(tid, begin, finish, depth + 1)
            if self.random.choice(self.phases) == "B":
                events += [self.event("B", tid, begin), *inside, {"ph": "E", "tid": tid, "ts": finish}]
            else:
                events += [*inside, self.event("X", tid, begin, dur=finish - begin)]
        return events


class Model(weft_test.Case):
    maxDiff = 2000

    def write_json(self, events: list[Event]) -> Path:
        times = ("ts", "dur")
        scaled = [{key: value / 1000 if key in times else value for key, value in each.items()} for each in events]
        return self.write("trace.json", json.dumps([{"pid": 1, **event} for event in scaled], ensure_ascii=False))

    def check_slices(self, trace: Path, slices: list[Slice]) -> None:
        rows = weft_test.query(trace, SLICES, "--strict")
        for actual, expected in zip(rows, slices):
            self.assertEqual(actual, expected.row())
        self.assertEqual(len(rows), len(slices))

    def check_forests(self, phases: str, shuffled: bool = False) -> None:
        for seed in SEEDS:
            with self.subTest(seed=seed):
                forest = Forest(seed, phases)
                if shuffled:
                    forest.random.shuffle(forest.events)
                self.check_slices(self.write_json(forest.events), reference(forest.events))

    def test_begins_and_ends(self) -> None:
        self.check_forests("B")

    def test_complete_events(self) -> None:
        self.check_forests("X")

    def test_both_kinds_on_one_thread(self) -> None:
        self.check_forests("BX")

    def test_shuffled(self) -> None:
        self.check_forests("X", shuffled=True)

    def test_round_trips(self) -> None:
        for seed in SEEDS:
            events = Forest(seed, "BX").events
            source, slices = self.write_json(events), reference(events)
            for ending in ["json", "json.gz", "pftrace", "fxt", "weftdb"]:
                with self.subTest(seed=seed, format=ending):
                    copy = self.folder / f"copy.{ending}"
                    weft_test.weft("convert", source, "-o", copy)
                    self.check_slices(copy, slices)

    def test_stack_ids_stand_for_paths_across_traces(self) -> None:
        ids: dict[tuple[tuple[str, str], ...], str] = {(): "0"}
        for seed in SEEDS:
            events = Forest(seed, "BX").events
            sql = "select stack_id, parent_stack_id from slice order by extract_arg(arg_set_id, 'serial')"
            rows = weft_test.query(self.write_json(events), sql)
            for (stack_id, parent_stack_id), expected in zip(rows, reference(events), strict=True):
                self.assertEqual(ids.setdefault(expected.path, stack_id), stack_id)
                self.assertEqual(ids.setdefault(expected.path[:-1], parent_stack_id), parent_stack_id)
        self.assertEqual(len(set(ids.values())), len(ids))

    def test_overlapping_slices_are_all_kept_and_nest_on_each_track(self) -> None:
        crossing = """select count(*) from slice a join slice b on a.track_id = b.track_id
                      where a.ts < b.ts and b.ts < a.end_ts and a.end_ts < b.end_ts"""
        for seed in SEEDS:
            choose = random.Random(seed).randrange
            spans = [(choose(1, 4), choose(200), choose(1, 60)) for _ in range(300)]
            trace = self.write_json([{"ph": "X", "name": "a", "tid": t, "ts": ts, "dur": d} for t, ts, d in spans])
            rows = weft_test.query(trace, "select tid, ts, dur from thread_slice order by 1, 2, 3")
            self.assertEqual([tuple(map(int, row)) for row in rows], sorted(spans))
            self.assertEqual(weft_test.query(trace, crossing), [["0"]])

    def test_counter_durations_and_deltas(self) -> None:
        for seed in SEEDS:
            generator = random.Random(seed)
            samples = [(ts, generator.randrange(-(10**9), 10**9)) for ts in generator.sample(range(10**6), 500)]
            trace = self.write_json([{"ph": "C", "name": "n", "ts": ts, "args": {"v": v}} for ts, v in samples])
            samples.sort()
            ends = [ts for ts, _ in samples[1:] + samples[-1:]]
            deltas = ["", *(after[1] - before[1] for before, after in zip(samples, samples[1:]))]
            expected = [f"{ts},{value},{end - ts},{delta}" for (ts, value), end, delta in zip(samples, ends, deltas)]
            sql = "select ts, cast(value as int), dur, cast(delta as int) from counter order by ts"
            self.assertEqual([",".join(row) for row in weft_test.query(trace, sql)], expected)


weft_test.main()
