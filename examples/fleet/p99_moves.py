"""Finds the slices whose p99 moved between two builds, in a folder of `weft convert --to parquet`.

    python3 p99_moves.py duckdb FOLDER BEFORE AFTER
    spark-submit p99_moves.py spark FOLDER BEFORE AFTER

BEFORE and AFTER are values of the tag `build`. The answer goes to standard output as CSV.
"""

import argparse
import csv
import importlib
import subprocess
import sys
from pathlib import Path

JOB = (Path(__file__).parent / "p99_moves.sql").read_text(encoding="utf-8")
DATASETS = ("slice", "tag")


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def run_on_duckdb(options: argparse.Namespace) -> None:
    script = [
        f"CREATE VIEW {name} AS FROM read_parquet({quote(f'{options.folder}/{name}/*/*.parquet')},"
        " hive_partitioning = true);"
        for name in DATASETS
    ]
    script.append(
        f"CREATE VIEW settings AS SELECT {quote(options.before)} AS before_build, {quote(options.after)} AS"
        f" after_build, {options.min_percent} AS min_percent, {options.min_slices} AS min_slices;"
    )
    result = subprocess.run(["duckdb", "-bail", "-csv"], input="\n".join([*script, JOB]), text=True, check=False)
    sys.exit(result.returncode)


def run_on_spark(options: argparse.Namespace) -> None:
    session = importlib.import_module("pyspark.sql").SparkSession
    with session.builder.appName("p99_moves").getOrCreate() as spark:
        for name in DATASETS:
            spark.read.parquet(f"{options.folder}/{name}").createTempView(name)
        spark.sql(
            "SELECT ? AS before_build, ? AS after_build, ? AS min_percent, ? AS min_slices",
            [options.before, options.after, options.min_percent, options.min_slices],
        ).createTempView("settings")
        answer = spark.sql(JOB)
        csv.writer(sys.stdout, lineterminator="\n").writerows([answer.columns, *answer.collect()])


def main() -> None:
    engines = {"duckdb": run_on_duckdb, "spark": run_on_spark}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engine", choices=engines)
    parser.add_argument("folder")
    parser.add_argument("before")
    parser.add_argument("after")
    parser.add_argument("--min-percent", type=int, default=10, help="the smallest move to show (default: 10)")
    parser.add_argument("--min-slices", type=int, default=100, help="the fewest slices a side (default: 100)")
    options = parser.parse_args()
    engines[options.engine](options)


if __name__ == "__main__":
    main()
