"""The shared libraries keep the ABI that abi/ records: programs built against it must go on working.

New symbols pass. After any other change that is meant, record it: abi_test.py BUILD_FOLDER --update
"""

import platform
import re
import shutil
import sys
import tempfile
from pathlib import Path

import weft_test
from weft_test import BUILD, SOURCE, run

LIBRARIES = ["libweft", "libweft-db"]
RECORDS = SOURCE / "tests/package/abi"
PUBLIC_TYPES = ["--headers-dir", "include/weft", "--drop-private-types"]
PORTABLE = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed", "--type-id-style", "hash"]


def describe(library: str) -> str:
    command = ["abidw", "--exported-interfaces-only", *PUBLIC_TYPES, *PORTABLE, "--short-locs"]
    return run(*command, BUILD / f"{library}.so", cwd=SOURCE).stdout


def constants() -> list[str]:
    """Each "NAME VALUE" that programs compile in. Most travel in plain integers, where abidw cannot see them."""
    headers = sorted(SOURCE.glob("include/weft/*.h"))
    text = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in headers), flags=re.DOTALL)
    enumerations = "".join(re.findall(r"\benum\b[^{;]*\{(.*?)\}", text, re.DOTALL))
    names = {*re.findall(r"WEFT_\w+", enumerations), *re.findall(r"#define (WEFT_\w+) +(?:\d|\(\(uint)", text)}
    lines = [f'printf("{name} %lld\\n", (long long){name});' for name in sorted(names - {"WEFT_INLINE_ARGS_"})]
    program = "#include <stdio.h>\n#include <weft/db.h>\n#include <weft/trace.h>\nint main(void) {%s}" % "".join(lines)
    with tempfile.TemporaryDirectory(prefix="weft-test-") as folder:
        printer = Path(folder, "constants")
        run("cc", "-Iinclude", "-xc", "-", "-xnone", BUILD / "libweft.a", "-o", printer, input=program, cwd=SOURCE)
        return run(printer).stdout.splitlines()


class Abi(weft_test.Case):
    def compare(self, before: str, after: str, status: int | None) -> int:
        files = [self.write("before.abi", before), self.write("after.abi", after)]
        return run("abidiff", "--no-added-syms", *files, status=status).returncode

    def test_nothing_was_removed_or_changed(self) -> None:
        for library in LIBRARIES:
            with self.subTest(library=library):
                self.compare((RECORDS / f"{library}.abi").read_text(), describe(library), status=0)

    def test_constants_keep_their_values(self) -> None:
        recorded = set((RECORDS / "constants.txt").read_text().splitlines())
        self.assertEqual(recorded - set(constants()), set())

    def test_a_changed_layout_would_be_noticed(self) -> None:
        recorded = (RECORDS / "libweft-db.abi").read_text()
        moved = recorded.replace("layout-offset-in-bits='128'", "layout-offset-in-bits='160'")
        self.assertNotEqual(self.compare(recorded, moved, status=None), 0)


if not shutil.which("abidw") or platform.machine() != "x86_64" or weft_test.SANITIZED:
    weft_test.skip("needs abigail-tools and a plain x86-64 build")
if "--update" in sys.argv:
    for name in LIBRARIES:
        (RECORDS / f"{name}.abi").write_text(describe(name))
    (RECORDS / "constants.txt").write_text("\n".join(constants()) + "\n")
else:
    weft_test.main()
