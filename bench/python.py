"""The measurements of bench/python.c. Each prints Weft's best wall and CPU time, and then its peer's."""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

weft: Any = importlib.import_module("weft")


def compare(runs: int, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    times: list[list[tuple[float, float]]] = [[], []]
    for _ in range(runs):
        for work, kept in zip((ours, theirs), times):
            wall_s, cpu_s = time.perf_counter(), time.process_time()
            result = work()
            kept.append((time.perf_counter() - wall_s, time.process_time() - cpu_s))
            del result
    print(*(min(column) for kept in times for column in zip(*kept)))


def compare_tables(runs: int, store: str, sql: str, parquet_file: str) -> None:
    parquet = importlib.import_module("pyarrow.parquet")

    def from_store() -> Any:
        with weft.open(store) as trace:
            return trace.query(sql).to_arrow()

    if not from_store().equals(parquet.read_table(parquet_file)):
        sys.exit("the two tables differ")
    compare(runs, from_store, lambda: parquet.read_table(parquet_file))


class Empty:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, value: object, traceback: object) -> None:
        pass


def compare_scopes(runs: int, count: int) -> None:
    """The empty one is made once, which is the hardest case to beat."""
    empty = Empty()

    def scopes() -> None:
        for _ in range(count):
            with weft.scope("bench", "scope"):
                pass

    def empties() -> None:
        for _ in range(count):
            with empty:
                pass

    compare(runs, scopes, empties)


if sys.argv[1] == "tables":
    compare_tables(int(sys.argv[2]), *sys.argv[3:])
else:
    if sys.argv[1] == "asyncio":
        importlib.import_module("asyncio")
    compare_scopes(int(sys.argv[2]), int(sys.argv[3]))
