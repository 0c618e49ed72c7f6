"""Builds the programs in subjects/, and reads what stack_tool prints of them."""

import re
import shutil
import subprocess
from typing import NamedTuple

import weft_test

FOLDER = weft_test.SOURCE / "tests/symbols/subjects"
TOOL = weft_test.BUILD / "tests/symbols/stack_tool"


class Stack(NamedTuple):
    way: str
    end: str
    frames: list

    @property
    def names(self):
        return [frame.split(" at ")[0] for frame in self.frames]

    @property
    def own(self):
        """The names from main on, up to the C library's."""
        names = self.names[self.names.index("main"):] if "main" in self.names else self.names
        return names[:next((i for i, name in enumerate(names) if re.search("raise|gsignal", name)), None)]


class Case(weft_test.Case):
    def build(self, source, *flags, compiler="cc", name="program"):
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        weft_test.run(compiler, FOLDER / source, "-o", self.folder / name, *flags)
        return self.folder / name

    def stacks(self, *arguments, **options):
        result = weft_test.run(TOOL, *arguments, status=None, **options)
        if result.returncode == weft_test.SKIPPED_STATUS:
            self.skipTest("ptrace is refused")
        self.assertEqual(result.returncode, 0, result.stderr)
        stacks = [line.split("\t") for line in result.stdout.splitlines()]
        self.assertTrue(stacks)
        return [Stack(way, end, frames) for way, end, *frames in stacks]

    def assert_stacks(self, stacks, *expected):
        """Each of `expected` is there in both ways, in order, and reaches the root."""
        self.assertEqual([(stack.end, stack.own) for stack in stacks],
                         [("root", names) for names in expected for _ in range(2)])

    def separate_debug_file(self, binary, path, *flags):
        path.parent.mkdir(parents=True, exist_ok=True)
        weft_test.run("objcopy", "--only-keep-debug", *flags, binary, path)
        weft_test.run("strip", binary)


def build_id(binary):
    return re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", binary], text=True))[1]
