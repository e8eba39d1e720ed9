"""A translation-invariant wavelet frame of short cosine filters, in any dimension."""

from collections.abc import Callable
from functools import cache, cached_property, lru_cache, reduce
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.model.filters import FilterBank, scratch


class Stationary:
    """A Parseval frame: undecimated filter banks, each splitting the last one's low-pass band.

    Level j (from 0) filters each axis by the rows of the DCT of size ``taps[j]``, spread out by
    ``2**j``. Two taps make the undecimated Haar transform. It works in float32.

    Parameters
    ----------
    grid : tuple of int
        The shape of the periodic signal; any size will do.
    taps : tuple of int
        The filters' length at each level.
    """

    def __init__(self, grid: tuple[int, ...], taps: tuple[int, ...]) -> None:
        self.grid, self.taps = grid, taps

    @cached_property
    def _stages(self) -> list[NDArray]:
        """Room for the bands after each axis is filtered."""
        sizes = (max(self.taps) ** (axis + 1) * prod(self.grid) for axis in range(len(self.grid)))
        return [scratch(size, np.float32) for size in sizes]

    def filter(self, signal: NDArray, edit: Callable[[int, NDArray], None]) -> NDArray:
        """Analyse a signal, let ``edit(level, details)`` change it in place, and rebuild it.

        Only one level is held at a time. `details` has a flat row for each band but the low-pass.
        """
        smooth = [np.ascontiguousarray(signal, np.float32).ravel()]
        for level, n in enumerate(self.taps[:-1]):
            low, current = _banks(n, level)[1], smooth[-1]
            for axis in range(len(self.grid)):
                source, current = current, np.empty_like(current)
                low.run(source, current, self.grid, axis)
            smooth.append(current)

        rebuilt = None
        for level, n in reversed(list(enumerate(self.taps))):
            (split, _, merge), stages = _banks(n, level), [smooth.pop(), *self._stages]
            shapes = [(n**axis, *self.grid) for axis in range(len(self.grid))]
            for axis, shape in enumerate(shapes):
                split.run(stages[axis], stages[axis + 1], shape, axis + 1)
            bands = stages[-1][: n * prod(shapes[-1])].reshape(-1, stages[0].size)
            edit(level, bands[1:])
            if rebuilt is not None:
                bands[0] = rebuilt
            stages[0] = rebuilt = np.empty_like(stages[0])
            for axis, shape in reversed(list(enumerate(shapes))):
                merge.run(stages[axis + 1], stages[axis], shape, axis + 1)
        assert rebuilt is not None
        return rebuilt.reshape(self.grid)

    def variances(self, density: NDArray | float) -> list[NDArray]:
        """Return each level's detail variances for noise of this spectral density.

        The density is laid out as by ``scipy.fft.rfftn``, or is one number for white noise.
        """
        if not np.ndim(density):  # any grid that holds the filters gives the same
            small = tuple(min(n, max(self.taps) << len(self.taps)) for n in self.grid)
            sums = ([r.sum(axis=1) for r in level[::-1]] for level in _responses(small, self.taps))
            return [density * reduce(np.multiply.outer, level).ravel()[1:] for level in sums]
        levels = []
        for responses in _responses(self.grid, self.taps):
            bands = np.asarray(density)
            for axis, response in enumerate(responses):
                bands = np.tensordot(response, bands, (1, axis))
            levels.append(bands.ravel()[1:])
        return levels


def _cosines(n: int) -> NDArray:
    return fft.dct(np.eye(n), norm="ortho", axis=0) / np.sqrt(n)


@cache
def _banks(n: int, level: int) -> tuple[FilterBank, FilterBank, FilterBank]:
    """Return a level's analysis, its low-pass part alone, and its synthesis."""
    split = FilterBank.of(_cosines(n), (np.arange(n) - n // 2) * 2**level)
    return split, FilterBank.of(split.weight[0], split.shift[0]), split.transposed()


@lru_cache(2)
def _responses(grid: tuple[int, ...], taps: tuple[int, ...]) -> list[list[NDArray]]:
    """Return, by level and axis, each filter's share of the power at each frequency."""
    by_axis = []
    for axis, size in enumerate(grid):
        index, low = np.arange(size), np.full(size, 1 / size, np.float32)
        if axis == len(grid) - 1:  # rfftn leaves out half
            index, low = index[: size // 2 + 1], low[: size // 2 + 1]
            low[1 : (size + 1) // 2] *= 2
        waves = np.exp(2j * np.pi / size * np.outer(np.arange(max(taps)), np.arange(size)))
        gains = {n: np.abs(_cosines(n) @ waves[:n]).astype(np.float32) ** 2 for n in set(taps)}
        levels = []
        for level, n in enumerate(taps):
            levels.append(gains[n][:, (index << level) % size] * low)
            low = levels[-1][0]
        by_axis.append(levels)
    return [list(level) for level in zip(*by_axis, strict=True)]
