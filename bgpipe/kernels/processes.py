"""Processes for many small problems, whose time goes to Python and so cannot be shared by threads."""

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from bgpipe.kernels import threads

_WORTHWHILE = 4.0  # seconds of work; a new process spends about one on its imports


def each(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Return the function's value for each item, from other processes if that would be quicker.

    The function, the items and the values must pickle.
    """
    values: list[Any] = []
    for item in items:
        started = perf_counter()
        values.append(function(item))
        left = (perf_counter() - started) * (len(items) - len(values))
        # The first call also loads kernels, so it says little about the rest.
        if len(values) > 1 and left > _WORTHWHILE and (workers := threads.available()) > 1:
            from joblib import Parallel, delayed

            call = delayed(partial(_alone, function))
            return values + Parallel(workers, max_nbytes=None)(map(call, items[len(values) :]))
    return values


def _alone(function: Callable[[Any], Any], item: Any) -> Any:
    with threads.alone(), threads.for_problem(0):
        return function(item)
