"""The Bernoulli-Gaussian prior seen through Gaussian noise: its posterior and its likelihood.

The model is ``y = x + e``, with ``x ~ (1 − p)·δ₀ + p·N(0, var_x)`` and ``e ~ N(0, var_e)``.
"""

from math import log, log1p, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgpipe.kernels import threads
from bgpipe.kernels.jit import helper, kernel

_MANTISSA_BITS = 52
_BIN_BITS = 4  # 16 bins to an octave of y²
_OCTAVES = 128  # below the largest y²; anything smaller shares the lowest bin


class Theta(NamedTuple):
    """The model's parameters: the rate p, the slab's variance σx² and the noise's σe²."""

    p: float
    var_x: float
    var_e: float

    @property
    def gain(self) -> float:
        """The shrinkage of an active coefficient, μ = σx²/(σx² + σe²)."""
        return self.var_x / (self.var_x + self.var_e)

    @property
    def threshold(self) -> float:
        """The magnitude of y above which a coefficient is more likely active than not.

        It is ``√(2σe²/μ · log((1 − p)/p · √(1 + σx²/σe²)))``, or 0 if the logarithm is negative.
        """
        log_odds = log1p(-self.p) - log(self.p) + log1p(self.var_x / self.var_e) / 2
        return sqrt(2 * self.var_e / self.gain * max(log_odds, 0))


class Posterior(NamedTuple):
    """Each coefficient's posterior mean, variance and probability of being active."""

    mean: NDArray
    variance: NDArray
    inclusion: NDArray

    @classmethod
    def zeros(cls, size: int) -> "Posterior":
        """Make the buffers for `size` coefficients."""
        return cls(np.zeros(size), np.zeros(size), np.zeros(size))


def posterior(
    y: NDArray, p: float, var_x: float, var_e: float | NDArray, out: Posterior | None = None
) -> Posterior:
    """Return the law of x given y, which is ``(1 − φ)·δ₀ + φ·N(μy, μσe²)``.

    Parameters
    ----------
    y : numpy.ndarray
        Flat float64 samples.
    p, var_x : float
        The prior.
    var_e : float or numpy.ndarray
        The noise's variance, for all samples or for each.
    out : Posterior, optional
        Buffers to fill.

    Returns
    -------
    Posterior
        With ``μ = σx²/(σx² + σe²)``: the inclusion probability
        ``φ = 1/(1 + (1 − p)/p · √(1 + σx²/σe²) · exp(−μy²/2σe²))``, the mean ``φμy`` and the
        variance ``φμσe² + φ(1 − φ)(μy)²``.
    """
    out = Posterior.zeros(y.size) if out is None else out
    noise = np.atleast_1d(np.asarray(var_e, float))
    if noise.size == 1:
        threads.elementwise(_posterior, (y, *out), noise, p, var_x)
    else:
        threads.elementwise(_posterior, (y, *out, noise), p, var_x)
    return out


class Squares(NamedTuple):
    """A sample's squares, reduced to a few hundred weighted values.

    The likelihood depends on y through y² alone. Each narrow bin of y² becomes two values that
    keep its count, mean and variance, so sums of smooth functions are kept to about 1e-7.
    """

    values: NDArray
    weights: NDArray

    @classmethod
    def of(cls, y: NDArray) -> "Squares":
        """Reduce flat float64 samples."""
        return cls(*_reduce(y))

    @property
    def power(self) -> float:
        """The mean of y²."""
        return float(self.values @ self.weights)

    @property
    def gaussian_likelihood(self) -> float:
        """The mean log-likelihood of the best single Gaussian."""
        return -(log(2 * pi * self.power) + 1) / 2

    def expect(self, theta: Theta) -> tuple[float, float, float, float]:
        """Return the means of φ, of φy², of (1 − φ)y² and of the log-likelihood, under `theta`."""
        return _expect(self.values, self.weights, *theta)


@helper
def _decay(t: float) -> float:
    """Return exp(−t) for t ≥ 0, to 1e-13, in a form that vectorises where libm's does not."""
    t = min(t, 700.0)
    halvings = np.int32(t * 1.4426950408889634 + 0.5)
    r = halvings * 0.6931471805599453 - t
    series = 1.0
    for k in range(11, 0, -1):
        series = 1.0 + series * r * (1.0 / k)
    return series * np.int64((1023 - np.int64(halvings)) << _MANTISSA_BITS).view(np.float64)


@helper
def _moments(y: float, odds: float, var_x: float, var_e: float) -> tuple[float, float, float]:
    gain = var_x / (var_x + var_e)
    off = odds * sqrt(1 + var_x / var_e) * _decay(y * y * (gain / (2 * var_e)))
    on = 1 / (1 + off)
    slab = gain * y
    return on * slab, on * (gain * var_e + off * on * slab * slab), on


@kernel("void(f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8, f8)")
def _posterior(
    y: NDArray, mean: NDArray, var: NDArray, on: NDArray, var_e: NDArray, p: float, var_x: float
) -> None:
    odds = (1 - p) / p
    if var_e.size == 1:  # in a separate loop, the root and two divisions are computed once
        shared = var_e[0]
        for n in range(y.size):
            mean[n], var[n], on[n] = _moments(y[n], odds, var_x, shared)
    else:
        for n in range(y.size):
            mean[n], var[n], on[n] = _moments(y[n], odds, var_x, var_e[n])


@helper
def _bin_of(square: float) -> int:
    """Return a float's leading bits, which grow as its logarithm does."""
    return int(np.float64(square).view(np.int64)) >> (_MANTISSA_BITS - _BIN_BITS)


@kernel("UniTuple(f8[::1], 2)(f8[::1])")
def _reduce(y: NDArray) -> tuple[NDArray, NDArray]:
    energy = 0.0
    for n in range(y.size):
        energy += y[n] * y[n]
    n_bins = _OCTAVES << _BIN_BITS
    top = _bin_of(energy) + 1
    sums = np.zeros((n_bins, 3))
    for n in range(y.size):
        square = y[n] * y[n]
        slot = min(np.uint64(top - _bin_of(square)), np.uint64(n_bins - 1))
        sums[slot, 0] += 1
        sums[slot, 1] += square
        sums[slot, 2] += square * square

    values, weights = np.empty(2 * n_bins), np.empty(2 * n_bins)
    used = 0
    for b in range(n_bins):
        count = sums[b, 0]
        if count:
            mean = sums[b, 1] / count
            spread = min(sqrt(max(sums[b, 2] / count - mean * mean, 0.0)), mean)
            values[used], values[used + 1] = mean - spread, mean + spread
            weights[used] = weights[used + 1] = count / (2 * y.size)
            used += 2
    return values[:used], weights[:used]


@kernel("UniTuple(f8, 4)(f8[::1], f8[::1], f8, f8, f8)")
def _expect(
    squares: NDArray, weights: NDArray, p: float, var_x: float, var_e: float
) -> tuple[float, float, float, float]:
    total = var_x + var_e
    odds, slope = (1 - p) / p * sqrt(total / var_e), var_x / (2 * total * var_e)
    rate = active = idle = 0.0
    likelihood = log(p) - log(2 * pi * total) / 2
    for n in range(squares.size):
        off = odds * _decay(slope * squares[n])
        on = weights[n] / (1 + off)
        rate += on
        active += on * squares[n]
        idle += on * off * squares[n]
        likelihood += weights[n] * (log(1 + off) - squares[n] / (2 * total))
    return rate, active, idle, likelihood
