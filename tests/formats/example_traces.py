"""Small traces for the tests of the writers, as JSON events and as ftrace text."""

from typing import Any


def event(phase: str, name: str, ts: float = 0, tid: int = 1, pid: int = 1, **more: Any) -> dict[str, Any]:
    return {"ph": phase, "name": name, "cat": "app", "ts": ts, "pid": pid, "tid": tid, **more}


NESTED_ARGS = {"box": {"sides": [1, {}, [2.5, None]], "on": True}, "text": 'é"\n', "big": 2**64 - 1, "low": -(2**40)}
EVENTS = [
    event("M", "process_name", args={"name": "server"}),
    event("M", "thread_name", args={"name": "main"}),
    event("M", "thread_name", tid=2, args={"name": "worker"}),
    event("M", "process_name", pid=5, args={"name": "client"}),
    event("X", "request", 0, dur=100.001, args=NESTED_ARGS | {f"n{i}": i for i in range(40)}),
    event("X", "same span", 0, dur=100.001, cat="db"),
    event("X", "secret", 10, dur=10),
    event("i", "tick", 50),
    event("X", "overlaps", 90, dur=30),
    event("B", "never ends", 30, tid=2),
    event("X", "job", 60, tid=2, dur=10),
    event("X", "call", 40, pid=5, tid=5, dur=5),
    *(event("s", "hop", 15, id=1), event("f", "hop", 65, tid=2, id=1, bp="e")),
    *(event("s", "hop", 16, id=2), event("f", "hop", 41, pid=5, tid=5, id=2, bp="e")),
    *(event("b", "load", 5, id=9), event("b", "parse", 6, id=9), event("n", "mark", 7, id=9)),
    *(event("e", "parse", 8, id=9), event("e", "load", 9, id=9)),
    *(event("C", "heap", ts, args={"used": value}) for ts, value in ((1, 2**60 + 1), (20, 0.25), (110, 3))),
]
FTRACE = """\
  <idle>-0 [000] d... 1.000010: sched_switch: prev_comm=swapper prev_pid=0 prev_prio=120 prev_state=R ==> \
next_comm=a next_pid=7 next_prio=100
  a-7 [000] d... 1.000020: sched_switch: prev_comm=a prev_pid=7 prev_prio=100 prev_state=D ==> \
next_comm=b next_pid=8 next_prio=120
  b-8 [000] d... 1.000025: cpu_frequency: state=1800 cpu_id=0
  b-8 [000] d... 1.000030: sched_waking: comm=a pid=7 prio=100 target_cpu=000
  b-8 [000] d... 1.000030: sched_switch: prev_comm=b prev_pid=8 prev_prio=120 prev_state=R+ ==> \
next_comm=a next_pid=7 next_prio=100
  a-7 [000] d... 1.000050: sched_switch: prev_comm=a prev_pid=7 prev_prio=100 prev_state=I ==> \
next_comm=b next_pid=8 next_prio=120
"""

# What Perfetto misreads or refuses unless it is written with care.
AWKWARD_EVENTS = [
    event("M", "thread_name", args={"name": ""}),
    *(event("X", "sender", 0, dur=20, args={"none": None, "rows": [[], [], [5]]}), event("X", "before", 2, dur=3)),
    *(event("s", "hop", 10, id=1), event("f", "hop", 31, tid=2, id=1, bp="e")),
    *(event("B", "never ends", 25, tid=2), event("X", "starts with it", 25, tid=2, dur=4, tts=1, tdur=2)),
    event("X", "too short for the clock", 40, dur=0, tts=5, tdur=3),
]
RACING_WAKE_UP = """\
  <idle>-0 [000] d... 1.000010: sched_switch: prev_comm=swapper prev_pid=0 prev_prio=120 prev_state=R ==> \
next_comm=a next_pid=7 next_prio=120
  c-9 [001] d... 1.000010: sched_switch: prev_comm=c prev_pid=9 prev_prio=120 prev_state=R ==> \
next_comm=b next_pid=8 next_prio=120
  b-8 [001] d... 1.000019: sched_waking: comm=a pid=7 prio=120 target_cpu=000
  a-7 [000] d... 1.000020: sched_switch: prev_comm=a prev_pid=7 prev_prio=120 prev_state=S ==> \
next_comm=swapper next_pid=0 next_prio=120
  <idle>-0 [000] d... 1.000030: sched_switch: prev_comm=swapper prev_pid=0 prev_prio=120 prev_state=R ==> \
next_comm=a next_pid=7 next_prio=120
"""
