"""Small traces written out by hand, with times in microseconds."""

import json
from typing import Any

Event = dict[str, Any]


def span(name: str, ts: float, dur: float, tid: int = 1, cat: str = "app", pid: int = 1, **args: object) -> Event:
    return {"ph": "X", "name": name, "cat": cat, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args}


def mark(phase: str, ts: float, tid: int = 1, name: str = "job", **fields: object) -> Event:
    return {"ph": phase, "name": name, "cat": "app", "pid": 1, "tid": tid, "ts": ts, "id": 1, "bp": "e", **fields}


def chrome(events: list[Event], *threads: str) -> str:
    """The threads' names are those of the tids from 1."""
    names = [mark("M", 0, tid, "thread_name", args={"name": name}) for tid, name in enumerate(threads, 1)]
    return json.dumps(names + events)


class Kernel:
    """ftrace text. Threads are known by name, and all belong to one process."""

    def __init__(self, *threads: str) -> None:
        self.tids = {"<idle>": 0} | {name: tid for tid, name in enumerate(threads, 100)}
        self.running: dict[int, str] = {}
        self.text = "# tracer: nop\n"

    def event(self, ts: int, cpu: int, body: str, flags: str = ".....") -> None:
        name = self.running.get(cpu, "<idle>")
        self.text += f"{name}-{self.tids[name]} [{cpu:03}] {flags} {1 + ts / 1e6:.6f}: {body}\n"

    def switch(self, ts: int, cpu: int, to: str = "<idle>", state: str = "S") -> None:
        old = self.running.get(cpu, "<idle>")
        self.event(
            ts,
            cpu,
            f"sched_switch: prev_comm={old} prev_pid={self.tids[old]} prev_prio=120 prev_state={state} ==> "
            f"next_comm={to} next_pid={self.tids[to]} next_prio=120",
        )
        self.running[cpu] = to

    def wake(self, ts: int, cpu: int, name: str, interrupt: bool = False) -> None:
        body = f"sched_waking: comm={name} pid={self.tids[name]} prio=120 target_cpu=000"
        self.event(ts, cpu, body, "d.h2." if interrupt else "d..2.")

    def begin(self, ts: int, cpu: int, name: str) -> None:
        self.event(ts, cpu, f"tracing_mark_write: B|100|{name}")

    def end(self, ts: int, cpu: int) -> None:
        self.event(ts, cpu, "tracing_mark_write: E|100")
