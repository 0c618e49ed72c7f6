"""Query traces with SQL, and record them.

    with weft.open("app.weft") as trace:
        frame = trace.query("select name, dur from slice where dur > ?", [1000]).to_pandas()

    with weft.scope("io", "load", path=path):
        ...

The reading side is imported on first use, so a program that only records loads libweft alone.
"""

import importlib

from ._record import counter, enabled, instant, scope, set_thread_name
from .errors import Error, SqlError

TYPE_CHECKING = False  # Spares a traced program the import of `typing`.
if TYPE_CHECKING:
    from .result import Result, Row
    from .trace import Trace, diff, open
    from .trace_processor import TraceProcessor, TraceProcessorConfig, TraceProcessorException

__all__ = [
    "counter", "enabled", "instant", "scope", "set_thread_name",
    "Error", "SqlError", "Result", "Row", "Trace", "diff", "open",
    "TraceProcessor", "TraceProcessorConfig", "TraceProcessorException",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'weft' has no attribute {name!r}")
    module = "trace_processor" if "Processor" in name else "result" if name in ("Result", "Row") else "trace"
    return getattr(importlib.import_module(f".{module}", __name__), name)
