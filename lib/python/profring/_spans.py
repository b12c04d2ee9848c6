# SPDX-License-Identifier: MIT
"""The parts of recording that need not be fast. The rest is native/spans.c."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import _native

_SUSPENDS = (inspect.CO_GENERATOR | inspect.CO_COROUTINE
             | inspect.CO_ASYNC_GENERATOR)
_WRAPPERS = ("__enter__", "__aenter__", "enter_context")


def start(output: str | os.PathLike[str], *, overwrite: bool = False,
          compress: bool = False) -> None:
    """Records spans into a new capture, until stop() or the process's end.

    Under `profring record` this is not needed, and the command's settings win.
    """
    _native.start(os.fsencode(os.path.expanduser(output)), overwrite, compress)


def _past_wrappers(frame: FrameType) -> FrameType:
    while frame.f_code.co_name in _WRAPPERS and frame.f_back:
        frame = frame.f_back
    return frame


def find_owner(frame: FrameType) -> int:
    """The id of the frame that holds a span open, or 0 if it cannot be suspended.

    A @contextmanager's generator is as good as the frame that entered it.
    """
    owner = frame = _past_wrappers(frame)
    while (frame.f_code.co_flags & inspect.CO_GENERATOR and frame.f_back
           and frame.f_back.f_code.co_name == "__enter__"):
        frame = _past_wrappers(frame.f_back)
    return id(owner) if frame.f_code.co_flags & _SUSPENDS else 0


def decorate(named: _native.Span | None,
             function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a function so that the span lasts as long as its body does."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(named, function.__func__))
    if not callable(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"a span cannot decorate {function!r}: "
                        "use 'with profring.span(name):' inside")
    span = named or _native.span(
        str(getattr(function, "__qualname__", type(function).__qualname__)))

    def plain(*args: Any, **keywords: Any) -> Any:
        with span:
            return function(*args, **keywords)

    def generator(*args: Any, **keywords: Any) -> Any:
        with span:
            return (yield from function(*args, **keywords))

    async def coroutine(*args: Any, **keywords: Any) -> Any:
        with span:
            return await function(*args, **keywords)

    if inspect.iscoroutinefunction(function):
        return functools.wraps(function)(coroutine)
    if inspect.isgeneratorfunction(function):
        return functools.wraps(function)(generator)
    return functools.wraps(function)(plain)


def _close_with_worker() -> None:
    """A forked worker ends by os._exit(), which would leave its capture open."""
    util: Any = sys.modules.get("multiprocessing.util")
    if not util:
        return

    def arrange(_: object = None) -> None:
        util.Finalize(None, _native.stop, exitpriority=-1000)

    # A worker forgets its finalizers as it starts, which may be yet to come.
    util.register_after_fork(_native, arrange)
    if sys.modules["multiprocessing"].parent_process():
        arrange()


_native.load(os.fsencode(os.path.join(os.path.dirname(__file__),
                                      "libprofring.so.1")))
_close_with_worker()
os.register_at_fork(after_in_child=_close_with_worker)
