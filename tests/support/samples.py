"""One small trace in every format that Weft reads, each made by the build under test.

usage: samples.py BUILD_FOLDER FOLDER
"""

import io
import json
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import perf_data
import profile_builders
import span_builders
import tracedat
from weft_test import BUILD, SOURCE, run, weft


NINJA_LOG = b"# ninja log v6\n0\t40\t1700000000040000000\ta.o\t1f\n5\t65\t1700000000065000000\tb.o\t2e\n"
PERF_SCRIPT = b"""app 11/12 [001] 5.000100: 250 cycles:
\t401020 work+0x20 (/bin/app)
\t401100 main+0x10 (/bin/app)

app 11/12 [001] 5.000200: 260 cycles:
\t401104 main+0x14 (/bin/app)

"""


def archives_of(content: bytes) -> dict[str, bytes]:
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("log"), content, zipfile.ZIP_DEFLATED)
    with tarfile.open(fileobj=tarred, mode="w") as tar:
        entry = tarfile.TarInfo("log")
        entry.size = len(content)
        tar.addfile(entry, io.BytesIO(content))
    return {"zip": zipped.getvalue(), "tar": tarred.getvalue()[:2048]}


def other_tools_samples() -> dict[str, bytes]:
    """By ending, for the formats that Weft does not write, or writes in one way only."""
    spans = span_builders.CHECKOUT[:1] + span_builders.CHECKOUT[3:5] + span_builders.CHECKOUT[-1:]
    return {
        "dat": tracedat.sample().finish(),
        "perf": perf_data.as_file(perf_data.small_profile()),
        "perf-pipe": perf_data.as_pipe(perf_data.small_profile()),
        "perf-script": PERF_SCRIPT,
        "otlp-json": span_builders.otlp_json(spans),
        "otlp": span_builders.otlp_framed(spans),
        "jaeger": span_builders.jaeger_json(spans),
        "pprof": profile_builders.PPROF,
        "cpuprofile": json.dumps(profile_builders.CPUPROFILE).encode(),
        "speedscope": json.dumps(profile_builders.SPEEDSCOPE).encode(),
        "folded": profile_builders.FOLDED,
        "samples.json": json.dumps(profile_builders.CHROME_SAMPLES).encode(),
        "samples.pftrace": profile_builders.PERFETTO_SAMPLES,
        "ninja": NINJA_LOG,
        **archives_of(NINJA_LOG),
    }


def write_samples(folder: Path) -> None:
    """Writes sample.ENDING for each of the endings in this file, and .json, .txt, .weft, .stream and .ring."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("sample.*"):
        stale.unlink()
    events = shutil.copy(SOURCE / "tests/support/samples/events.json", folder / "sample.json")
    kernel = shutil.copy(SOURCE / "tests/support/samples/kernel.txt", folder / "sample.txt")
    for ending, content in other_tools_samples().items():
        (folder / f"sample.{ending}").write_bytes(content)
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
