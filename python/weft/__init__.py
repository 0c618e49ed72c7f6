"""Query traces with SQL, and record them.

    with weft.open("app.weft") as trace:
        frame = trace.query("select name, dur from slice where dur > ?", [1000]).to_pandas()

    with weft.scope("io", "load", path=path):
        ...

libweft-db is loaded when a trace is first opened, so a program that only records loads libweft alone.
"""

from ._record import counter, enabled, instant, scope, set_thread_name
from .errors import Error, SqlError
from .result import Result, Row
from .trace import Trace, diff, open
from .trace_processor import TraceProcessor, TraceProcessorConfig, TraceProcessorException

__all__ = [
    "counter", "enabled", "instant", "scope", "set_thread_name",
    "Error", "SqlError", "Result", "Row", "Trace", "diff", "open",
    "TraceProcessor", "TraceProcessorConfig", "TraceProcessorException",
]
