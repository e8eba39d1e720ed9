"""Threads for large problems. Work is cut up by its size alone, so results never depend on them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from numba import config
from numpy.typing import NDArray
from scipy import fft
from threadpoolctl import ThreadpoolController

_state = threading.local()
LARGE = 1 << 19  # samples from which threads repay their cost


def count() -> int:
    """Return the processors available, or fewer if OMP_NUM_THREADS or NUMBA_NUM_THREADS say so."""
    limit = os.getenv("OMP_NUM_THREADS", "")
    allowed: int = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return max(1, min(allowed, int(limit))) if limit.isdigit() else allowed


def available() -> int:
    """Return the threads that work may be shared among, which is 1 within such a thread."""
    return 1 if getattr(_state, "is_alone", False) else count()


def each(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Return the function's value for each item, using threads unless this is already one."""
    if len(items) < 2 or available() < 2:
        return [function(item) for item in items]
    return list(_pool(os.getpid(), count()).map(function, items))


def bounded(function: Callable[[Any], Any], items: Sequence[Any], workers: int) -> Iterator[Any]:
    """Yield its value for each item, from so many threads, which all end if one fails."""
    if workers < 2:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers, "bgpipe", _leave_alone)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def alone() -> Iterator[None]:
    """Keep all work on this thread."""
    before, _state.is_alone = getattr(_state, "is_alone", False), True
    try:
        yield
    finally:
        _state.is_alone = before


def spans(length: int, samples: int) -> list[slice]:
    """Cut ``range(length)``, which stands for so many samples, into pieces of work."""
    pieces = min(length, 2 * (samples // LARGE), 8) or 1
    return [slice(length * k // pieces, length * (k + 1) // pieces) for k in range(pieces)]


def elementwise(function: Callable[..., Any], arrays: Sequence[NDArray], *scalars: Any) -> Any:
    """Call a function on flat arrays, in pieces if they are long, and add up what it returns."""
    if (size := arrays[0].size) < LARGE:
        return function(*arrays, *scalars)
    parts = each(lambda span: function(*(a[span] for a in arrays), *scalars), spans(size, size))
    return None if parts[0] is None else np.sum(parts, axis=0)


def copy(target: NDArray, source: NDArray) -> None:
    """Copy one flat array into another."""
    elementwise(np.copyto, (target, source))


@contextmanager
def for_problem(samples: int) -> Iterator[None]:
    """Give the threads to SciPy's FFTs, if there are so many samples, and take them from BLAS.

    BLAS's sums depend on its threads, and when idle they spin on the cores that ours need.
    Its limit is the whole process's, so only the main thread sets it.
    """
    is_main = threading.current_thread() is threading.main_thread()
    with (
        _blas().limit(limits=1) if is_main else nullcontext(),
        fft.set_workers(available() if samples >= LARGE else 1),
    ):
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """Keep a pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(size, "bgpipe", _leave_alone)


def _leave_alone() -> None:
    _state.is_alone = True
