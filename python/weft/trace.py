"""Opening traces, querying them, and asking the `weft` command about them.

What only reading needs is imported where it is used, to spare a program that only records.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from .errors import Error, SqlError
from .result import Result

Path = str | os.PathLike[str]
Parameter = int | float | str | bytes | None
T = TypeVar("T")


def _call(work: Callable[[], T], interrupt: Callable[[], None] | None) -> T:
    """Python runs signal handlers in the main thread, between its own steps. So that thread waits while another
    does the work. If a handler raises, as Ctrl-C's does, the work is interrupted, or else left behind."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    failures: list[BaseException] = []
    done = threading.Event()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)
        finally:
            done.set()

    threading.Thread(target=run, name="weft", daemon=True).start()
    try:
        while not done.wait(0.1):  # A signal that went to another thread does not end the wait.
            pass
    finally:
        while interrupt and not done.is_set():  # An interrupt between two statements stops neither.
            interrupt()
            done.wait(0.01)
    if failures:
        raise failures.pop()
    return results[0]


def _flags(options: Mapping[str, object]) -> list[str]:
    """`top=5` is --top=5, `fail_above` is --fail-above, and True is a switch."""
    given = {f"--{name.replace('_', '-')}": value for name, value in options.items() if value is not None}
    return [flag if value is True else f"{flag}={value}" for flag, value in given.items() if value is not False]


def _ask(command: str, flags: Iterable[str], operands: Iterable[str]) -> dict[str, Any]:
    """A verdict, such as diff's, comes with a status that is not 0, and is an answer all the same."""
    import json
    import subprocess

    from . import _db

    result = subprocess.run(
        [_db.PROGRAM, command, "--format=json", *flags, "--", *operands], stdin=subprocess.DEVNULL, capture_output=True
    )
    if result.returncode < 0 or not result.stdout:
        lines = result.stderr.decode(errors="replace").splitlines()
        causes = [line.removeprefix("weft: error: ") for line in lines if line.startswith("weft: error: ")]
        raise Error("; ".join(causes or lines) or f"weft {command} ended with status {result.returncode}")
    answer: dict[str, Any] = json.loads(result.stdout)
    return answer


class Trace:
    """One or more traces, merged on one timeline. Threads may share it; their queries take turns."""

    def __init__(
        self,
        paths: Sequence[Path],
        *,
        offsets_ns: Sequence[int] | None = None,
        same_run: bool = False,
        symbols: Path | None = None,
        cache: bool = True,
        memory_bytes: int = 0,
        sql_path: Path | Iterable[Path] = (),
    ) -> None:
        from . import _db

        offsets = list(offsets_ns) if offsets_ns is not None else [0] * len(paths)
        if len(offsets) != len(paths):
            raise ValueError("offsets_ns needs one offset for each path")
        names = [os.fsencode(path) for path in paths]
        folder = None if symbols is None else os.path.abspath(symbols)
        self._lock = threading.Lock()
        self._paths = [os.path.abspath(path) for path in paths]
        self._flags = [f"--offset={path}={ns}ns" for path, ns in zip(self._paths, offsets) if ns] + _flags(
            {"same_run": same_run, "symbols": folder, "no_cache": not cache, "memory": memory_bytes or None}
        )
        options = (os.fsencode(folder) if folder else None, same_run, cache, memory_bytes)
        self._database: _db.Database | None = _call(lambda: _db.Database(names, offsets, *options), None)
        for modules in [sql_path] if isinstance(sql_path, (str, os.PathLike)) else sql_path:
            self._database.add_sql_path(os.fsencode(os.path.abspath(modules)))

    def query(self, sql: str, parameters: Sequence[Parameter] | Mapping[str, Parameter] = ()) -> Result:
        """Runs each statement, and returns the rows of the last that has columns. A sequence fills the parameters
        in their order, and a mapping fills those written :name."""
        from . import _db

        if isinstance(parameters, (str, bytes)):
            raise TypeError("the parameters are a sequence or a mapping, even if there is only one")
        values: dict[str, Parameter] | tuple[Parameter, ...]
        values = dict(parameters) if isinstance(parameters, Mapping) else tuple(parameters)
        with self._lock:
            database = self._database
            if database is None:
                raise Error("the trace is closed")
            try:
                return Result(_call(functools.partial(database.run, sql, values), database.interrupt))
            except _db.BadStatement as failure:
                cause, offset_bytes = failure.args
                offset = len(sql.encode()[:offset_bytes].decode(errors="ignore"))
                raise SqlError(cause, sql, len(sql) - len(sql[offset:].lstrip())) from None

    def report(self, **options: object) -> dict[str, Any]:
        """What `weft report --format json` gives. The options are its flags, as in `report(top=5, thread="io-*")`."""
        return _ask("report", self._flags + _flags(options), self._paths)

    def why(self, slice_id: int | None = None, **options: object) -> dict[str, Any]:
        """What `weft why --format json` gives, for a slice's id or for flags such as `slowest="request"`."""
        subject = [] if slice_id is None else [str(slice_id)]
        return _ask("why", self._flags + _flags(options), self._paths + subject)

    def diff(self, after: "Trace | Path", **options: object) -> dict[str, Any]:
        return diff(self, after, **options)

    def close(self) -> None:
        with self._lock:
            self._database = None

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open(
    *paths: Path | Sequence[Path],
    offsets_ns: Sequence[int] | None = None,
    same_run: bool = False,
    symbols: Path | None = None,
    cache: bool = True,
    memory_bytes: int = 0,
    sql_path: Path | Iterable[Path] = (),
) -> Trace:
    """Reads traces of any format, given one by one or as a list. The options are those of the `weft` command."""
    flat = [path for given in paths for path in ([given] if isinstance(given, (str, os.PathLike)) else given)]
    return Trace(
        flat, offsets_ns=offsets_ns, same_run=same_run, symbols=symbols, cache=cache, memory_bytes=memory_bytes,
        sql_path=sql_path,
    )


def _side(side: Trace | Path) -> str:
    if not isinstance(side, Trace):
        return os.path.abspath(side)
    if len(side._paths) > 1:
        raise ValueError("each side of a diff is one trace, or a folder of repeated runs")
    return side._paths[0]


def diff(before: Trace | Path, after: Trace | Path, **options: object) -> dict[str, Any]:
    """What `weft diff --format json` gives. Each side is a trace, or a folder of repeated runs."""
    return _ask("diff", _flags(options), [_side(before), _side(after)])
