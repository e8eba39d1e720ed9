"""Restoration of images, volumes and smooth signals with one prior."""

from dataclasses import replace
from math import e

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from bgpipe.fitting import gaps
from bgpipe.fitting.dark import dark_level, sky
from bgpipe.fitting.residual import lines_in
from bgpipe.fitting.spectrum import Periodogram, Spectrum, in_unit_power
from bgpipe.model.convolution import peak_gain
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem, extend
from bgpipe.model.result import Result
from bgpipe.priors.image import Above, LearnedPrior, Prior, WaveletPrior
from bgpipe.priors.spread import Spread
from bgpipe.priors.tunings import SCHEDULES, WAVELETS
from bgpipe.solvers.constant import mean_of, sharp_constant
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.restoration import bright
from bgpipe.solvers.restoration.blur import BlurStep
from bgpipe.solvers.restoration.loop import alternate

_MARGIN = {1: 24, 2: 24, 3: 6}  # samples between the mirrored edges, by the number of axes
_BLURRED_MARGIN = {1: 24, 2: 12, 3: 6}  # the same, on top of the PSF's size
_MIN_NOISE = 1e-10  # relative to the data's variance, for float32's sake
_RIM_PRECISION = 1e-5  # relative to the power of the outermost samples
_DEEPER = (2,) * 7  # further levels for a trace's correlated noise, much of which may be slow
_SHOT_WINDOW = 9  # samples across which a deblurring step spreads shot noise
_LEAST_DENSITY = 0.03  # of correlated noise under blur; an inverse would trust less too far
_GAP_PASSES = 3  # of shrinkage, and then filling the gaps with the estimate
_LEAST_SHARE = 0.4  # the least variance, over the mean; or quiet samples would keep their noise


class Restoration:
    """The data with mean 0 and power 1, and their noise in those units.

    If the problem did not give the noise, blur may refine its level.
    """

    def __init__(self, problem: Problem, noise: Noise) -> None:
        if problem.psf is not None and noise.spectrum is not None:
            noise = replace(noise, spectrum=np.maximum(noise.unit_spectrum, _LEAST_DENSITY))
        self.problem, self.noise, self.missing = problem, noise, np.isnan(problem.y)
        data = gaps.filled(problem.y)
        self.local, level, self.floor = _local_variance(data, noise)
        if self.local is not None and problem.shared and problem.shared.variance:
            ratio, level = level / problem.shared.variance, problem.shared.variance
            self.local, self.floor = self.local * ratio, self.floor * ratio
        if problem.psf is not None and noise.is_clipped:  # the bias must go before the blur does
            smooth = ndimage.uniform_filter(data, 5)
            data = data + noise.unclipped(smooth) - smooth
        self.offset = mean_of(data)
        self.y, self.unit = in_unit_power(data - self.offset)
        self.has_lines = False  # whether the last denoising gave back tones or fringes
        self.mismatch = 1.0  # a factor on the noise's variance, for an inexact PSF
        self.inner = tuple(map(slice, data.shape))
        self.is_periodic = problem.psf is not None and problem.boundary == "periodic"
        self.level, self.variance = level, max(level / self.unit**2, self._least_noise())
        if problem.psf is not None:
            self.gain = peak_gain(problem.psf)
            self.psf = problem.psf / self.gain
            self.spectrum = self._fit_spectrum()

    def solved(self, basis: str, max_iter: int, monitor: Monitor) -> Result:
        """Return the result of ``"stationary"`` or of ``"learned"``."""
        if self.problem.psf is None:
            return self._denoised(basis, monitor)
        return self._deblurred(basis, max_iter, monitor)

    def with_psf(self, psf: NDArray) -> "Restoration":
        """Return the same data and noise behind another blur."""
        other = Restoration(replace(self.problem, psf=psf, noise=self.noise), self.noise)
        other.mismatch = self.mismatch
        return other

    def part(self, where: tuple[slice, ...]) -> Problem:
        """Return the problem of a part of the data, with its noise given."""
        y, noise = np.ascontiguousarray(self.problem.y[where]), self.noise_in(where)
        return replace(self.problem, y=y, boundary="unknown", noise=noise, nonnegative=False)

    def noise_in(self, where: tuple[slice, ...], factor: float = 1.0) -> Noise:
        """Return a multiple of the noise that is allowed for in a part, as it was stored."""
        noise, factor = self.noise, factor * self.mismatch
        if noise.is_clipped or np.ndim(noise.variance):
            assert self.local is not None
            variance = self.level * self.local[where].clip(self.floor)
            return Noise(factor * variance, spectrum=noise.spectrum)
        return noise.times(factor)

    def _denoised(self, basis: str, monitor: Monitor) -> Result:
        grid = self.y.shape if basis == "learned" else self._grid()  # the network knows its edges
        prior, padded = self._prior(basis, "denoise", grid, self.local), extend(self.y, grid)
        holes = extend(self.missing, grid) if self.missing.any() else None
        for _ in range(1 if holes is None or basis == "learned" else _GAP_PASSES):
            x = prior(padded, self.variance * self.noise.density(grid))
            monitor.record(**prior.facts)
            if holes is not None:
                padded[holes] = x[holes]
        x = x[self.inner]
        x += (lines := lines_in(padded[self.inner] - x, self.variance, self.noise))
        self.has_lines = bool(np.ndim(lines))
        x = np.multiply(x, self.unit, dtype=float)
        x += self.offset
        return self._result(self.noise.unclipped(x), basis, prior, monitor)

    def _deblurred(self, basis: str, max_iter: int, monitor: Monitor) -> Result:
        grid, schedule = self._grid(), SCHEDULES[self.y.ndim, "deblur", basis]
        excess, share, local = np.full(grid, np.inf, np.float32), 1.0, None
        excess[self.inner] = 0
        if np.ndim(self.noise.variance):  # it may jump between samples, so they are weighed
            assert self.local is not None
            share = float(np.clip(2 * self.floor, _LEAST_SHARE, 1))
            excess[self.inner] = np.maximum(self.local / share - 1, 0)
        elif self.local is not None:  # shot noise varies slowly, so the prior is told its level
            local = ndimage.uniform_filter(self.local, _SHOT_WINDOW)
        excess[self.inner][self.missing] = np.inf
        step = BlurStep(
            extend(self.y, grid),
            self.psf,
            self.spectrum.signal(grid),
            self.mismatch * self.variance * self.noise.density(grid),
            excess,
            share,
        )
        prior = self._prior(basis, "deblur", grid, local)
        if (dark := self._dark_level()) is not None:
            floor = np.asarray((dark - self.offset) / self.unit / self.psf.sum())
            prior = Above(prior, extend(floor, grid) if floor.ndim else floor, self.psf.shape)
        x = alternate(step, prior, schedule, max_iter, monitor)
        if isinstance(prior, Above) and self.psf.min() >= 0:
            variance = np.float32(self.mismatch * self.variance * share) * (1 + excess)
            if local is not None and self.local is not None:
                # Read from the sample itself too, so that a lone photon is not significant.
                near = ndimage.uniform_filter(self.local, 3)
                variance[self.inner] *= np.maximum(near, self.local).clip(self.floor)
            total, level = np.float32(self.psf.sum()), prior.level
            x = level + bright.fitted(
                x - level, step.y / total - level, variance / total**2, self.psf / total
            )
        x = np.multiply(x[self.inner], self.unit / self.gain, dtype=float)
        x += sharp_constant(self.offset, self.problem.psf)
        if dark is not None:  # which rounding may have crossed
            np.maximum(x, sharp_constant(dark, self.problem.psf), out=x)
        result = self._result(x, basis, prior, monitor)
        return result if max_iter >= schedule.length else replace(result, converged=False)

    def _dark_level(self) -> float | NDArray | None:
        if self.problem.shared:
            return self.problem.shared.dark
        data = self.y * np.float64(self.unit) + self.offset
        dark = dark_level(data, self.psf, self.noise, self.problem.nonnegative)
        # Zero is no bound under a bright sky, and stars would be ringed down to it.
        if dark == 0 and (background := sky(data, self.psf)) is not None:
            return background.clip(0)
        return dark

    def _least_noise(self) -> float:
        """Return the variance below which rounding, or the scene beyond the frame, takes over."""
        if self.is_periodic or self.problem.psf is None:
            return _MIN_NOISE
        rims = (self.y.take([0, -1], axis) for axis in range(self.y.ndim))
        return max(_MIN_NOISE, *(_RIM_PRECISION * float(np.mean(rim**2)) for rim in rims))

    def _fit_spectrum(self) -> Spectrum:
        if common := self.problem.shared:
            return Spectrum(common.scale / self.unit**2, common.slope, self.variance, 0.0)
        noise, level = self.noise, self.variance
        # Blur lays white noise bare, so the spectrum may correct the first estimate.
        is_free = (
            not (isinstance(self.problem.noise, Noise) or noise.gain) and noise.spectrum is None
        )
        slack = e**2 if is_free else 1
        spectrum = Periodogram(self.y, self.psf, self.is_periodic, noise=noise).fit(
            (max(level / slack, min(level, self._least_noise())), level * slack)
        )
        if is_free:
            self.variance, self.level = spectrum.var_e, spectrum.var_e * self.unit**2
            self.noise = replace(noise, variance=self.level)
        return spectrum

    def _grid(self) -> tuple[int, ...]:
        """Return a periodic grid with room for the unseen scene and for mirrored edges."""
        shape, psf = self.y.shape, self.problem.psf
        if self.is_periodic:
            return shape
        reach = (0,) * len(shape) if psf is None else psf.shape
        margin = _MARGIN[len(shape)] if psf is None else _BLURRED_MARGIN[len(shape)]
        sizes = [n + k + min(n, margin) for n, k in zip(shape, reach, strict=True)]
        return (*map(fft.next_fast_len, sizes[:-1]), fft.next_fast_len(sizes[-1], real=True))

    def _prior(self, basis: str, job: str, grid: tuple[int, ...], local: NDArray | None) -> Prior:
        seen = 1 - np.count_nonzero(self.missing) / self.y.size
        spread = Spread(local if local is None else extend(local, grid), self.floor, seen)
        if basis == "learned" and self.y.any():  # a constant must come back exactly
            return LearnedPrior(spread, job)
        wavelets = WAVELETS[len(grid), job]
        taps = wavelets.taps + _DEEPER * (len(grid) == 1 and self.noise.spectrum is not None)
        depth = max(1, max(self.y.shape).bit_length() - 2)
        return WaveletPrior(grid, wavelets._replace(taps=taps[:depth]), spread)

    def _result(self, x: NDArray, basis: str, prior: Prior, monitor: Monitor) -> Result:
        params = prior.facts | {"var_e": self.variance * self.unit**2}
        return monitor.result(x, params=params, basis=basis, noise=self.noise)


def _local_variance(y: NDArray, noise: Noise) -> tuple[NDArray | None, float, float]:
    """Return each sample's variance over their mean, that mean, and the least such ratio.

    Shot noise is read from the samples themselves, and not from an estimate: a lone photon then
    brings its own variance, and is not taken for a feature.
    """
    if noise.is_uniform:
        return None, float(noise.variance), 1.0
    if noise.is_clipped:
        variance = noise.stored_variance(ndimage.uniform_filter(y, 3))
    else:
        variance = noise.variance + noise.gain * (y - noise.dark)
    level = float(np.maximum(variance, 0).mean()) or 1e-300
    least = variance.min() if noise.is_clipped or not noise.gain else np.min(noise.variance)
    return (variance / level).astype(np.float32), level, max(least / level / 2, 1e-6)
