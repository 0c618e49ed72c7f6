"""What Python tests share. A test is a script whose first argument is the build folder:

    import weft_test

    class Convert(weft_test.Case):
        def test_keeps_slices(self) -> None:
            trace = self.write("in.json", '[{"ph":"X","name":"a","ts":1,"dur":2}]')
            self.assertEqual(weft_test.query(trace, "select name, dur from slice"), [["a", "2000"]])

    weft_test.main()
"""

import csv
import io
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path
from typing import Any, NoReturn

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
WEFT = BUILD / "weft"
SHARED = SOURCE.parent / "shared"  # Other tools' traces, kept beside the checkout; often absent.
SANITIZED = bool(os.environ.get("WEFT_SANITIZE"))
SKIPPED_STATUS = 77


def run(*command: object, status: int | None = 0, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Runs a command and captures its output. It must exit with `status`, unless that is None."""
    words = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("timeout", 300)
    result = subprocess.run(
        words, stderr=subprocess.PIPE, encoding="utf-8", errors="surrogateescape", check=False, **options
    )
    if status is not None and result.returncode != status:
        raise AssertionError(
            f"{' '.join(words)}\nended with status {result.returncode}, not {status}:\n"
            f"{(result.stdout or '')[-2000:]}{result.stderr[-4000:]}"
        )
    return result


def weft(*arguments: object, status: int | None = 0, **options: Any) -> "subprocess.CompletedProcess[str]":
    return run(WEFT, *arguments, status=status, **options)


def query(trace: object, sql: str, *flags: object) -> list[list[str]]:
    """The rows of a query, without the header."""
    return list(csv.reader(io.StringIO(weft("query", trace, sql, "--format", "csv", *flags).stdout)))[1:]


def skip(reason: str) -> NoReturn:
    print(f"skipped: {reason}")
    sys.exit(SKIPPED_STATUS)


class Case(unittest.TestCase):
    """Gives each test an empty folder, `self.folder`."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="weft-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if seeds := os.environ.get("WEFT_KEEP_INPUTS"):  # The fuzzers start from what tests have built.
            shutil.copy(path, Path(seeds) / f"{self.id()}-{zlib.crc32(path.read_bytes()):08x}")
        return path


def main() -> None:
    """Runs the calling script's cases; arguments after the build folder select among them."""
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
