"""The noise of a measurement."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isfinite

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.special import ndtr


@dataclass(frozen=True, eq=False, repr=False)
class Noise:
    """Noise of variance ``variance + gain·(s − dark)`` around a signal s, then clipped.

    Attributes
    ----------
    variance : float or numpy.ndarray
        The variance at the dark level, which is the read noise's; or one for each sample.
    gain : float
        The data's units for one photon.
    dark : float
        The level below which the variance falls no further. Data show only the darkest level that
        they hold, so a fitted `variance` includes the shot noise of any background light.
    spectrum : numpy.ndarray or None
        The relative spectral density, with the signal's axes, at frequencies spaced evenly from 0
        to ½ along each. Its scale does not matter. None is white.
    clip : tuple of float
        The least and the greatest value that could be stored.
    """

    variance: float | NDArray
    gain: float = 0.0
    dark: float = 0.0
    spectrum: NDArray | None = None
    clip: tuple[float, float] = (-inf, inf)

    def __post_init__(self) -> None:
        for name in ("variance", "gain", "spectrum"):
            if (value := getattr(self, name)) is not None:
                array = np.asarray(value, float)
                if not (np.isfinite(array).all() and array.min(initial=0) >= 0):
                    raise ValueError(f"the noise's {name} must be finite and at least 0")
                object.__setattr__(self, name, array if array.ndim else float(array))
        if self.spectrum is not None and not (np.ndim(self.spectrum) and self.spectrum.any()):
            raise ValueError("the noise's spectrum must be an array that is not all zero")
        if np.ndim(self.variance) and self.is_clipped:
            raise ValueError("noise with a variance for each sample cannot also be clipped")
        if not (isfinite(self.dark) and self.clip[0] < self.clip[1]):
            raise ValueError("the noise's dark must be finite, and its clip a (low, high) pair")

    @property
    def is_uniform(self) -> bool:
        """Whether every sample has the same variance."""
        return not (np.ndim(self.variance) or self.gain or self.is_clipped)

    @property
    def is_white(self) -> bool:
        """Whether it is also independent from sample to sample."""
        return self.is_uniform and self.spectrum is None

    @property
    def is_clipped(self) -> bool:
        """Whether either end of the range is finite."""
        return isfinite(self.clip[0]) or isfinite(self.clip[1])

    def times(self, factor: float) -> "Noise":
        """Return noise whose variance is so many times this one's."""
        return replace(self, variance=factor * self.variance, gain=factor * self.gain)

    def variance_at(self, signal: ArrayLike) -> NDArray:
        """Return the variance around a signal, before clipping."""
        return self.variance + self.gain * np.maximum(np.subtract(signal, self.dark), 0)

    def stored_moments(self, signal: NDArray) -> tuple[NDArray, NDArray]:
        """Return the mean and the variance of what is stored, taking the noise as Gaussian."""
        deviation = np.sqrt(self.variance_at(signal)) + 1e-150
        low, high = (np.clip((bound - signal) / deviation, -9, 9) for bound in self.clip)
        mean, variance = clipped_moments(low, high)
        return np.clip(signal + deviation * mean, *self.clip), deviation**2 * variance

    def unclipped(self, means: NDArray) -> NDArray:
        """Return the signal, within the range, whose stored values have these means."""
        if not self.is_clipped:
            return means
        signal, stored, _ = self._table(means)
        return np.interp(means, stored, signal)

    def stored_variance(self, means: NDArray) -> NDArray:
        """Return the variance of stored values that have these means."""
        if not self.is_clipped:
            return self.variance_at(means)
        _, stored, variance = self._table(means)
        return np.interp(means, stored, variance)

    def _table(self, means: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        reach = 4 * np.sqrt(self.variance_at(means.max()))
        low, high = np.clip([means.min() - reach, means.max() + reach], *self.clip)
        signal = np.linspace(low, high, 512)
        return signal, *self.stored_moments(signal)

    def density(self, grid: tuple[int, ...]) -> NDArray | float:
        """Return the density of mean 1, laid out as by ``scipy.fft.rfftn``."""
        if self.spectrum is None:
            return 1.0
        values = np.log(np.maximum(self.unit_spectrum, 1e-12), dtype=np.float32)
        for axis, n in enumerate(grid):
            frequencies = fft.rfftfreq(n) if axis == len(grid) - 1 else np.abs(fft.fftfreq(n))
            place = 2 * frequencies * (values.shape[axis] - 1)
            below = place.astype(int)
            share = (place - below).astype(np.float32).reshape(-1, *[1] * (len(grid) - 1 - axis))
            values = (1 - share) * values.take(below, axis) + share * values.take(
                below + 1, axis, mode="clip"
            )
        return np.exp(values)

    @cached_property
    def correlation(self) -> list[float]:
        """The correlation between neighbours along each axis; empty if the noise is white."""
        if self.spectrum is None:
            return []
        waves = np.meshgrid(
            *(np.cos(np.linspace(0, np.pi, n)) for n in self.spectrum.shape), indexing="ij"
        )
        return [mean_over_frequencies(self.unit_spectrum * wave) for wave in waves]

    def sample(self, clean: ArrayLike, rng: np.random.Generator) -> NDArray:
        """Return a measurement of a signal: Poisson photons and Gaussian read noise, clipped."""
        clean = np.asarray(clean, float)
        error = np.sqrt(self.variance) * rng.standard_normal(clean.shape)
        if self.gain:
            photons = np.maximum(clean - self.dark, 0) / self.gain
            error += self.gain * (rng.poisson(photons) - photons)
        if self.spectrum is not None:
            error = fft.irfftn(fft.rfftn(error) * np.sqrt(self.density(clean.shape)), clean.shape)
        return np.clip(clean + error, *self.clip)

    @cached_property
    def unit_spectrum(self) -> NDArray:
        """The spectrum, scaled to a mean of 1."""
        assert self.spectrum is not None
        return self.spectrum / mean_over_frequencies(self.spectrum)

    def __str__(self) -> str:
        deviations = np.sqrt([np.min(self.variance), np.max(self.variance)])
        parts = ["standard deviation " + " to ".join(dict.fromkeys(f"{d:.4g}" for d in deviations))]
        if self.gain:
            parts[0] += f" at level {self.dark:.4g}"
            parts.append(f"shot noise of gain {self.gain:.3g} above that")
        if self.spectrum is not None:
            parts.append(
                "neighbours correlated by " + " and ".join(f"{c:.2f}" for c in self.correlation)
            )
        if self.is_clipped:
            parts.append("clipped at " + " and ".join(f"{b:g}" for b in self.clip if isfinite(b)))
        return ", ".join(["white"] * self.is_white + parts)

    def __repr__(self) -> str:
        return f"<Noise: {self}>"


def clipped_moments(low: NDArray | float, high: NDArray | float) -> tuple[NDArray, NDArray]:
    """Return the mean and the variance of a standard Gaussian that is clipped to an interval."""
    below, above = ndtr(low), ndtr(-high)
    at_low, at_high = (np.exp(-np.square(end) / 2) / np.sqrt(2 * np.pi) for end in (low, high))
    mean = low * below + high * above + at_low - at_high
    square = low**2 * below + high**2 * above + 1 - below - above + low * at_low - high * at_high
    return mean, np.maximum(square - mean**2, 0)


def mean_over_frequencies(density: NDArray) -> float:
    """Average a density that is given from frequency 0 to ½ along each axis."""
    for n in density.shape:
        density = np.trapezoid(density, dx=1 / (n - 1), axis=0) if n > 1 else density[0]
    return float(density)
