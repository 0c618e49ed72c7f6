"""Tracing from Python through libweft's plain functions, which any language with a C interface can call.

weft record -o python.weft -- python3 examples/python_ctypes.py build/release/libweft.so
"""

import contextlib
import ctypes
import sys
from collections.abc import Iterator

# The numbers of weft_kind and weft_arg_type, from <weft/event.h>.
BEGIN, END, COUNTER = 0, 1, 4
ARG_INT, ARG_DOUBLE, ARG_STRING, OPTION_VALUE_INT = 1, 3, 6, 36


class Value(ctypes.Union):
    _fields_ = [("i", ctypes.c_int64), ("d", ctypes.c_double), ("s", ctypes.c_char_p)]


class Arg(ctypes.Structure):
    _fields_ = [
        ("key", ctypes.c_char_p),
        ("type", ctypes.c_uint16),
        ("literal_key", ctypes.c_uint16),
        ("extra", ctypes.c_uint32),
        ("value", Value),
    ]


weft = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libweft.so.0")
weft.weft_emit.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, ctypes.POINTER(Arg)]
weft.weft_emit.restype = None


def argument(key: str, value: float | str) -> Arg:
    if isinstance(value, str):
        return Arg(key.encode(), ARG_STRING, value=Value(s=value.encode()))
    if isinstance(value, int):
        return Arg(key.encode(), ARG_INT, value=Value(i=value))
    return Arg(key.encode(), ARG_DOUBLE, value=Value(d=value))


def emit(kind: int, name: str, args: list[Arg]) -> None:
    """The array has one entry more, zeroed, which ends the list."""
    weft.weft_emit(kind, b"python", name.encode(), (Arg * (len(args) + 1))(*args))


@contextlib.contextmanager
def scope(name: str, **args: float | str) -> Iterator[dict[str, float | str]]:
    """A slice. What is put into the dictionary that it yields becomes the arguments of its end."""
    results: dict[str, float | str] = {}
    emit(BEGIN, name, [argument(*item) for item in args.items()])
    try:
        yield results
    finally:
        emit(END, name, [argument(*item) for item in results.items()])


def main() -> None:
    weft.weft_thread_set_name(b"interpreter")
    with scope("main", version=sys.version.split()[0]):
        for below in (10, 100, 300, 1000, 3000):
            with scope("count_primes", below=below) as results:
                results["found"] = found = sum(all(n % d for d in range(2, n)) for n in range(2, below))
            emit(COUNTER, "primes", [Arg(type=OPTION_VALUE_INT, value=Value(i=found))])


if __name__ == "__main__":
    main()
