"""Writes libweft as two files, weft.c and weft.h, to drop into any build.

usage: amalgamate.py FOLDER
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
NOTICE = """\
/* Weft's recording library, generated from its sources by tools/amalgamate.py: make changes there.
 * Compile weft.c as C11, include weft.h from C or C++, and link with -pthread.
 * SPDX-License-Identifier: Apache-2.0 */
"""
SOURCE_PREAMBLE = """\
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define WEFT_ONE_UNIT
#include "weft.h"
"""


def locate(header: str, beside: Path) -> Path | None:
    """The file of Weft's that an include names, if any."""
    candidates = [ROOT / "include" / header, ROOT / "src" / header, beside.parent / header]
    return next((path for path in candidates if path.is_file() and path != beside), None)


def expand(path: Path, seen: set[Path]) -> str:
    """The file's text with Weft's own includes in place, each the first time only."""
    if path in seen:
        return ""
    seen.add(path)
    parts = [f"\n/* ==== {path.relative_to(ROOT)} ==== */\n"]
    for line in path.read_text(encoding="utf-8").splitlines(keepends=True):
        match = INCLUDE.match(line)
        own = locate(match[1], path) if match else None
        parts.append(expand(own, seen) if own else line)
    return "".join(parts)


def main(folder: Path) -> None:
    headers = [path for path in sorted(ROOT.glob("include/weft/*.h"), reverse=True) if path.name != "db.h"]
    sources = sorted(ROOT.glob("src/ring/**/*.c")) + sorted(ROOT.glob("src/sdk/**/*.c"))
    seen: set[Path] = set()
    folder.mkdir(parents=True, exist_ok=True)
    for name, preamble, files in [("weft.h", "", headers), ("weft.c", SOURCE_PREAMBLE, sources)]:
        text = NOTICE + preamble + "".join(expand(path, seen) for path in files)
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
