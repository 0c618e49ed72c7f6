"""The classes of Perfetto's Python package that load a trace and query it, so that its scripts need only another
import line: `from weft.trace_processor import TraceProcessor`."""

import functools
import importlib
import os
import types
from collections.abc import Iterable
from typing import Any, BinaryIO

from .errors import Error
from .result import Result
from .trace import Path, Trace

TraceProcessorException = Error


class TraceProcessorConfig:
    """Its other options are about Perfetto's server process, which Weft does not have. They are kept and not used."""

    def __init__(
        self, bin_path: str | None = None, *, add_sql_packages: Iterable[Path] | None = None, **options: object
    ) -> None:
        self.add_sql_packages = add_sql_packages
        self.bin_path = bin_path
        vars(self).update(options)


class QueryResultIterator:
    """Its rows have an attribute for each column."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._rest = result._tuples()
        self.column_names = result.columns

    def __len__(self) -> int:
        return len(self._result)

    def __iter__(self) -> "QueryResultIterator":
        return self

    def __next__(self) -> Any:
        return types.SimpleNamespace(**dict(zip(self.column_names, next(self._rest))))

    def as_pandas_dataframe(self) -> Any:
        """As in Perfetto, each cell is an object and NULL is None. Result.to_pandas is far faster."""
        pandas = importlib.import_module("pandas")
        return pandas.DataFrame(list(self._result._tuples()), columns=self.column_names, dtype=object)

    def as_polars_dataframe(self) -> Any:
        return self._result.to_polars()


class TraceProcessor:
    """`trace` is a path, a binary file, or an iterable of bytes."""

    QueryResultIterator = QueryResultIterator

    def __init__(
        self,
        trace: Path | BinaryIO | Iterable[bytes] | None = None,
        addr: str | None = None,
        config: TraceProcessorConfig | None = None,
        file_path: Path | None = None,
    ) -> None:
        trace = file_path if trace is None else trace
        if trace is None or addr is not None:
            raise Error("Weft reads the trace itself and has no server to connect to: give `trace`, and no `addr`")
        packages = config.add_sql_packages if config else None  # Each is a folder that is named after its package.
        sql_path = [os.path.dirname(os.path.abspath(package)) for package in packages or ()]
        if isinstance(trace, (str, os.PathLike)):
            self._trace = Trace([trace], sql_path=sql_path)
            return
        import tempfile  # Slow to import, and seldom needed.

        with tempfile.NamedTemporaryFile(prefix="weft-") as copy:
            read: Any = getattr(trace, "read", None)
            copy.writelines(iter(functools.partial(read, 1 << 20), b"") if read else trace)
            copy.flush()
            self._trace = Trace([copy.name], cache=False, sql_path=sql_path)

    def query(self, sql: str) -> Any:
        return QueryResultIterator(self._trace.query(sql))

    def close(self) -> None:
        self._trace.close()

    def __enter__(self) -> "TraceProcessor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
