"""A translation-invariant wavelet frame of short cosine filters, in any dimension."""

from collections.abc import Callable
from functools import cached_property, lru_cache, reduce
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.kernels.filters import FilterBank, Separable, scratch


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
    def _bands(self) -> NDArray:
        """Room for one level."""
        return scratch(max(self.taps) ** len(self.grid) * prod(self.grid), np.float32)

    def filter(self, signal: NDArray, edit: Callable[[int, NDArray], None]) -> NDArray:
        """Analyse a signal, let ``edit(level, details)`` change it in place, and rebuild it.

        Only one level is held at a time. `details` has a flat row for each band but the low-pass.
        """
        levels = [_level(self.grid, n, level) for level, n in enumerate(self.taps)]
        smooth, rebuilt = self.low_passes(signal, len(levels) - 1), None
        for level, (split, _, merge) in reversed(list(enumerate(levels))):
            size = self.taps[level] ** len(self.grid) * signal.size
            bands = self._bands[:size].reshape(-1, signal.size)
            split(smooth.pop(), self._bands)
            edit(level, bands[1:])
            if rebuilt is not None:
                bands[0] = rebuilt
            merge(self._bands, rebuilt := np.empty_like(bands[0]))
        assert rebuilt is not None
        return rebuilt.reshape(self.grid)

    def low_passes(self, signal: NDArray, depth: int) -> list[NDArray]:
        """Return the flat signal, and its low-pass band after each of so many levels."""
        smooth = [np.ascontiguousarray(signal, np.float32).ravel()]
        for level, n in enumerate(self.taps[:depth]):
            smooth.append(np.empty_like(smooth[-1]))
            _level(self.grid, n, level)[1](*smooth[-2:])
        return smooth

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
            bands, rest = np.asarray(density), np.size(density)
            for response in responses:
                rest //= response.shape[1]
                bands = response @ bands.reshape(-1, response.shape[1], rest)
            levels.append(bands.reshape([len(r) for r in responses]).T.ravel()[1:])
        return levels


def _cosines(n: int) -> NDArray:
    return fft.dct(np.eye(n), norm="ortho", axis=0) / np.sqrt(n)


@lru_cache(64)
def _level(grid: tuple[int, ...], n: int, level: int) -> list[Separable]:
    """Return a level's analysis, its low-pass part alone, and its synthesis."""
    split = FilterBank.of(_cosines(n), (np.arange(n) - n // 2) * 2**level)
    banks = split, FilterBank.of(split.taps[0], split.shifts), split.transposed()
    return [Separable([bank] * len(grid), grid, np.float32) for bank in banks]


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
