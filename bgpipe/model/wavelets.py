"""The orthogonal, periodised wavelet transform in any dimension."""

from math import prod
from typing import NamedTuple

import numpy as np
import pywt
from numpy.typing import NDArray

from bgpipe.model import threads
from bgpipe.model.filters import FilterBank, scratch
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
        filters = orthogonal_filters(name)
        length = filters.shape[1]
        shift, phase = np.divmod(np.tile(np.arange(length) + 1 - length // 2, (2, 1)), 2)
        self._split = FilterBank(filters, shift, phase, interleaved_in=True)
        self._merge = self._split.transposed()
        self._scratch = scratch(prod(grid)), scratch(prod(grid))

        # Each step halves one axis of every band so far, and stacks the halves in front.
        self._steps = [
            [
                (2**axis, *(n >> (level + (a <= axis)) for a, n in enumerate(grid)))
                for axis in range(len(grid))
            ]
            for level in range(levels)
        ]
        self.bands: list[Band] = []
        for level in range(levels, 0, -1):
            shape = tuple(n >> level for n in grid)
            for index in range(level < levels, 2 ** len(grid)):
                detail = tuple(index >> axis & 1 for axis in range(len(grid)))
                span = slice(index * prod(shape), (index + 1) * prod(shape))
                self.bands.append(Band(level, detail, shape, span))

    def apply(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to the signal whose coefficients are `x`."""
        work, spare = self._scratch
        done = 0  # coefficients already merged into the approximation at the front of `work`
        for level, shapes in reversed(list(enumerate(self._steps))):
            size = 2 * prod(shapes[0])
            threads.copy(work[done:size], x[done:size])
            for axis in reversed(range(len(shapes))):
                target = out if level == axis == 0 else spare
                self._merge.run(work, target, shapes[axis], axis + 1)
                work, spare = spare, work
            done = size

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to the coefficients of the signal `y`."""
        for shapes in self._steps:
            if y is out and len(shapes) == 1:  # a lone step cannot work in place
                size = 2 * prod(shapes[0])
                y = self._scratch[0]
                y[:size] = out[:size]
            for axis, shape in enumerate(shapes):
                target = out if axis == len(shapes) - 1 else self._scratch[axis % 2]
                self._split.run(y, target, shape, axis + 1)
                y = target

    def arrange(self, coef: NDArray) -> NDArray:
        """Lay flat coefficients out on the grid, as ``pywt.coeffs_to_array`` does."""
        array = np.empty(self.grid, coef.dtype)
        for band in self.bands:
            place = (slice(d * n, d * n + n) for d, n in zip(band.detail, band.shape, strict=True))
            array[tuple(place)] = coef[band.span].reshape(band.shape)
        return array
