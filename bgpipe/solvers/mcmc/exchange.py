"""The sampler's one move: trade a coefficient against its expansion in another basis.

Write ``y = W₁x₁ + … + Wᵥxᵥ + r``, with the residual r as one more orthonormal basis. Adding d to a
coefficient of one basis, and taking d times that atom's expansion from another, keeps the sum.
Given a bound on every value, the d that break none form an interval, on which the law is uniform.

Four chains run in the four lanes of a SIMD register, for the price of one: arrays end in an axis of
4. Numba's vectoriser does not find that layout, so the register's operations are spelt out here.
"""

# Inside a kernel, np.random is Numba's own generator.
# ruff: noqa: NPY002

from collections.abc import Callable
from math import log, sqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from bgpipe.model.jit import helper, kernel

LANES = 4
_UNIFORM_SHARE = 0.1
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Register(types.Type):
    """Numba's type for one value in each chain."""


_REGISTER = _Register("Register")
register_model(_Register)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


_instruction: Any = intrinsic  # its stubs count the typing context among the arguments


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@_instruction
def _load(_: Any, array: Any, row: Any) -> Any:
    return _REGISTER(array, row), lambda *call: call[1].load(_address(*call), align=8)


@_instruction
def _store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=8)

    return types.void(array, row, value), emit


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """Define an operation on two registers; a number in second place stands for all lanes."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        a, b = arguments
        if b.type != _VECTOR:
            first = builder.insert_element(_VECTOR(None), b, ir.IntType(32)(0))
            b = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return emit(builder, a, b)

    return _instruction(lambda _, a, b: (_REGISTER(a, b), generate))


_add = _lanewise(lambda builder, a, b: builder.fadd(a, b))
_sub = _lanewise(lambda builder, a, b: builder.fsub(a, b))
_mul = _lanewise(lambda builder, a, b: builder.fmul(a, b))
_min = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_max = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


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
        _store(target, row, _sub(_load(target, row), _mul(step, values[3 * e])))


@helper
def _narrow(work: NDArray, other: NDArray, other_bound: NDArray, table: tuple, site: tuple) -> None:
    """Narrow the interval in rows 0 and 1 of `work` to the steps that break no bound."""
    down, across, values = _entries(table, site)
    low, high = _load(work, 0), _load(work, 1)
    for e in range(down.size):
        row = down[e] + across[e]
        centre = _mul(_load(other, row), values[3 * e + 1])
        reach = _mul(_load(other_bound, row), values[3 * e + 2])
        low, high = _max(low, _sub(centre, reach)), _min(high, _add(centre, reach))
    _store(work, 0, low)
    _store(work, 1, high)


@helper
def _slice_quadratic(
    work: NDArray, slope: NDArray, stiffness: NDArray, table: tuple, site: tuple
) -> None:
    """Narrow it further to ``½·curvature·d² − pull·d ≤ E``, with E standard exponential."""
    down, across, values = _entries(table, site)
    curvature = pull = _mul(_load(work, 0), 0.0)
    for e in range(down.size):
        row = down[e] + across[e]
        weighted = _mul(_load(stiffness, row), values[3 * e])
        curvature = _add(curvature, _mul(weighted, values[3 * e]))
        pull = _add(pull, _mul(weighted, _load(slope, row)))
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
        _store(work, 0, _sub(_mul(bound, -1.0), here))
        _store(work, 1, _sub(bound, here))
        _narrow(work, other, other_bound, expansion, site)
        if slope.size:
            _slice_quadratic(work, slope, stiffness, gradient, site)

        uniform = np.random.random() < _UNIFORM_SHARE
        for lane in range(LANES):
            a, b = min(work[0, lane], 0.0), max(work[1, lane], 0.0)  # rounding may have crossed 0
            work[2, lane] = a + (b - a) * np.random.random() if uniform else a + b
        step = _load(work, 2)
        _store(own, cells[site], _add(here, step))
        _shift(other, expansion, site, step)
        _shift(slope, gradient, site, step)
