"""Checks on what users pass in, with errors that name the argument and the cause."""

from collections.abc import Callable
from inspect import signature
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

# Squares of squares must stay within float64.
_LARGEST, _SMALLEST = 1e60, 1e-60


def samples(values: ArrayLike, name: str, dtype: type = float) -> NDArray:
    """Return a contiguous copy of finite numbers, as float64 or complex128."""
    if np.ma.is_masked(values):
        _refuse(np.ma.asarray(values).mask, name, "masked")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind == "c" and dtype is not complex:
        raise TypeError(f"{name} is complex; restore its real and imaginary parts separately")
    if array.dtype.kind not in "buifc":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if array.ndim == 0:
        raise ValueError(f"{name} must be an array, not a single number")
    array = np.array(array, dtype, order="C")
    peak = np.abs(array).max()
    if not isfinite(peak):
        _refuse(~np.isfinite(array), name, "NaN or infinite")
    if peak and not _SMALLEST <= peak <= _LARGEST:
        raise ValueError(f"{name} peaks at {peak:.3g}; rescale it to between 1e-60 and 1e60")
    return array


def _refuse(bad: NDArray, name: str, kind: str) -> None:
    count = int(np.count_nonzero(bad))
    first = np.transpose(np.unravel_index(np.flatnonzero(bad)[:3], bad.shape)).tolist()
    places = ", ".join(map(str, first)) + (", …" if count > len(first) else "")
    raise ValueError(f"{name} has {count} {kind} sample{'s' * (count > 1)}, at index {places}")


def point_spread(psf: ArrayLike, shape: tuple[int, ...]) -> NDArray:
    """Return the PSF for data of this shape, with as many axes."""
    kernel = samples(psf, "psf")
    long_axes = [n > 1 for n in shape]
    if kernel.ndim != len(shape):
        core = kernel.squeeze() if kernel.ndim > sum(long_axes) else kernel
        if core.ndim != sum(long_axes):
            raise ValueError(
                f"psf has {kernel.ndim} dimensions, shape {kernel.shape}, "
                f"but the data have {len(shape)}, shape {shape}"
            )
        kernel = np.expand_dims(core, [axis for axis, long in enumerate(long_axes) if not long])
    if any(k > n for k, n in zip(kernel.shape, shape, strict=True)):
        raise ValueError(f"psf, of shape {kernel.shape}, is larger than the data, of shape {shape}")
    if not kernel.any():
        raise ValueError("psf is all zero")
    return kernel


def matrix(A: Any, n_rows: int) -> Any:
    """Return A as a float64 dense or CSC array, or as it is if it is an operator."""
    if sparse.issparse(A):
        A = sparse.csc_array(A, copy=True)
        if A.nnz:
            A.data = samples(A.data, "A's stored values")
    elif not hasattr(A, "matvec"):
        A = samples(A, "A")
    elif np.dtype(A.dtype).kind == "c":
        raise TypeError("A is complex; only real operators are supported")
    if len(A.shape) != 2 or A.shape[0] != n_rows:
        raise ValueError(f"A has shape {A.shape}, but needs one row for each of y's {n_rows}")
    probe = A @ np.random.default_rng(0).standard_normal(A.shape[1])
    if not np.isfinite(probe).all():
        raise ValueError("A returns NaN or infinite values")
    if not probe.any():
        raise ValueError("A is all zero")
    return A


def levels(value: int | None, shape: tuple[int, ...]) -> int | None:
    """Return a wavelet depth that suits this shape."""
    deepest = max(1, (min(shape) - 1).bit_length())
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= deepest):
        raise ValueError(f"levels must be a whole number from 1 to {deepest} here, not {value!r}")
    return value


def choice(value: str, name: str, allowed: tuple[str, ...]) -> str:
    """Return `value` if it is allowed."""
    if value not in allowed:
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
    return value


_COUNT = (Integral, "a whole number of at least 1", lambda value: value >= 1)
_NOT_NEGATIVE = (Real, "a finite number of at least 0", lambda value: value >= 0)
_POSITIVE = (Real, "a finite number above 0", lambda value: value > 0)
_RANGES = {
    "max_iter": _COUNT,
    "per_decade": _COUNT,
    "tol": _NOT_NEGATIVE,
    "lam": _NOT_NEGATIVE,
    "var_e": _POSITIVE,
}


def options(given: dict[str, Any], function: Callable[..., Any], method: str) -> dict[str, Any]:
    """Return the options that are set, having checked that the method takes them."""
    given = {name: value for name, value in given.items() if value is not None}
    try:
        signature(function).bind(None, **given)
    except TypeError as error:
        taken = ", ".join(list(signature(function).parameters)[1:])
        raise TypeError(f"method {method!r}: {error}; its options are {taken}") from None
    for name in given.keys() & _RANGES.keys():
        kind, wanted, within = _RANGES[name]
        value: Any = given[name]
        if not (isinstance(value, kind) and isfinite(given[name]) and within(value)):
            raise ValueError(f"{name} must be {wanted}, not {value!r}")
    if not callable(given.get("callback", print)):
        raise TypeError(f"callback must be callable, not {given['callback']!r}")
    return given
