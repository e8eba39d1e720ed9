"""The sampler's one move: trade a coefficient against its expansion in another basis.

Write ``y = W₁x₁ + … + Wᵥxᵥ + r``, with the residual r as one more orthonormal basis. Adding d to a
coefficient of one basis, and taking d times that atom's expansion from another, keeps the sum.
Given a bound on every value, the d that break none form an interval, on which the law is uniform.

Four chains run in the four lanes of a SIMD register, for the price of one: arrays end in an axis
of 4.
"""

# Inside a kernel, np.random is Numba's own generator.
# ruff: noqa: NPY002

from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.kernels import registers
from bgpipe.kernels.jit import helper, kernel

LANES = 4
_UNIFORM_SHARE = 0.1
_, _zeros, _load_at, _store_at = registers.moves(8 * LANES)


@helper
def _load(array: NDArray, row: int) -> Any:
    return _load_at(array, LANES * row, LANES)


@helper
def _store(array: NDArray, row: int, values: Any) -> None:
    _store_at(array, LANES * row, LANES, values)


@helper
def _entries(table: tuple, site: tuple) -> tuple[NDArray, NDArray, NDArray]:
    """Return the two parts of each row that a site touches, and the values that go with them."""
    (bounds, down, across, values), (i, kind, j) = table, site
    first, stop = bounds[kind], bounds[kind + 1]
    return down[i, first:stop], across[j, first:stop], values[3 * first : 3 * stop]


@helper
def _shift(target: NDArray, table: tuple, site: tuple, step: Any) -> None:
    down, across, values = _entries(table, site)
    for e in range(down.size):
        row = down[e] + across[e]
        _store(target, row, _load(target, row) - step * values[3 * e])


@helper
def _narrow(work: NDArray, other: NDArray, other_bound: NDArray, table: tuple, site: tuple) -> None:
    """Narrow the interval in rows 0 and 1 of `work` to the steps that break no bound."""
    down, across, values = _entries(table, site)
    low, high = _load(work, 0), _load(work, 1)
    for e in range(down.size):
        row = down[e] + across[e]
        centre = _load(other, row) * values[3 * e + 1]
        reach = _load(other_bound, row) * values[3 * e + 2]
        low, high = max(low, centre - reach), min(high, centre + reach)
    _store(work, 0, low)
    _store(work, 1, high)


@helper
def _slice_quadratic(
    work: NDArray, slope: NDArray, stiffness: NDArray, table: tuple, site: tuple
) -> None:
    """Narrow it further to ``½·curvature·d² − pull·d ≤ E``, with E standard exponential."""
    down, across, values = _entries(table, site)
    curvature = pull = _zeros(work)
    for e in range(down.size):
        row = down[e] + across[e]
        weighted = _load(stiffness, row) * values[3 * e]
        curvature = curvature + weighted * values[3 * e]
        pull = pull + weighted * _load(slope, row)
    _store(work, 2, curvature)
    _store(work, 3, pull)
    for lane in range(LANES):
        if work[2, lane] > 0:
            middle, level = work[3, lane] / work[2, lane], -log(1 - np.random.random())
            half = sqrt(middle * middle + 2 * level / work[2, lane])
            work[0, lane] = max(work[0, lane], middle - half)
            work[1, lane] = min(work[1, lane], middle + half)


_ROWS = "f8[:, ::1]"
_TABLE = "Tuple((i8[::1], i4[:, ::1], i4[:, ::1], f8[::1]))"
_SIDE = f"{_ROWS}, {_ROWS}, {_TABLE}"


@kernel(f"void({_ROWS}, {_ROWS}, i8[:, :, ::1], {_SIDE}, {_SIDE}, i8)")
def exchange(
    own: NDArray,
    own_bound: NDArray,
    cells: NDArray,
    other: NDArray,
    other_bound: NDArray,
    expansion: tuple,
    slope: NDArray,
    stiffness: NDArray,
    gradient: tuple,
    seed: int,
) -> None:
    """Move each coefficient of `own` in turn, against `other`.

    ``cells[i, kind, j]`` is the coefficient of that kind in cell (i, j), and the tables are
    `Chains`'. Most moves reflect across their interval, which travels further than a uniform draw.
    If `slope` has rows, it is minus the signal's gradient, and the law also has the factor
    ``exp(−½ Σ stiffness·slope²)``.
    """
    np.random.seed(seed)
    work = np.empty((4, LANES))
    for site in np.ndindex(cells.shape):
        here, bound = _load(own, cells[site]), _load(own_bound, cells[site])
        _store(work, 0, bound * -1.0 - here)
        _store(work, 1, bound - here)
        _narrow(work, other, other_bound, expansion, site)
        if slope.size:
            _slice_quadratic(work, slope, stiffness, gradient, site)

        uniform = np.random.random() < _UNIFORM_SHARE
        for lane in range(LANES):
            a, b = min(work[0, lane], 0.0), max(work[1, lane], 0.0)  # rounding may have crossed 0
            work[2, lane] = a + (b - a) * np.random.random() if uniform else a + b
        step = _load(work, 2)
        _store(own, cells[site], here + step)
        _shift(other, expansion, site, step)
        _shift(slope, gradient, site, step)
