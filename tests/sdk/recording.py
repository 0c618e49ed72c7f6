"""What the tests of the recording side share."""

import os
import subprocess
from pathlib import Path
from typing import Any

import weft_test

PROGRAMS = weft_test.BUILD / "tests" / "sdk"
FEATURES = PROGRAMS / "features"
REAL_LIFE = PROGRAMS / "real_life"
FLIGHT = PROGRAMS / "flight"


def environment(**variables: object) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


class Case(weft_test.Case):
    """Has `self.trace` to record to, and keeps the launcher's rings in `self.rings`."""

    def setUp(self) -> None:
        super().setUp()
        self.trace = self.folder / "trace.weft"
        self.rings = self.folder / "rings"
        self.rings.mkdir()
        os.environ["WEFT_RING_DIR"] = str(self.rings)

    def record(self, *words: object, **options: Any) -> "subprocess.CompletedProcess[str]":
        """`words` are flags, then the command."""
        return weft_test.weft("record", "-o", self.trace, *words, **options)

    def run_alone(
        self, *command: object, status: int = 0, **variables: object
    ) -> "subprocess.CompletedProcess[str]":
        variables.setdefault("WEFT_OUTPUT", self.trace)
        return weft_test.run(*command, status=status, env=environment(**variables))

    def start(self, *command: object, ready: str = "ready", **variables: object) -> "subprocess.Popen[str]":
        """Starts a program that ends with its input, and waits until it says that it is ready."""
        pipe = subprocess.PIPE
        words = [str(word) for word in command]
        process = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=environment(**variables)
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        assert process.stdout
        self.assertIn(ready, process.stdout.readline())
        return process

    def rows(self, sql: str, trace: Path | None = None) -> list[str]:
        return ["|".join(row) for row in weft_test.query(trace or self.trace, sql)]

    def check(self, sql: str, *rows: str) -> None:
        self.assertEqual(self.rows(sql), list(rows))

    def number(self, sql: str) -> int:
        return int(self.rows(sql)[0])

    def stat(self, name: str) -> int:
        return self.number(f"select value from stats where name = '{name}'")

    def check_no_loss(self) -> None:
        self.check("select name, value from stats where value > 0 and severity != 'info'")
