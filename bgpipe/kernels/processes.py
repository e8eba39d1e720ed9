"""Processes for many small problems, whose time goes to Python, which threads cannot share."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from bgpipe.kernels import threads

_WORTHWHILE = 4.0  # seconds of work; a new process spends about one on its imports


def each(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """Yield the function's value for each item, from other processes if that would be quicker.

    The function, the items and the values must pickle.
    """
    for done, item in enumerate(items, 1):
        started = perf_counter()
        value = function(item)
        left = (perf_counter() - started) * (len(items) - done)
        yield value
        # The first call also loads kernels, so it says little about the rest.
        if done > 1 and left > _WORTHWHILE and (workers := threads.available()) > 1:
            from joblib import Parallel, delayed

            pool = Parallel(workers, return_as="generator", max_nbytes=None)
            yield from pool(map(delayed(partial(_alone, function)), items[done:]))
            return


def _alone(function: Callable[[Any], Any], item: Any) -> Any:
    with threads.alone(), threads.for_problem(0):
        return function(item)
