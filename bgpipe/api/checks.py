"""Checks on what users pass in, with errors that name the argument and the cause."""

from collections.abc import Callable
from inspect import signature
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bgpipe.api.axes import Layout
from bgpipe.model.problem import IMAGE_BASES
from bgpipe.model.wavelets import orthogonal_filters

# Squares of squares must stay within float64.
_LARGEST, _SMALLEST = 1e60, 1e-60


def samples(values: ArrayLike, name: str, dtype: type = float, gaps: bool = False) -> NDArray:
    """Return a contiguous copy of finite numbers, as float64 or complex128.

    With `gaps`, NaNs are allowed, and masked samples become NaN.
    """
    if np.ma.is_masked(values) and not gaps:
        _refuse(np.asarray(np.ma.asarray(values).mask), name, "masked")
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
    if np.ma.is_masked(values):
        array[np.ma.asarray(values).mask] = np.nan
    parts = array.view(float)  # real and imaginary
    peak = max(parts.max(), -parts.min())
    if gaps and np.isnan(peak):
        peak = np.fmax.reduce(np.abs(parts), axis=None)
        if np.isnan(peak):
            raise ValueError(f"every sample of {name} is missing")
    if not isfinite(peak):
        _refuse(
            *(
                (np.isinf(array), name, "infinite")
                if gaps
                else (~np.isfinite(array), name, "NaN or infinite")
            )
        )
    if peak and not _SMALLEST <= peak <= _LARGEST:
        raise ValueError(f"{name} peaks at {peak:.3g}; rescale it to between 1e-60 and 1e60")
    return array


def measurement(y: ArrayLike, bad: ArrayLike | None) -> NDArray:
    """Return the data, with NaN for each sample that is missing."""
    if bad is not None:
        y = np.ma.array(y := np.ma.asarray(y), mask=mask(bad, y.shape))
    return samples(y, "y", gaps=True)


def mask(values: ArrayLike, shape: tuple[int, ...]) -> NDArray:
    """Return True for each sample that is bad."""
    if (bad := np.asarray(values)).dtype.kind not in "bui":
        raise TypeError(f"mask must be True where a sample is bad, not hold {bad.dtype}")
    return like(bad != 0, shape, "mask")


def like(values: NDArray, shape: tuple[int, ...], name: str) -> NDArray:
    """Return one value for each sample. A picture's may serve all of its colours."""
    values = values[..., None] if values.shape == shape[:-1] != shape[1:] else values
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {values.shape}, but y has {shape}") from None


def _refuse(bad: NDArray, name: str, kind: str) -> None:
    count = int(np.count_nonzero(bad))
    first = np.transpose(np.unravel_index(np.flatnonzero(bad)[:3], bad.shape)).tolist()
    places = ", ".join(map(str, first)) + (", …" if count > len(first) else "")
    raise ValueError(f"{name} has {count} {kind} sample{'s' * (count > 1)}, at index {places}")


def starts(x0: ArrayLike, layout: Layout, shape: tuple[int, ...]) -> list[NDArray]:
    """Return the starting signal of each slice."""
    array = samples(x0, "x0")
    whole = layout.shape if layout.batch else shape
    if array.squeeze().shape != tuple(n for n in whole if n > 1):
        raise ValueError(f"x0 has shape {array.shape}, but must have the shape of the result's x")
    return [part.reshape(shape) for part in layout.slices(array.reshape(whole))]


def basis(name: str, shape: tuple[int, ...], has_image_model: bool) -> None:
    """Check that the method can use this basis."""
    if name in IMAGE_BASES and not has_image_model:
        raise ValueError(f"basis {name!r} is for method 'auto'; use a wavelet, such as 'db4'")
    if name == "learned" and len(shape) != 2:
        raise ValueError(
            f"basis 'learned' is for planes, and the signal has shape {shape}; "
            "use 'stationary', or take a stack plane by plane with channel_axis"
        )
    if name not in ("auto", "identity", *IMAGE_BASES):
        orthogonal_filters(name)


def point_spread(kernel: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return the PSF for data of this shape, with as many axes."""
    long_axes = [n > 1 for n in shape]
    if sum(long_axes) == 1 and kernel.size == max(kernel.shape):  # as a row or a column
        kernel = kernel.ravel()
    if kernel.ndim != len(shape):
        core = kernel.squeeze() if kernel.ndim > sum(long_axes) else kernel
        if core.ndim != sum(long_axes):
            raise ValueError(
                f"psf has {kernel.ndim} dimensions, shape {kernel.shape}, "
                f"but the data have {len(shape)}, shape {shape}"
            )
        kernel = np.expand_dims(core, [axis for axis, long in enumerate(long_axes) if not long])
    if any(k > n for k, n in zip(kernel.shape, shape, strict=True)):
        raise ValueError(
            f"psf, of shape {kernel.shape}, is larger than the data, of shape {shape}; "
            "prepare_psf(psf, shape) crops a picture of a bead to fit"
        )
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


def coil_images(values: ArrayLike, name: str) -> NDArray:
    """Return a complex array of shape (coil, y, x)."""
    array = samples(values, name, complex)
    if array.ndim != 3 or min(array.shape[1:]) < 2:
        raise ValueError(f"{name} must have shape (coil, y, x), not {array.shape}")
    if not array.any():
        raise ValueError(f"{name} is all zero")
    return array


def covariance(values: ArrayLike, coils: int) -> NDArray:
    """Return the coils' noise covariance; one number stands for a multiple of the identity."""
    psi = samples(
        np.eye(coils) * np.asarray(values) if np.ndim(values) == 0 else values, "noise_cov", complex
    )
    if psi.shape != (coils, coils):
        raise ValueError(f"noise_cov has shape {psi.shape}, but there are {coils} coils")
    if np.abs(psi - psi.conj().T).max() > 1e-5 * np.abs(psi).max():
        raise ValueError("noise_cov is not Hermitian, so it is not positive definite")
    if (spectrum := np.linalg.eigvalsh(psi))[0] <= 1e-13 * spectrum[-1]:
        raise ValueError(f"noise_cov is not positive definite: an eigenvalue is {spectrum[0]:.3g}")
    return psi


def levels(value: int | None, shape: tuple[int, ...]) -> None:
    """Check that a wavelet depth suits this shape."""
    deepest = max(1, (min(shape) - 1).bit_length())
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= deepest):
        raise ValueError(f"levels must be a whole number from 1 to {deepest} here, not {value!r}")


def choice(value: str, name: str, allowed: tuple[str, ...]) -> None:
    """Check that `value` is allowed."""
    if value not in allowed:
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}")


_COUNT = (Integral, "a whole number of at least 1", lambda value: value >= 1)
_NOT_NEGATIVE = (Real, "a finite number of at least 0", lambda value: value >= 0)
_POSITIVE = (Real, "a finite number above 0", lambda value: value > 0)
_RANGES = {
    "max_iter": _COUNT,
    "per_decade": _COUNT,
    "levels": _COUNT,
    "chains": _COUNT,
    "n_sweeps": _COUNT,
    "max_sweeps": _COUNT,
    "delta": _POSITIVE,
    "step": _POSITIVE,
    "tv_weight": _NOT_NEGATIVE,
    "tol": _NOT_NEGATIVE,
    "lam": _NOT_NEGATIVE,
    "var_e": _POSITIVE,
}


def in_range(name: str, value: Any) -> None:
    """Check one of the numbers that several methods take."""
    kind, wanted, within = _RANGES[name]
    if not (isinstance(value, kind) and abs(value) < np.inf and within(value)):  # type: ignore[arg-type, operator]
        raise ValueError(f"{name} must be {wanted}, not {value!r}")


def is_built_in(function: Callable[..., Any]) -> bool:
    """Say whether a method is bgpipe's own, however it was named."""
    return getattr(function, "__module__", "").startswith("bgpipe.")


def options(given: dict[str, Any], function: Callable[..., Any], method: str) -> dict[str, Any]:
    """Return the options that are set, having checked that the method takes them."""
    given = {name: value for name, value in given.items() if value is not None}
    try:
        signature(function).bind(None, **given)
    except TypeError as error:
        taken = ", ".join(list(signature(function).parameters)[1:])
        raise TypeError(f"method {method!r}: {error}; its options are {taken}") from None
    if not is_built_in(function):  # its options mean what its author says
        return given
    for name in given.keys() & _RANGES.keys():
        in_range(name, given[name])
    if not callable(given.get("callback", print)):
        raise TypeError(f"callback must be callable, not {given['callback']!r}")
    return given
