"""Runs golden tests: a trace, a query and the CSV that it must give.

usage: run.py BUILD_FOLDER (FOLDER | FILE.test)...

docs/internals/contributing.md describes the .test files.
"""

import difflib
import shlex
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import weft_test  # noqa: E402


@dataclass
class Query:
    line: int
    arguments: list[str]
    sql: str
    rows: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def parse(path: Path) -> list[Query]:
    queries: list[Query] = []
    arguments: list[str] = []
    current: Query | None = None
    in_sql = False
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        keyword, _, rest = line.partition(" ")
        if keyword == "#":
            continue
        if keyword == "trace:":
            arguments, current = shlex.split(rest), None
        elif keyword == ">" and current and in_sql:
            current.sql += "\n" + rest
        elif keyword == ">" and arguments:
            current = Query(number, arguments, rest)
            queries.append(current)
        elif current and keyword in ("warns:", "fails:"):
            (current.warnings if keyword == "warns:" else current.errors).append(rest)
        elif current:
            current.rows.append(line)
        elif line:
            sys.exit(f"{path}:{number}: expected 'trace: FILE', then '> SQL'")
        in_sql = keyword == ">"
    if not queries:
        sys.exit(f"{path}: no queries")
    return queries


def resolve(argument: str, folder: Path, scratch: Path) -> str:
    """A trace that is a Python script stands for what the script writes to its standard output."""
    if not argument.endswith(".py"):
        return argument
    trace = scratch / Path(argument).stem
    if not trace.exists():
        with trace.open("wb") as output:
            weft_test.run(sys.executable, "-B", argument, cwd=folder, stdout=output)
    return str(trace)


def check(query: Query, folder: Path, scratch: Path) -> list[str]:
    """Returns what is wrong, line by line."""
    arguments = [resolve(argument, folder, scratch) for argument in query.arguments]
    result = weft_test.weft("query", *arguments, query.sql, "--format", "csv", status=None, cwd=folder)
    expected = "\n".join(query.rows).rstrip("\n").split("\n")
    actual = result.stdout.rstrip("\n").split("\n")
    problems = list(difflib.unified_diff(expected, actual, "expected", "actual", lineterm=""))
    problems += [f"stderr lacks: {text}" for text in query.warnings + query.errors if text not in result.stderr]
    if result.returncode != (1 if query.errors else 0):
        problems.append(f"exit status {result.returncode}")
    return problems + [result.stderr] if problems else []


def main() -> int:
    places = [Path(argument) for argument in sys.argv[2:]]
    files = [file for place in places for file in (sorted(place.glob("*.test")) if place.is_dir() else [place])]
    passed = failed = 0
    for file in files:
        with tempfile.TemporaryDirectory(prefix="weft-golden-") as scratch:
            for query in parse(file):
                problems = check(query, file.parent, Path(scratch))
                if problems:
                    print(f"{file}:{query.line}: {query.sql}", *problems, sep="\n")
                failed += bool(problems)
                passed += not problems
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
