"""Makes a fleet of traces from two builds and converts it to Parquet. Then checks, against `weft query`,
what DuckDB and Spark answer to the example job, and every cell that they read of one varied trace.

Run by `./dev fleet`, with the build folder as its argument and both engines in PATH."""

import csv
import importlib
import io
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import sample_traces
import weft_test

JOB = weft_test.SOURCE / "examples/fleet/p99_moves.py"
TRACES_A_BUILD = 100
REQUESTS_A_TRACE = 200
# Typical microseconds in each build, and how many times longer the slowest twentieth takes.
STEPS = {
    "parse": {"100": (40, 2), "101": (40, 2)},
    "lookup": {"100": (200, 2), "101": (200, 5)},  # Only its tail grows.
    "render": {"100": (90, 3), "101": (60, 3)},
    "compress": {"100": (70, 4), "101": (70, 4)},
}
SPARK_SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "4",
    "spark.log.level": "ERROR",
    "spark.hadoop.parquet.page.verify-checksum.enabled": "true",
}
# Filters that a reader answers from the files' statistics and dictionaries.
FILTERS = ["dur > 80000", "name = 'read'", "name > 'y'", "arg_set_id is null", "ts < 0", "ts < -5000"]


def expect(label: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{label} differs from weft query:\n{str(found)[:1000]}\n{str(wanted)[:1000]}")


def host_trace(build: str, rng: random.Random) -> str:
    events, now = [], 0.0
    for _ in range(REQUESTS_A_TRACE):
        for name, builds in STEPS.items():
            typical, tail = builds[build]
            dur = round(typical * rng.uniform(0.5, 1.5) * (tail if rng.random() < 0.05 else 1), 3)
            events.append({"ph": "X", "cat": "web", "name": name, "pid": 1, "tid": 1, "ts": now, "dur": dur})
            now += round(dur) + 10
    return json.dumps(events)


def add_build(folder: Path, build: str) -> dict[str, list[str]]:
    """Adds a build's traces to the fleet, and returns Weft's count and p99 for each name."""
    (folder / build).mkdir()
    rng = random.Random(build)
    traces = [folder / build / f"host-{host}.json" for host in range(TRACES_A_BUILD)]
    for trace in traces:
        trace.write_text(host_trace(build, rng))
    weft_test.weft("convert", *traces, "--to", "parquet", "-o", folder / "fleet", "--tag", f"build={build}")
    summary = weft_test.weft("query", *traces, "select name, count, p99_dur from slice_summary", "--format", "csv")
    return {name: figures for name, *figures in list(csv.reader(io.StringIO(summary.stdout)))[1:]}


def check_job(folder: Path) -> None:
    before, after = add_build(folder, "100"), add_build(folder, "101")
    wanted = [["web", name, before[name][0], after[name][0], before[name][1], after[name][1]] for name in STEPS]
    wanted = [row for row in wanted if abs(int(row[5]) - int(row[4])) * 10 > int(row[4])]
    expect("The planted change", [row[1] for row in wanted], ["lookup", "render"])
    settings = [word for name, value in SPARK_SETTINGS.items() for word in ("--conf", f"{name}={value}")]
    for engine, launcher in (("duckdb", [sys.executable]), ("spark", ["spark-submit", *settings])):
        start = time.monotonic()
        answer = weft_test.run(*launcher, JOB, engine, folder / "fleet", 100, 101, cwd=folder, timeout=900).stdout
        print(f"\n{engine}, {2 * TRACES_A_BUILD} traces, {time.monotonic() - start:.1f} s:\n{answer}", end="")
        expect(f"The answer of {engine}", list(csv.reader(io.StringIO(answer)))[1:], wanted)


def as_set(rows: list[dict[str, Any]]) -> list[str]:
    return sorted(json.dumps(row) for row in rows)


def check_cells(folder: Path) -> None:
    trace, cells = folder / "varied.json", folder / "cells"
    trace.write_text(sample_traces.varied(slices=66000))
    weft_test.weft("convert", trace, "--to", "parquet", "-o", cells)
    builder = importlib.import_module("pyspark.sql").SparkSession.builder
    with builder.config(map=SPARK_SETTINGS).getOrCreate() as spark:
        tables = sorted(path.name for path in cells.iterdir() if path.name != "tag")
        for table, condition in [(table, "true") for table in tables] + [("slice", test) for test in FILTERS]:
            frame = spark.read.parquet(str(cells / table)).drop("trace").where(condition)
            sql = f"select {', '.join(frame.columns)} from {{}} where {condition}"
            weft = weft_test.weft("query", trace, sql.format(sample_traces.sql_source(table)), "--format", "json")
            wanted = as_set(json.loads(weft.stdout))
            expect(f"{table} in Spark", as_set([row.asDict() for row in frame.collect()]), wanted)
            files = f"'{cells}/{table}/*/*.parquet'"
            weft_test.run("duckdb", "-c", f"copy ({sql.format(files)}) to 'rows.json' (array true)")
            expect(f"{table} in DuckDB", as_set(json.loads(Path("rows.json").read_bytes())), wanted)
    print(f"\nBoth engines agree with weft query: on the job, and on every cell of {len(tables)} tables.")


def main() -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["SPARK_SUBMIT_OPTS"] = "-XX:TieredStopAtLevel=1"  # These jobs are too short to repay more.
    with tempfile.TemporaryDirectory(prefix="weft-fleet-") as folder:
        os.chdir(folder)
        check_job(Path(folder))
        check_cells(Path(folder))


main()
