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
        """Room for one level's bands along the last two axes."""
        return scratch(max(self.taps) ** min(len(self.grid), 2) * prod(self.grid), np.float32)

    def filter(self, signal: NDArray, edit: Callable[[int, slice, NDArray], None]) -> NDArray:
        """Analyse a signal, let ``edit(level, which, details)`` change it in place, and rebuild it.

        `details` has a flat row for each band that `which` picks, of the level's bands but the
        low-pass. Only those are held: a level or, in a volume, what one filter across planes gives.
        """
        smooth, rebuilt = self.low_passes(signal, len(self.taps) - 1), None
        for level, n in reversed(list(enumerate(self.taps))):
            split, merge = _within_planes(self.grid, n, level)
            bands = self._bands[: n ** min(len(self.grid), 2) * signal.size].reshape(
                -1, signal.size
            )
            source, coarser = smooth.pop(), rebuilt
            across = _across_planes(self.grid, n, level)
            part, rebuilt = np.empty_like(source), np.zeros_like(source) if across else None
            for k, pair in enumerate(across or [None]):
                if pair:
                    pair[0](source, part)
                split(part if pair else source, self._bands)
                stride = len(across) or 1
                edit(level, slice((k - 1) % stride, None, stride), bands[k == 0 :])
                if k == 0 and coarser is not None:
                    bands[0] = coarser
                merge(self._bands, part)
                if pair and rebuilt is not None:
                    pair[1](part, bands[0])
                    rebuilt += bands[0]
            rebuilt = part if rebuilt is None else rebuilt
        assert rebuilt is not None
        return rebuilt.reshape(self.grid)

    def low_passes(self, signal: NDArray, depth: int) -> list[NDArray]:
        """Return the flat signal, and its low-pass band after each of so many levels."""
        smooth = [np.ascontiguousarray(signal, np.float32).ravel()]
        for level, n in enumerate(self.taps[:depth]):
            smooth.append(np.empty_like(smooth[-1]))
            _low_pass(self.grid, n, level)(*smooth[-2:])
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


def _bank(n: int, level: int, rows: slice = slice(None)) -> FilterBank:
    return FilterBank.of(_cosines(n)[rows], (np.arange(n) - n // 2) * 2**level)


@lru_cache(64)
def _low_pass(grid: tuple[int, ...], n: int, level: int) -> Separable:
    return Separable([_bank(n, level, slice(1))] * len(grid), grid, np.float32)


@lru_cache(64)
def _within_planes(grid: tuple[int, ...], n: int, level: int) -> list[Separable]:
    """Return a level's analysis and synthesis along the last two axes."""
    banks = _bank(n, level), _bank(n, level).transposed()
    return [Separable([bank] * min(len(grid), 2), grid, np.float32) for bank in banks]


@lru_cache(64)
def _across_planes(grid: tuple[int, ...], n: int, level: int) -> list[list[Separable]]:
    """Return each filter along a volume's first axis, with its transpose."""
    rows = (_bank(n, level, slice(k, k + 1)) for k in range(n if len(grid) == 3 else 0))
    flat, same = (grid[0], prod(grid[1:])), FilterBank.of([1.0], [0])
    return [
        [Separable([b, same], flat, np.float32) for b in (row, row.transposed())] for row in rows
    ]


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
