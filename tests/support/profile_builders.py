"""One small profile in each format."""

from builders import message, packed, packet

PPROF = message(
    f1=[message(f1=1, f2=2), message(f1=3, f2=4)],
    f2=[
        message(f1=packed(2, 1), f2=packed(3, 30), f3=message(f1=11, f2=12)),
        message(f1=[3, 1], f2=[0, 5]),
    ],
    f3=message(f1=1, f2=0x400000, f3=0x500000, f4=0x1000, f5=5, f6=6),
    f4=[
        message(f1=1, f2=1, f3=0x400010, f4=message(f1=1, f2=3)),
        message(f1=2, f2=1, f3=0x400020, f4=[message(f1=3, f2=7), message(f1=2, f2=5)]),
        message(f1=3, f2=1, f3=0x400030),
    ],
    f5=[message(f1=1, f2=7, f4=10), message(f1=2, f2=8, f4=10), message(f1=3, f2=9, f4=10)],
    f6=[
        "",
        "samples",
        "count",
        "cpu",
        "nanoseconds",
        "/bin/app",
        "ab12",
        "main",
        "ns::outer()",
        "inner",
        "a.c",
        "route",
        "/a",
    ],
)


def v8_node(identity, name, url="", line=-1, children=()):
    return {
        "id": identity,
        "callFrame": {"functionName": name, "url": url, "lineNumber": line},
        "children": list(children),
    }


# One delta is below zero, as they sometimes are.
CPUPROFILE = {
    "nodes": [
        v8_node(1, "(root)", children=[2, 4]),
        v8_node(2, "main", "a.js", 0, [3]),
        v8_node(3, "", "a.js", 4),
        v8_node(4, "(program)"),
    ],
    "startTime": 100,
    "endTime": 200,
    "samples": [3, 2, 4],
    "timeDeltas": [10, 20, -5],
}

SPEEDSCOPE = {
    "$schema": "https://www.speedscope.app/file-format-schema.json",
    "profiles": [
        {
            "type": "sampled",
            "name": 'Process 10 Thread 12 "MainThread"',
            "samples": [[0, 1], [0]],
            "weights": [0.02, 0.01],
            "unit": "seconds",
        },
        {
            "type": "evented",
            "name": "events",
            "unit": "milliseconds",
            "events": [
                {"type": kind, "at": at, "frame": frame}
                for kind, at, frame in [("O", 0, 0), ("O", 1.5, 1), ("C", 2, 1), ("C", 9, 0)]
            ],
        },
    ],
    "shared": {"frames": [{"name": "main", "file": "a.py", "line": 1}, {"name": "work", "file": "a.py", "line": 8}]},
}

CHROME_SAMPLES = {
    "samples": [{"tid": 2, "ts": 5, "sf": 7, "weight": 4}],
    "traceEvents": [
        {"ph": "X", "name": "slice", "pid": 1, "tid": 2, "ts": 1, "dur": 9, "sf": 7},
        {"ph": "P", "name": "tick", "pid": 1, "tid": 3, "ts": 6, "stack": ["0x1"]},
        {"ph": "P", "name": "ProfileChunk", "id": 1, "ts": 300, "args": {"data": {"cpuProfile": CPUPROFILE}}},
    ],
    "stackFrames": {"7": {"name": "work", "parent": "1"}, "1": {"name": "main"}},
}

FOLDED = b"main;parse 3\nmain;parse;read 12\nmain 1\n"

# Perfetto's stacks 1 (main) and 2 (main, and an address without a name), interned after what refers to them.
STACK_TABLES = {
    "f7": [message(f1=1, f2=1), message(f1=2, f2=[1, 2])],
    "f6": [message(f1=1, f2=1, f3=1, f4=0x10), message(f1=2, f3=1, f4=0x20)],
    "f19": message(f1=1, f2=1, f7=[2, 3]),
    "f5": message(f1=1, f2="main"),
    "f16": message(f1=1, f2=b"\xab\x12"),
    "f17": [message(f1=2, f2="bin"), message(f1=3, f2="app")],
}


def stacks_packet(**fields):
    return packet(f13=1, f12=message(**STACK_TABLES), **fields)


def perf_sample(ts, stack, **fields):
    return packet(f8=ts, f66=message(f1=3, f2=10, f3=11, f4=stack, **fields))


def heap_dump(ts, *samples, **fields):
    return packet(f8=ts, f37=message(f5=message(f1=10, f2=list(samples)), **fields))


SYMBOLS = packet(
    f61=message(
        f1="/bin/app",
        f2=b"\xab\x12",
        f3=message(f1=0x20, f2=[message(f1="inner", f2="a.c", f3=7), message(f1="_ZN2ns5outerEv")]),
    )
)

PERFETTO_SAMPLES = b"".join(
    [
        stacks_packet(f59=message(f12=message(f1=message(f2=100)))),
        perf_sample(1000, 2),
        packet(f8=2000, f135=message(f1=message(f2=10, f3=11), f6=1, f9=message(f2="wall", f3=1), f11=7)),
        heap_dump(3000, message(f1=2, f2=64, f3=16)),
        SYMBOLS,
    ]
)
