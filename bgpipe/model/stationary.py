"""A translation-invariant wavelet frame of short cosine filters, in any dimension."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.model.filters import FilterBank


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
        self.grid, self.taps, size = grid, taps, prod(grid)
        self._splits = [
            FilterBank.of(
                fft.dct(np.eye(n), norm="ortho", axis=0) / np.sqrt(n),
                (np.arange(n) - n // 2) * 2**level,
            )
            for level, n in enumerate(taps)
        ]
        widest, ndim = max(taps), len(grid)
        self._stages = [np.empty(widest**axis * size, np.float32) for axis in range(1, ndim + 1)]

    def filter(self, signal: NDArray, edit: Callable[[int, NDArray], None]) -> NDArray:
        """Analyse a signal, let ``edit(level, details)`` change it in place, and rebuild it.

        Only one level is held at a time. `details` has a flat row for each band but the low-pass.
        """
        smooth = [np.ascontiguousarray(signal, np.float32).ravel()]
        for split in self._splits[:-1]:
            low, current = FilterBank.of(split.weight[0], split.shift[0]), smooth[-1]
            for axis in range(len(self.grid)):
                source, current = current, np.empty_like(current)
                low.run(source, current, self.grid, axis)
            smooth.append(current)

        rebuilt = None
        for level, n in reversed(list(enumerate(self.taps))):
            split, stages = self._splits[level], [smooth.pop(), *self._stages]
            shapes = [(n**axis, *self.grid) for axis in range(len(self.grid))]
            for axis, shape in enumerate(shapes):
                split.run(stages[axis], stages[axis + 1], shape, axis + 1)
            bands = stages[-1][: n * prod(shapes[-1])].reshape(-1, stages[0].size)
            edit(level, bands[1:])
            if rebuilt is not None:
                bands[0] = rebuilt
            stages[0] = rebuilt = np.empty_like(stages[0])
            merge = split.transposed()
            for axis, shape in reversed(list(enumerate(shapes))):
                merge.run(stages[axis + 1], stages[axis], shape, axis + 1)
        assert rebuilt is not None
        return rebuilt.reshape(self.grid)

    def variances(self, density: NDArray | float) -> list[NDArray]:
        """Return each level's detail variances for noise of this spectral density.

        The density is laid out as by ``scipy.fft.rfftn``, or is one number for white noise.
        """
        frequencies = [fft.fftfreq(n) for n in self.grid[:-1]] + [fft.rfftfreq(self.grid[-1])]
        lows = [np.full(f.size, 1 / n) for f, n in zip(frequencies, self.grid, strict=True)]
        lows[-1][1 : (self.grid[-1] + 1) // 2] *= 2  # the half that rfftn leaves out
        levels = []
        for split in self._splits:
            bands = np.asarray(density)
            for axis, f in enumerate(frequencies):
                response = _power_response(split, f) * lows[axis]
                lows[axis] = response[0]
                if np.ndim(density):
                    bands = np.tensordot(response.astype(bands.dtype), bands, (1, axis))
                else:
                    bands = np.multiply.outer(response.sum(axis=1), bands)
            levels.append(bands.ravel()[1:])
        return levels


def _power_response(split: FilterBank, frequencies: NDArray) -> NDArray:
    return np.abs(split.weight @ np.exp(2j * np.pi * np.outer(split.shift[0], frequencies))) ** 2
