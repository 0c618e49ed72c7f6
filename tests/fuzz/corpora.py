"""The fuzzers, and the seeds that the project makes for them: its samples and its tests' inputs.

A fuzzer is a target and a kind of seed. What one found, once mended, is kept in findings/FUZZER/.
"""

import os
import shutil
import sys
from pathlib import Path

import samples
from weft_test import BUILD, SOURCE, run, weft

FINDINGS = SOURCE / "tests/fuzz/findings"
# Larger inputs slow a fuzzer down more than they teach it. No ring is that small, and no store.
MAX_SEED_BYTES = 32 << 10

# The fuzzers of the target `trace`, each with the endings of its seeds.
TRACE_ENDINGS = {
    "json": [".json"],
    "protobuf": [".pftrace"],
    "fxt": [".fxt"],
    "ftrace": [".txt", ".html"],
    "tracedat": [".dat"],
    "perf": [".perf", ".perf-pipe"],
    "perf-script": [".perf-script"],
    "spans": [".otlp-json", ".otlp", ".jaeger"],
    "profiles": [".pprof", ".cpuprofile", ".speedscope", ".folded"],
    "ninja": [".ninja"],
    "archive": [".zip", ".tar"],
    "recording": [".weft", ".stream"],
    "ring": [".ring"],
    "store": [".weftdb"],
    "compressed": [".gz", ".zst"],
}
# Tests that build inputs which Weft's own writers never make, and the fuzzer that starts from those.
SEEDING_TESTS = {
    "tests/formats/perfetto_test.py": "protobuf",
    "tests/formats/fxt_test.py": "fxt",
    "tests/formats/perfetto_kernel_test.py": "protobuf",
    "tests/formats/perfetto_android_test.py": "protobuf",
    "tests/formats/ftrace_text_test.py": "ftrace",
    "tests/formats/tracedat_test.py": "tracedat",
    "tests/formats/perfetto_samples_test.py": "protobuf",
    "tests/formats/perf_data_test.py": "perf",
    "tests/formats/perf_script_test.py": "perf-script",
    "tests/formats/spans_test.py": "spans",
    "tests/formats/profiles_test.py": "profiles",
    "tests/formats/ninja_test.py": "ninja",
    "tests/formats/containers_test.py": "archive",
    "tests/kernel/wrappers_test.py": "compressed",
}
# The fuzzer `elf` starts from a small program, built in each of these ways.
ELF_FLAGS = [["-g"], ["-gdwarf-4", "-fno-asynchronous-unwind-tables"], ["-g", "-gz"], ["-s"]]
# Every other target is one fuzzer, and has its seeds in targets/NAME.seeds, one a line.
TEXT_SEEDS = {path.stem: path for path in sorted(SOURCE.glob("tests/fuzz/targets/*.seeds"))}
FUZZERS = [*TRACE_ENDINGS, *TEXT_SEEDS, "elf"]


def target_of(fuzzer: str) -> str:
    return "trace" if fuzzer in TRACE_ENDINGS else fuzzer


def gather_traces(folder: Path) -> None:
    samples.write_samples(folder)
    for path in sorted(SOURCE.glob("tests/golden/*/*")):
        name = f"{path.parent.name}-{path.name}"
        if path.suffix == ".py" and len(path.suffixes) > 1:  # A script that prints a trace.
            with (folder / name.removesuffix(".py")).open("wb") as output:
                run(sys.executable, "-B", path.name, cwd=path.parent, stdout=output)
        elif path.is_file():
            shutil.copy(path, folder / name)


def drop_large_seeds(folder: Path) -> None:
    for seed in folder.glob("*/*"):
        is_large = seed.stat().st_size > MAX_SEED_BYTES and seed.parent.name not in ("ring", "store")
        if is_large or "limit_on_expansion" in seed.name:  # Those unpack to a gigabyte.
            seed.unlink()


def write_seeds(folder: Path) -> None:
    """Fills folder/FUZZER for each fuzzer, its findings included."""
    traces = folder / "traces"
    gather_traces(traces)
    for fuzzer in FUZZERS:
        seeds = folder / fuzzer
        seeds.mkdir(exist_ok=True)
        made = [path for path in traces.iterdir() if path.suffix in TRACE_ENDINGS.get(fuzzer, [])]
        for path in [*made, *FINDINGS.glob(f"{fuzzer}/*")]:
            shutil.copy(path, seeds)
        if fuzzer in TEXT_SEEDS:
            for number, line in enumerate(TEXT_SEEDS[fuzzer].read_bytes().splitlines()):
                (seeds / f"line-{number}").write_bytes(line)
    for number, flags in enumerate(ELF_FLAGS):
        run("cc", "-O2", *flags, SOURCE / "tests/symbols/subjects/shapes.c", "-o", folder / f"elf/program-{number}")
    shutil.rmtree(traces)
    drop_large_seeds(folder)


def add_rare_seeds(folder: Path) -> None:
    """Adds to those of write_seeds the inputs of the importers' tests, and recordings with every feature."""
    for test, fuzzer in SEEDING_TESTS.items():
        run(sys.executable, "-B", SOURCE / test, BUILD, env={**os.environ, "WEFT_KEEP_INPUTS": str(folder / fuzzer)})
    features = BUILD / "tests/sdk/features"
    outputs: dict[str, dict[str, str]] = {"recording": {}, "ring": {"WEFT_RING": "64K"}}
    for fuzzer, settings in outputs.items():
        path = folder / fuzzer / "features"
        path.unlink(missing_ok=True)
        run(features, env={**os.environ, "WEFT_OUTPUT": str(path), **settings})
    # Not every machine lets a user record the scheduler.
    weft("record", "--sample", "--waits", "-o", folder / "recording/profile", "--", "sh", "-c", "sleep 0.1; kill $$",
         status=None)
    weft("record", "--sched", "-o", folder / "recording/sched", "--", BUILD / "tests/kernel/rally", 3, status=None)
    drop_large_seeds(folder)
