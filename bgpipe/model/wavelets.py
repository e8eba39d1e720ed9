"""The orthogonal, periodised wavelet transform in any dimension."""

from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np
import pywt
from numpy.typing import NDArray

from bgpipe.kernels import threads
from bgpipe.kernels.filters import FilterBank, Separable, scratch
from bgpipe.model.convolution import Convolution
from bgpipe.model.operators import Operator


def orthogonal_filters(name: str) -> NDArray:
    """Return the low- and high-pass synthesis filters of a PyWavelets wavelet, as two rows."""
    if name not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"basis {name!r} is not a PyWavelets wavelet, such as 'db4' or 'sym8'")
    wavelet = pywt.Wavelet(name)
    # PyWavelets calls dmey orthogonal, but it is a truncation that is off by 2e-3.
    if not wavelet.orthogonal or name == "dmey":
        raise ValueError(f"basis {name!r} is not orthogonal; use haar, dbN, symN or coifN")
    return np.array([wavelet.rec_lo, wavelet.rec_hi])


def default_levels(shape: tuple[int, ...]) -> int:
    """Return up to 4 levels, leaving 16 samples a side: 3 at 200×200 and 4 at 512×512."""
    return max(1, min(4, (min(shape) // 16).bit_length() - 1))


class Band(NamedTuple):
    """A subband: its level (1 is the finest), which axes are high-pass, and where it is stored."""

    level: int
    detail: tuple[int, ...]
    shape: tuple[int, ...]
    span: slice


class _Level(NamedTuple):
    """The step between `size` samples and their stacked subbands, each way."""

    split: Separable
    merge: Separable
    size: int

    @classmethod
    def of(cls, banks: list[FilterBank], grid: tuple[int, ...], level: int) -> "_Level":
        shape = tuple(n >> level for n in grid)
        merge = Separable([bank.transposed() for bank in banks], shape)
        return cls(Separable(banks, shape), merge, prod(shape) << len(shape))


class Wavelet(Operator):
    """Wavelet synthesis W, with WᵀW = WWᵀ = I; its adjoint is the analysis.

    It equals ``pywt.waverecn`` in mode ``periodization``. Coefficients are stored band after
    band, coarsest first, which in 2-D is the order of ``pywt.wavedec2``.

    Parameters
    ----------
    name : str
        An orthogonal wavelet of PyWavelets.
    grid : tuple of int
        The signal's shape, in multiples of ``2**levels``.
    levels : int
        The depth of the transform.
    """

    squared_norm = 1.0

    def __init__(self, name: str, grid: tuple[int, ...], levels: int) -> None:
        if levels < 1 or any(n % 2**levels for n in grid):
            raise ValueError(f"levels={levels} must be positive, and 2**levels must divide {grid}")
        super().__init__(prod(grid), prod(grid))
        self.name, self.grid, self.levels = name, grid, levels
        self._filters = orthogonal_filters(name)
        self.reach = (self._filters.shape[1] - 1) * (2**levels - 1) + 1  # of the widest atom
        self._first_tap = 1 - self._filters.shape[1] // 2
        banks = [FilterBank.decimating(self._filters, self._first_tap)] * len(grid)
        self._levels = [_Level.of(banks, grid, level + 1) for level in range(levels)]
        self._scratch = scratch(prod(grid)), scratch(prod(grid))

        self.bands: list[Band] = []
        for level in range(levels, 0, -1):
            shape = tuple(n >> level for n in grid)
            for index in range(level < levels, 2 ** len(grid)):
                detail = tuple(index >> axis & 1 for axis in range(len(grid)))
                span = slice(index * prod(shape), (index + 1) * prod(shape))
                self.bands.append(Band(level, detail, shape, span))

    def apply(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to the signal whose coefficients are `x`."""
        self._levels[0].merge(self._finest_bands(x), out)

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to the coefficients of the signal `y`."""
        self._levels[0].split(y, out)
        self._split_approximation(out)

    def apply_normal(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to WᵀWx, which is x."""
        threads.copy(out, x)

    def _finest_bands(self, x: NDArray) -> NDArray:
        """Return the coefficients of a single level, with the coarser ones merged."""
        work, spare = self._scratch
        merged = x
        for coarse, fine in pairwise(self._levels[::-1]):
            coarse.merge(merged, work)
            threads.copy(work[coarse.size : fine.size], x[coarse.size : fine.size])
            merged, work, spare = work, spare, work
        return merged

    def _split_approximation(self, coef: NDArray) -> None:
        """Take the coefficients of a single level down to the full depth, in place."""
        work = self._scratch[0]
        for level in self._levels[1:]:
            threads.copy(work[: level.size], coef[: level.size])
            level.split(work, coef)

    def arrange(self, coef: NDArray) -> NDArray:
        """Lay flat coefficients out on the grid, as ``pywt.coeffs_to_array`` does."""
        array = np.empty(self.grid, coef.dtype)
        for band in self.bands:
            place = (slice(d * n, d * n + n) for d, n in zip(band.detail, band.shape, strict=True))
            array[tuple(place)] = coef[band.span].reshape(band.shape)
        return array


class BlurredWavelet(Wavelet):
    """Wavelet synthesis followed by a separable blur, which is folded into the finest level.

    That level's part of HᵀH is then one filter bank too, where the three factors would each take
    a pass over the memory.
    """

    def __init__(self, wavelet: Wavelet, blur: Convolution) -> None:
        super().__init__(wavelet.name, wavelet.grid, wavelet.levels)
        assert blur.factors is not None
        banks = [
            FilterBank.decimating(
                np.array([np.convolve(row, taps) for row in self._filters]),
                self._first_tap - taps.size // 2,
            )
            for taps in blur.factors
        ]
        self._levels[0] = _Level.of(banks, self.grid, 1)
        self._gram = Separable([bank.gram() for bank in banks], self.bands[-1].shape)
        self.squared_norm = blur.squared_norm

    def apply_normal(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to HᵀHx."""
        self._gram(self._finest_bands(x), out)
        self._split_approximation(out)
