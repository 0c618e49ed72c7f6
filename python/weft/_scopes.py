"""The parts of recording that are simpler in Python, and that src/record.c calls."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ._record import scope


def decorate(template: scope, function: Callable[..., Any]) -> Callable[..., Any]:
    """The slice of a coroutine or a generator lasts from its first step to its last."""
    if inspect.isasyncgenfunction(function):
        raise TypeError("weft.scope cannot decorate an asynchronous generator: use `with` in its body")

    def call(*arguments: Any, **named: Any) -> Any:
        with template._copy(False):
            return function(*arguments, **named)

    async def await_call(*arguments: Any, **named: Any) -> Any:
        with template._copy(False):
            return await function(*arguments, **named)

    def iterate_call(*arguments: Any, **named: Any) -> Any:
        with template._copy(True):
            return (yield from function(*arguments, **named))

    if inspect.iscoroutinefunction(function):
        return functools.wraps(function)(await_call)
    return functools.wraps(function)(iterate_call if inspect.isgeneratorfunction(function) else call)
