"""A smooth baseline under spikes or peaks: whether there is one, and the splines that follow it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from bgpipe.fitting import gaps

_LEAST_SIDE = {1: 32, 2: 12, 3: 8}  # of a block, by the number of axes
_MOST_BLOCKS = 1024  # along an axis
_SIGNIFICANT = 6.0  # a slow wave of the blocks' levels, over the scatter that spikes give them
_WINGS = 0.05  # of a point's peak; less than that reaches the faintest part of its block
_QUANTILES = 0.15, 0.5, 0.85  # for spikes that point up, both ways and down


class Splines:
    """Cubic splines with so many even intervals along each axis; none makes that axis constant."""

    def __init__(self, shape: tuple[int, ...], intervals: list[int]) -> None:
        self.shape, self.intervals = shape, intervals

    def fit(self, values: NDArray) -> NDArray:
        """Return the spline that is nearest to these values, in their own shape."""
        terms = values.reshape(self.shape)
        for axis, (design, solve) in enumerate(self._axes):
            terms = _along(axis, lambda v, d=design, s=solve: s(d.T @ v), terms)
        for axis, (design, _) in enumerate(self._axes):
            terms = _along(axis, design.__matmul__, terms)
        return terms.reshape(values.shape)

    @cached_property
    def _axes(self) -> list:
        from scipy import interpolate, sparse  # here, since most data have no baseline

        axes = []
        for n, count in zip(self.shape, self.intervals, strict=True):
            design = sparse.csr_array(np.ones((n, 1)))
            if count:
                places = (np.arange(n) + 0.5) * count / n
                design = interpolate.BSpline.design_matrix(places, np.arange(-3.0, count + 4), 3)
            axes.append((design, sparse.linalg.factorized((design.T @ design).tocsc())))
        return axes


def drift(y: NDArray, psf: NDArray) -> tuple[Splines, NDArray] | None:
    """Return the splines that the background calls for and a first guess at it; None if it is flat.

    The background is read in blocks a few PSFs wide. Spikes move those readings independently, so
    their cosine transform is white but for the baseline's slow waves.
    """
    (blocks, sides), is_spoilt = _blocks(gaps.filled(y), psf, 5), _is_spoilt(y, psf, 5)
    if np.prod(counts := blocks.shape[:-1]) < 8:
        return None
    readings = np.quantile(blocks, _QUANTILES, axis=-1)
    readings = np.array([gaps.filled(np.where(is_spoilt, np.nan, each)) for each in readings])
    waves = np.abs(fft.dctn(readings, axes=range(1, y.ndim + 1), norm="ortho")).reshape(3, -1)
    scatter = np.median(waves, axis=1) / 0.6745
    best = scatter.argmin()
    orders = np.indices(counts).reshape(y.ndim, -1)
    is_slow = (2 * orders <= np.array(counts)[:, None]).all(axis=0) & orders.any(axis=0)
    needed = is_slow & (waves[best] > _SIGNIFICANT * scatter[best] + 1e-9 * np.ptp(blocks))
    if not needed.any():
        return None
    # Where the baseline is plain to see, fainter waves of it are too.
    highest = orders[:, needed].max(axis=1)
    splines = Splines(y.shape, np.minimum(2 * highest, np.floor_divide(counts, 2)).tolist())
    places = [
        np.minimum(np.arange(n) // s, c - 1) for n, s, c in zip(y.shape, sides, counts, strict=True)
    ]
    return splines, splines.fit(readings[best][np.ix_(*places)])


def has_glow(y: NDArray, psf: NDArray) -> bool:
    """Say whether light fills some block that no point source could, as a galaxy's does."""
    blocks = _blocks(gaps.filled(y), psf, 2.5, overlap=2)[0][~_is_spoilt(y, psf, 2.5, overlap=2)]
    low, high = np.quantile(blocks, _QUANTILES[::2], axis=-1)
    noise = np.median(high - low) / 2
    for floor, peak in ((low, blocks.max(axis=-1)), (-high, -blocks.min(axis=-1))):
        floor, peak = floor - np.median(floor), peak - np.median(floor)
        scatter = np.median(np.abs(floor)) / 0.6745
        if np.any((floor > _SIGNIFICANT * scatter + noise) & (floor > _WINGS * peak)):
            return True
    return False


def _is_spoilt(y: NDArray, psf: NDArray, span: float, overlap: int = 1) -> NDArray:
    """Say which blocks lack many more samples than most. Filling a wide gap smears its rim."""
    missing = _blocks(np.isnan(y), psf, span, overlap)[0].mean(axis=-1)
    return missing > np.median(missing) + 0.1


def _blocks(y: NDArray, psf: NDArray, span: float, overlap: int = 1) -> tuple[NDArray, list[int]]:
    """Return blocks that are so many PSFs wide, each along the last axis, and their sides."""
    sides = [
        min(n, max(int(span * width), _LEAST_SIDE[y.ndim], n // _MOST_BLOCKS))
        for n, width in zip(y.shape, _widths(psf), strict=True)
    ]
    blocks = sliding_window_view(y, sides)[
        tuple(slice(None, None, -(-s // overlap)) for s in sides)
    ]
    return blocks.reshape(*blocks.shape[: y.ndim], -1), sides


def flattened(y: NDArray, psf: NDArray) -> NDArray:
    """Return the data with their gaps filled and any drift taken off."""
    found, y = drift(y, psf), gaps.filled(y)
    return y if found is None else y - found[1]


def _widths(psf: NDArray) -> list[float]:
    """Return the length along each axis that the PSF's modulus is spread over."""
    profiles = (
        np.abs(np.moveaxis(psf, a, 0)).reshape(n, -1).sum(axis=1) for a, n in enumerate(psf.shape)
    )
    return [float(p.sum() ** 2 / (p @ p)) for p in profiles]


def _along(axis: int, function: Callable[..., NDArray], values: NDArray) -> NDArray:
    moved = np.moveaxis(values, axis, 0)
    return np.moveaxis(
        function(moved.reshape(len(moved), -1)).reshape(-1, *moved.shape[1:]), 0, axis
    )
