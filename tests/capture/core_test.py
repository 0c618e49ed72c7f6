"""A profiled program's core dump is the one that it would have left alone. This needs a core_pattern that names a
file in the working folder; kernel/system_test.py tries one that pipes the core to a program."""

import re
import struct
from pathlib import Path

import profiled
import weft_test
from profiled import PROGRAMS
from weft_test import run

PT_LOAD, PT_NOTE = 1, 4
NT_PRSTATUS, NT_SIGINFO = 1, 0x53494749


def notes_in(data):
    at = 0
    while at < len(data):
        name_bytes, size, kind = struct.unpack_from("III", data, at)
        at += 12 + (name_bytes + 3) // 4 * 4
        yield kind, data[at:at + size]
        at += (size + 3) // 4 * 4


def describe(core):
    """What a debugger would tell, but for what differs from run to run."""
    (table,), (count,) = struct.unpack_from("Q", core, 32), struct.unpack_from("H", core, 56)
    segments = [struct.unpack_from("IIQQQQQ", core, table + 56 * i) for i in range(count)]
    notes = [note for kind, _, at, _, _, size, _ in segments if kind == PT_NOTE
             for note in notes_in(core[at:at + size])]
    signal, _, code, address = next(struct.unpack_from("iii4xQ", data) for kind, data in notes if kind == NT_SIGINFO)
    # Of each thread, the one that died first: its signal, its pending and blocked ones, and its id.
    threads = [struct.unpack_from("12xh2xQQi", data) for kind, data in notes if kind == NT_PRSTATUS]
    return {"signal": (signal, code, address if code > 0 else address & 0xffffffff == threads[0][3]),
            "threads": len(threads),
            "dying thread": threads[0][:3],
            "notes": sorted({kind for kind, _ in notes}),
            "segments": sum(kind == PT_LOAD for kind, *_ in segments),
            "is whole": len(core) >= max(at + size for _, _, at, _, _, size, _ in segments),
            "has the heap": b"w" * (8 << 20) in core}


class WithPerf(profiled.Case):
    def dump(self, start, way):
        """The shell is the program's parent, and says what it learns from wait(2)."""
        result = start("/bin/sh", "-c", f'ulimit -c "$(ulimit -Hc)"; {PROGRAMS}/dies {way} heap; echo $?')
        cores = [path for path in self.folder.iterdir() if path != self.trace]
        if not cores:
            return None
        found = {"output": result.stdout, "is told": "core dumped" in result.stderr, **describe(cores[0].read_bytes())}
        cores[0].unlink()
        return found

    def test_the_core_is_the_same(self):
        for way in ("fault", "thread", "handler", "abort"):
            alone = self.dump(lambda *words: run(*self.prefix, *words, cwd=self.folder), way)
            if not alone:
                self.skipTest("this machine writes no cores")
            self.assertTrue(alone["is whole"] and alone["has the heap"] and alone["is told"])
            self.assertEqual(self.dump(lambda *words: self.record("--", *words), way), alone, way)
            self.assertEqual(self.number("select count(*) from sample where kind = 'crash'"), 1)


class WithPtrace(WithPerf):
    method = "ptrace"


if weft_test.SANITIZED:
    weft_test.skip("a sanitizer handles faults itself")
if re.search("^[|@]|/", Path("/proc/sys/kernel/core_pattern").read_text()):
    weft_test.skip("this machine's cores go elsewhere")
weft_test.main()
