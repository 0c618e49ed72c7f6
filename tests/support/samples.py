"""One small trace in every format that Weft reads, each made by the build under test.

usage: samples.py BUILD_FOLDER FOLDER
"""

import os
import shutil
import sys
from pathlib import Path

import tracedat
from weft_test import BUILD, SOURCE, run, weft


def write_samples(folder: Path) -> None:
    """Writes sample.ENDING for each of the endings below, and .json, .txt, .dat, .weft, .stream and .ring."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("sample.*"):
        stale.unlink()
    events = shutil.copy(SOURCE / "tests/support/samples/events.json", folder / "sample.json")
    kernel = shutil.copy(SOURCE / "tests/support/samples/kernel.txt", folder / "sample.txt")
    (folder / "sample.dat").write_bytes(tracedat.sample().finish())
    for ending in ["json.gz", "json.zst"]:
        weft("convert", events, "-o", folder / f"sample.{ending}")
    for ending in ["pftrace", "fxt", "weftdb"]:
        weft("convert", events, kernel, "-o", folder / f"sample.{ending}")

    # The launcher compresses its chunks, and the library alone does not.
    program = BUILD / "tests/faults/traced"
    weft("record", "-o", folder / "sample.weft", "--", program)
    run(program, env={**os.environ, "WEFT_OUTPUT": str(folder / "sample.stream")})
    run(program, env={**os.environ, "WEFT_OUTPUT": str(folder / "sample.ring"), "WEFT_RING": "64K"})


if __name__ == "__main__":
    write_samples(Path(sys.argv[2]))
