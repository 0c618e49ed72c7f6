"""Asks questions of traces that a test has built."""

from pathlib import Path

import weft_test

FAULTS = "select name, value from stats where value and severity != 'info' order by name"


def rows(trace: object, sql: str, *flags: object) -> str:
    """Rows joined by ";", and their cells by ","."""
    return ";".join(",".join(row) for row in weft_test.query(trace, sql, *flags))


class Case(weft_test.Case):
    trace: Path

    def load(self, *parts: bytes, faults: str = "") -> None:
        """Makes the parts the trace that `check` asks, and checks what it counts as damaged or lost."""
        self.trace = self.write("trace", b"".join(parts))
        self.check(FAULTS, faults)

    def check(self, sql: str, expected: str) -> None:
        self.assertEqual(rows(self.trace, sql), expected)
