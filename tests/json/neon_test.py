"""The NEON scanner against the portable one: cross-compiled, and run under qemu-user."""

import shutil

import weft_test

COMPILER, EMULATOR = "aarch64-linux-gnu-gcc", "qemu-aarch64"
SOURCES = [
    "tests/json/cross/compare.c",
    *(f"src/import/json/{name}.c" for name in ["parser", "values", "scan"]),
    "src/import/atoms.c",
    *(f"src/base/{name}.c" for name in ["cpu", "decimal", "hash", "mem", "space", "spill", "text", "vec"]),
]


class Neon(weft_test.Case):
    def test_reads_what_portable_code_reads(self) -> None:
        program = self.folder / "compare"
        includes = ["-Isrc", "-Iinclude", "-idirafter", "/usr/include", "-D_GNU_SOURCE", "-DXXH_INLINE_ALL="]
        only_what_is_called = ["-static", "-ffunction-sections", "-Wl,--gc-sections"]
        weft_test.run(COMPILER, "-O1", "-Wall", "-Werror", *includes, *only_what_is_called, *SOURCES, "-o", program)
        self.assertEqual(weft_test.run(EMULATOR, program).stdout, "neon: 100 alike\n")


if weft_test.SANITIZED or not (shutil.which(COMPILER) and shutil.which(EMULATOR)):
    weft_test.skip(f"it runs in a plain build, with {COMPILER} and {EMULATOR}")
weft_test.main()
