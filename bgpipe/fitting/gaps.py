"""Samples that were not seen: finding constant fill, and a first guess at what is missing."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

_THINNEST = {1: 16, 2: 3, 3: 2}  # samples across fill, by the number of axes
_COMMON = 0.05  # a value that so many other samples have is data: counts of zero, or clipping


def constant_fill(y: NDArray) -> NDArray | None:
    """Return where one value fills regions that reach the data's edge, or None if nowhere."""
    if min(y.shape) < 4 * (side := _THINNEST[y.ndim]):
        return None
    rim = np.concatenate(
        [y.take([0, -1], axis).ravel() for axis in range(y.ndim)]
        if y.ndim > 1
        else [y[:side], y[-side:]]
    )
    values, counts = np.unique(rim, return_counts=True, equal_nan=False)
    if counts.max() < max(0.1 * rim.size, side):
        return None
    equal = y == values[counts.argmax()]
    solid = ndimage.maximum_filter(ndimage.minimum_filter(equal, side | 1), side | 1)
    labels, _ = ndimage.label(equal)
    edges = np.concatenate([(labels * solid).take([0, -1], axis).ravel() for axis in range(y.ndim)])
    fill = np.isin(labels, edges[edges > 0]) & ndimage.maximum_filter(solid, 3)
    others = y.size - np.count_nonzero(fill | np.isnan(y))
    return fill if fill.any() and np.count_nonzero(equal & ~fill) < _COMMON * others else None


def filled(y: NDArray) -> NDArray:
    """Return the data with each NaN replaced by the mean of the nearest samples."""
    missing = np.isnan(y)
    if not missing.any():
        return y
    return _spread(np.where(missing, 0, y), 1.0 - missing)


def _spread(sums: NDArray, counts: NDArray) -> NDArray:
    """Average the neighbours of each empty place or, if it has none, look at half the size."""
    near, weight = (ndimage.uniform_filter(values, 3) for values in (sums, counts))
    is_alone = weight < 1e-6
    guess = np.where(counts > 0, sums / np.maximum(counts, 1), near / np.maximum(weight, 1e-6))
    if is_alone.any():
        for axis, n in enumerate(guess.shape):
            sums, counts = (np.add.reduceat(v, np.arange(0, n, 2), axis) for v in (sums, counts))
        coarse = _spread(sums, counts)[np.ix_(*(np.arange(n) // 2 for n in guess.shape))]
        guess[is_alone] = ndimage.uniform_filter(coarse, 3)[is_alone]
    return guess
