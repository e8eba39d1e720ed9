"""A word from a call that takes long, so that nobody wonders whether it has hung."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from time import monotonic
from typing import ParamSpec, TypeVar

_FIRST_WAIT = 30.0  # seconds; each later word comes when the time has doubled
_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


@dataclass(eq=False)
class _Call:
    name: str
    started: float
    wait: float


_calls: list[_Call] = []  # shared by all threads, since a call's iterations may run in any


def if_slow(function: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Have `tick` speak for a function, unless its caller follows it with a callback."""

    @wraps(function)
    def watched(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        if options.get("callback"):
            return function(*arguments, **options)
        _calls.append(call := _Call(function.__name__, monotonic(), _FIRST_WAIT))
        try:
            return function(*arguments, **options)
        finally:
            _calls.remove(call)

    return watched


def tick() -> None:
    """Log each call whose wait is over. Every iteration of every method comes by here."""
    for call in _calls.copy():
        if (seconds := monotonic() - call.started) > call.wait:
            call.wait = 2 * seconds
            message = "bgpipe.%s is still working, %.0f s on."
            logging.getLogger("bgpipe").warning(message, call.name, seconds)
