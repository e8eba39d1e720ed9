"""A stationary Gaussian description of the data, fitted by Whittle's likelihood."""

from functools import reduce
from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.kernels.jit import kernel
from bgpipe.model.convolution import transfer_function
from bgpipe.model.noise import Noise

_MAX_STEPS, _MAX_MOVE, _TOLERANCE = 100, 3.0, 1e-8
_QUIET = 0.3  # of the data's variance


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

    `floor` is added to it, as white noise of that variance would be. Unless the data are periodic,
    a `taper` of their length fades out at each end. If a `noise` is given, the one that is fitted
    has its colour.
    """

    def __init__(
        self,
        y: NDArray,
        psf: NDArray,
        periodic: bool,
        floor: float = 0.0,
        taper: float = 1 / 8,
        noise: Noise | None = None,
    ) -> None:
        y = y.astype(np.float32, copy=False)
        if not periodic:  # or the jump between opposite edges leaks into every frequency
            y = trimmed(y)
            y = y * window([_tukey(n, taper) for n in y.shape])
        transforms = fft.rfftn(y, norm="ortho"), transfer_function(psf.astype(np.float32), y.shape)
        colour = noise.density(y.shape) if noise else 1.0
        self._faintest = float(np.min(colour))  # whitening down to this keeps every gain below 1
        whitener = np.sqrt(self._faintest / colour, dtype=np.float32)
        data, gain = ((np.abs(f) * whitener).ravel()[1:] for f in transforms)
        level, log_gain = _log_laplacian(y.shape).ravel()[1:], np.log(gain.clip(3e-7, 1))
        pools = _pool(data, gain, level, log_gain, level.min(initial=0))
        count, *sums = pools[pools[:, 0] > 0].T
        self._power, self._gain, self._level = sums / count
        self._power += floor
        self._weight = count / count.sum()

    def fit(self, var_e: tuple[float, float], max_slope: float = 4.0) -> Spectrum:
        """Return the most likely spectrum whose noise variance lies between two bounds.

        Damped Fisher scoring, over log scale, slope and log variance, spares the overhead of a
        general minimiser, which would be a fifth of a small picture's whole restoration.
        """
        low, high = np.array([(-60, 15), (0, max_slope), np.log(var_e) + log(self._faintest)]).T
        t, damping = np.array([-2, min(1, max_slope), (low[2] + high[2]) / 2]), 1e-2
        cost, descent, information = self._score(t)
        for _ in range(_MAX_STEPS):
            free = np.where(descent > 0, t < high, t > low)
            system = information * free * free[:, None] + damping * np.eye(3)
            step = np.linalg.solve(system, descent * free)
            if step @ descent < _TOLERANCE:
                break
            moved = (t + step / max(1, np.abs(step).max() / _MAX_MOVE)).clip(low, high)
            if (trial := self._score(moved))[0] < cost:
                t, (cost, descent, information), damping = moved, trial, max(damping / 5, 1e-9)
            else:
                damping *= 10
        return Spectrum(exp(t[0]), float(t[1]), exp(t[2]) / self._faintest, cost / 2)

    def _score(self, t: NDArray) -> tuple[float, NDArray, NDArray]:
        """Return twice Whittle's cost, its negative gradient and its expected Hessian."""
        blurred, noise = self._gain * np.exp(t[0] - t[1] * self._level), exp(t[2])
        model = blurred + noise
        share, ratio = blurred / model, self._power / model
        slopes = np.array([share, -self._level * share, 1 - share])
        weighted = slopes * self._weight
        cost = float(self._weight @ (np.log(model) + ratio))
        return cost, weighted @ (ratio - 1), weighted @ slopes.T


@kernel("f8[:, ::1](f4[::1], f4[::1], f4[::1], f4[::1], f8)")
def _pool(
    data: NDArray, gain: NDArray, level: NDArray, log_gain: NDArray, lowest: float
) -> NDArray:
    """Pool frequencies of like level and gain, so that a fit's cost is independent of the size.

    Each pool holds their count, and their sums of `data` squared, `gain` squared and `level`.
    """
    pools = np.zeros((int(3 * (3 - lowest) + 2) * 64, 4))
    for n in range(data.size):
        pool = np.uint64(int(3 * (3 - level[n])) * 64 + int(-4 * log_gain[n]))
        pool = min(pool, np.uint64(len(pools) - 1))
        pools[pool, 0] += 1
        pools[pool, 1] += data[n] * data[n]
        pools[pool, 2] += gain[n] * gain[n]
        pools[pool, 3] += level[n]
    return pools


def in_unit_power(y: NDArray) -> tuple[NDArray, float]:
    """Return y over its root mean square, as float32, and that unit."""
    unit = sqrt(np.vdot(y, y) / y.size) or 1.0
    return np.multiply(y, 1 / unit, out=np.empty(y.shape, np.float32)), unit


def middle(y: NDArray, samples: int, reach: tuple[int, ...]) -> NDArray:
    """Return a central part of about so many samples, but several PSFs wide, that suits the FFT."""
    return y[middle_of(y.shape, samples, reach)]


def middle_of(shape: tuple[int, ...], samples: int, reach: tuple[int, ...]) -> tuple[slice, ...]:
    """Return where `middle` lies."""
    side = round(samples ** (1 / len(shape)))
    sides = (
        min(fft.prev_fast_len(n, real=True), fft.next_fast_len(max(side, 8 * k), real=True))
        for n, k in zip(shape, reach, strict=True)
    )
    return tuple(slice((n - s) // 2, (n + s) // 2) for n, s in zip(shape, sides, strict=True))


def busiest(y: NDArray, samples: int, reach: tuple[int, ...]) -> tuple[slice, ...]:
    """Return where `middle` lies or, if that is far quieter than the data, their greatest peak."""
    where = middle_of(y.shape, samples, reach)
    if y[where].size == y.size or y[where].var() >= _QUIET * y.var():
        return where
    peak, sides = np.unravel_index(np.abs(y - y.mean()).argmax(), y.shape), np.array(y[where].shape)
    start = np.clip(peak - sides // 2, 0, y.shape - sides)
    return tuple(map(slice, start, start + sides))


def trimmed(y: NDArray) -> NDArray:
    """Return the largest central part that suits the FFT."""
    return middle(y, 0, y.shape)


def window(tapers: list[NDArray]) -> NDArray:
    """Return the product of a taper for each axis, scaled to keep the data's power."""
    scaled = [(taper / np.sqrt(np.mean(taper**2))).astype(np.float32) for taper in tapers]
    return reduce(np.multiply.outer, scaled)


def _tukey(n: int, taper: float) -> NDArray:
    distance = np.minimum(np.arange(n), np.arange(n)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(distance / (n * taper), 1)) ** 2


def _log_laplacian(grid: tuple[int, ...]) -> NDArray:
    """Return ``log Σ 4·sin²(πf)`` as float32, with the lowest finite value at f = 0."""
    frequencies = [fft.fftfreq(n) for n in grid[:-1]] + [fft.rfftfreq(grid[-1])]
    symbol = reduce(np.add.outer, [(2 * np.sin(np.pi * f, dtype="f4")) ** 2 for f in frequencies])
    symbol.flat[0] = (2 * np.sin(np.pi / max(grid))) ** 2
    return np.log(symbol)
