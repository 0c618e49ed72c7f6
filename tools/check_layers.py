"""Checks that includes point one way: each folder may include itself and the layers listed for it."""

import functools
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
READING = {
    "base", "wire", "ring", "formats", "symbols", "schema", "store", "model", "import", "export", "analysis",
    "transform", "render", "sql",
}
MAY_INCLUDE: dict[str, set[str]] = {
    "wire": set(),
    "ring": {"wire"},
    "sdk": {"wire", "ring", "formats"},
    "preload": {"wire", "ring", "sdk"},
    "base": set(),
    "formats": {"base"},
    "symbols": {"base", "ring"},
    "capture": {"base", "wire", "ring", "formats", "symbols"},
    "schema": {"base"},
    "store": {"base", "schema"},
    "model": {"base", "symbols", "store"},
    "import": {"base", "wire", "ring", "formats", "symbols", "model"},
    "export": {"analysis", "base", "formats", "store"},
    "analysis": {"base", "store"},
    "transform": {"base", "store", "model", "analysis"},
    "render": {"base", "store", "analysis"},
    "sql": {"base", "formats", "schema", "store", "analysis", "render"},
    "db": READING,
    "server": {"base", "store", "db", "analysis", "render"},
    "cli": READING | {"db", "capture", "server"},
}
# Headers that only the listed layers may see, directly or through another header.
PRIVATE: dict[str, set[str]] = {
    "schema/checked.h": {"schema"},
    "model/state.h": {"model", "transform"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


@functools.cache
def reached(header: str) -> frozenset[str]:
    """`header` and every header under src/ that comes with it."""
    found, waiting = {header}, [header]
    while waiting:
        path = ROOT / "src" / waiting.pop()
        lines = path.read_text(encoding="utf-8").split("\n") if path.is_file() else []
        new = {match[1] for line in lines if (match := INCLUDE.match(line))} - found
        found |= new
        waiting += new
    return frozenset(found)


def problem(layer: str | None, header: str) -> str | None:
    """Why a file of `layer` (None for a public header) may not include `header`."""
    if ".." in header.split("/"):
        return "write includes from src/"
    for private in reached(header) & PRIVATE.keys():
        if layer not in PRIVATE[private]:
            return f"{layer} may not see {private}"
    target = header.split("/")[0]
    if target not in MAY_INCLUDE or target == layer:
        return None
    if layer is None:
        return "a public header cannot include an internal one"
    return None if target in MAY_INCLUDE[layer] else f"{layer} may not include {target}"


def check(path: Path, layer: str | None) -> list[str]:
    name = path.relative_to(ROOT)
    if layer is not None and layer not in MAY_INCLUDE:
        return [f"{name}: {layer} is not a known layer"]
    problems = []
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if (match := INCLUDE.match(line)) and (why := problem(layer, match[1])):
            problems.append(f"{name}:{number}: {match[1]}: {why}")
    return problems


def main() -> int:
    problems = []
    for path in sorted(ROOT.glob("include/**/*.h")):
        problems += check(path, None)
    for path in sorted(ROOT.glob("src/**/*.[ch]")):
        problems += check(path, path.relative_to(ROOT).parts[1])
    for text in problems:
        print(text, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
