"""A word from a call that takes long, so that nobody wonders whether it has hung."""

import logging
from collections.abc import Callable
from functools import wraps
from threading import Event, Thread
from time import monotonic
from typing import ParamSpec, TypeVar

_FIRST_WAIT = 30.0  # seconds; each wait is twice the last
_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


def if_slow(function: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Log that a function is still at work, unless the caller follows it with a callback."""

    @wraps(function)
    def watched(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        if options.get("callback"):
            return function(*arguments, **options)
        Thread(target=_watch, args=(function.__name__, done := Event()), daemon=True).start()
        try:
            return function(*arguments, **options)
        finally:
            done.set()

    return watched


def _watch(name: str, done: Event) -> None:
    started, wait = monotonic(), _FIRST_WAIT
    while not done.wait(wait):
        seconds, wait = monotonic() - started, 2 * wait
        logging.getLogger("bgpipe").warning("bgpipe.%s is still working, %.0f s on.", name, seconds)
