"""A stationary Gaussian description of the data, fitted by Whittle's likelihood."""

from functools import reduce
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, optimize

from bgpipe.model.convolution import transfer_function


class Spectrum(NamedTuple):
    """The data's spectral density, ``|H|²S + var_e`` with ``S = scale·L^−slope``.

    L is the squared frequency, as the symbol of the Laplacian. `cost` is the fit's negative
    log-likelihood per sample.
    """

    scale: float
    slope: float
    var_e: float
    cost: float

    def signal(self, grid: tuple[int, ...]) -> NDArray:
        """Return S, laid out as by ``scipy.fft.rfftn`` and kept well within float32's range."""
        return np.exp(np.clip(log(self.scale) - self.slope * _log_laplacian(grid), -36, 27))


class Periodogram:
    """The spectrum of data of mean 0 and variance 1, blurred by a PSF whose largest gain is 1.

    `floor` is added to it, as white noise of that variance would be.
    """

    def __init__(self, y: NDArray, psf: NDArray, periodic: bool, floor: float = 0.0) -> None:
        y = y.astype(np.float32)
        if not periodic:  # or the jump between opposite edges leaks into every frequency
            y *= window([_tukey(n) for n in y.shape])
        transforms = fft.rfftn(y, norm="ortho"), transfer_function(psf.astype(np.float32), y.shape)
        power, gain = (np.abs(f).ravel()[1:] ** 2 for f in transforms)
        level = _log_laplacian(y.shape).ravel()[1:]

        # Frequencies of like level and gain are pooled, so a fit's cost is independent of size.
        depth = -2 * np.log(np.clip(gain, 1e-13, 1))
        bins = (3 * (3 - level)).astype(int) * 64 + depth.astype(int)
        count = np.bincount(bins)
        used = np.flatnonzero(count)
        self._power, self._gain, self._level = (
            np.bincount(bins, values)[used] / count[used] for values in (power, gain, level)
        )
        self._power += floor
        self._weight = count[used] / count.sum()

    def fit(self, var_e: tuple[float, float], max_slope: float = 4.0) -> Spectrum:
        """Return the most likely spectrum whose noise variance lies between two bounds."""

        def cost(t: NDArray) -> tuple[float, NDArray]:
            blurred, noise = self._gain * np.exp(t[0] - t[1] * self._level), np.exp(t[2])
            model = blurred + noise
            pull = self._weight * (model - self._power) / model**2 / 2
            gradient = pull @ blurred, -(pull * self._level) @ blurred, pull.sum() * noise
            return self._weight @ (np.log(model) + self._power / model) / 2, np.array(gradient)

        bounds = [(-60, 15), (0, max_slope), np.log(var_e)]
        start = [-2, min(1, max_slope), np.log(var_e).mean()]
        best = optimize.minimize(cost, start, jac=True, bounds=bounds, options={"ftol": 1e-12})
        return Spectrum(*map(float, (np.exp(best.x[0]), best.x[1], np.exp(best.x[2]), best.fun)))


def middle(y: NDArray, samples: int, reach: tuple[int, ...]) -> NDArray:
    """Return a central part of about so many samples, but several PSFs wide, that suits the FFT."""
    side = round(samples ** (1 / y.ndim))
    sides = (
        min(n, fft.next_fast_len(max(side, 8 * k))) for n, k in zip(y.shape, reach, strict=True)
    )
    return y[tuple(slice((n - s) // 2, (n + s) // 2) for n, s in zip(y.shape, sides, strict=True))]


def window(tapers: list[NDArray]) -> NDArray:
    """Return the product of a taper for each axis, scaled to keep the data's power."""
    scaled = [(taper / np.sqrt(np.mean(taper**2))).astype(np.float32) for taper in tapers]
    return reduce(np.multiply.outer, scaled)


def _tukey(n: int) -> NDArray:
    distance = np.minimum(np.arange(n), np.arange(n)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(8 * distance / n, 1)) ** 2


def _log_laplacian(grid: tuple[int, ...]) -> NDArray:
    """Return ``log Σ 4·sin²(πf)`` as float32, with the lowest finite value at f = 0."""
    frequencies = [fft.fftfreq(n) for n in grid[:-1]] + [fft.rfftfreq(grid[-1])]
    symbol = reduce(np.add.outer, [(2 * np.sin(np.pi * f, dtype="f4")) ** 2 for f in frequencies])
    symbol.flat[0] = (2 * np.sin(np.pi / max(grid))) ** 2
    return np.log(symbol)
