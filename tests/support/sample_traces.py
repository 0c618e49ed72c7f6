"""Traces for the tests of stores, and a way to compare all that two of them hold."""

import json
import random
from typing import Any

import weft_test

Event = dict[str, Any]
TABLES = (
    "slice track counter flow process thread sched thread_state ftrace_event task args stats metadata"
    " trace_bounds slice_summary"
).split()


def varied(seed: int = 1, slices: int = 300) -> str:
    """Chrome JSON with nesting, awkward text, every type of argument, counters, flows and a loss."""
    rng = random.Random(seed)
    names = ["read", "", 'a,"b"\n', "žluťoučký 🐎", "x" * (2000 if slices < 1000 else 20)]
    values = [None, True, -(2**63) + 1, 2**63 - 1, 7, 0.0, -1.5, 1e300, "", "text", {"list": [1, "two"]}]
    events: list[Event] = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "app"}},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "worker"}},
        {"ph": "B", "name": "never ends", "pid": 1, "tid": 9, "ts": -5},
        {"ph": "E", "pid": 1, "tid": 8, "ts": 3},
    ]
    for i in range(slices):
        place = {"pid": 1, "tid": 1 + i % 3, "ts": i * 100}
        events.append({"ph": "X", "name": rng.choice(names), "cat": "outer", "dur": rng.randint(60, 90), **place})
        events.append({"ph": "X", "name": "inner", "dur": 5, "args": {"v": rng.choice(values)}, **place})
        events.append({"ph": "C", "name": "level", "args": {"v": rng.choice([0, 2.5, -i])}, **place})
        events.append({"ph": "sf"[i % 2], "bp": "e", "id": i // 2, "name": "hop", "cat": "c", **place})
    return json.dumps(events)


def dump(*traces_and_flags: object, **options: Any) -> str:
    """Every row of every table."""
    sql = "; ".join(f"select * from {table}" for table in TABLES)
    return weft_test.weft("query", *traces_and_flags, sql, "--format", "csv", **options).stdout


def sql_source(dataset: str) -> str:
    """The SQL for a Parquet dataset's rows. `track` has the columns that SQL keeps in a table for each kind."""
    if dataset != "track":
        return dataset
    return """(select t.*, coalesce(tt.utid, tc.utid) as utid, coalesce(pt.upid, pc.upid) as upid, cc.cpu, c.unit
               from track t left join thread_track tt using (id) left join thread_counter_track tc using (id)
               left join process_track pt using (id) left join process_counter_track pc using (id)
               left join cpu_counter_track cc using (id) left join counter_track c using (id) order by t.id)"""
