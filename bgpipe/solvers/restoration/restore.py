"""Restoration of natural images, volumes and smooth signals."""

from dataclasses import replace
from functools import partial
from math import e

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from bgpipe.fitting import gaps
from bgpipe.fitting.mismatch import mismatch_factor
from bgpipe.fitting.residual import lines_in
from bgpipe.fitting.spectrum import Periodogram, in_unit_power, middle
from bgpipe.model.convolution import peak_gain
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem, extend
from bgpipe.model.result import Result
from bgpipe.model.stationary import Stationary
from bgpipe.priors.shrinkage import Spread, shrink
from bgpipe.priors.tunings import TUNINGS, Tuning
from bgpipe.solvers.constant import mean_of, sharp_constant
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.restoration.deblurring import STAGES, deblur

BASIS = "stationary"
_MARGIN = {1: 24, 2: 24, 3: 6}  # samples between the mirrored edges, by the number of axes
_MIN_NOISE = 1e-10  # relative to the data's variance, for float32's sake
_DEEPER = (2,) * 7  # further levels for a trace's correlated noise, much of which may be slow
_GAP_PASSES = 3  # of shrinking, and then filling the gaps with the estimate


def restore(
    problem: Problem,
    noise: Noise,
    max_iter: int,
    monitor: Monitor,
    tuning: Tuning | None = None,
) -> Result:
    """Restore data under this noise; if the problem did not give it, blur may refine its level.

    Denoising is one shrinkage of the translation-invariant coefficients. Deblurring alternates it
    with a regularised inverse of the residual, each band at the noise that the inverse leaves.
    """
    if problem.psf is None:
        return _Restoration(problem, noise, tuning).denoised(monitor)
    return _Restoration(problem, noise, tuning).deblurred(max_iter, monitor)


class _Restoration:
    """The data with mean 0 and power 1, mirrored into a periodic grid, and their noise there."""

    def __init__(self, problem: Problem, noise: Noise, tuning: Tuning | None) -> None:
        self.problem, self.noise, self.missing = problem, noise, np.isnan(problem.y)
        data, psf, shape = gaps.filled(problem.y), problem.psf, problem.shape
        self.tuning = tuning or TUNINGS[data.ndim, psf is not None]
        local, level, floor = _local_variance(data, noise)
        if psf is not None and noise.is_clipped:  # the bias must be gone before the blur is undone
            smooth = ndimage.uniform_filter(data, 5)
            data = data + noise.unclipped(smooth) - smooth
        self.offset = mean_of(data)
        self.y, self.unit = in_unit_power(data - self.offset)
        self.variance = max(level / self.unit**2, _MIN_NOISE)

        self.is_periodic, self.grid = psf is not None and problem.boundary == "periodic", shape
        if not self.is_periodic:
            reach = (0,) * data.ndim if psf is None else psf.shape
            sizes = [n + k + min(n, _MARGIN[data.ndim]) for n, k in zip(shape, reach, strict=True)]
            self.grid = tuple(fft.next_fast_len(n, real=True) for n in sizes)
        self.inner = tuple(map(slice, shape))
        self.colour = noise.density(self.grid)

        taps = self.tuning.taps + _DEEPER * (data.ndim == 1 and noise.spectrum is not None)
        frame = Stationary(self.grid, taps[: max(1, max(shape).bit_length() - 2)])
        seen = 1 - np.count_nonzero(self.missing) / data.size
        spread = Spread(local if local is None else extend(local, self.grid), floor, seen)
        self.prior = partial(shrink, frame, rule=self.tuning.rule, spread=spread)

    def denoised(self, monitor: Monitor) -> Result:
        padded = extend(self.y, self.grid)
        holes = extend(self.missing, self.grid) if self.missing.any() else None
        for _ in range(1 if holes is None else _GAP_PASSES):
            x, p = self.prior(padded, self.variance * self.colour)
            monitor.record(p=p)
            if holes is not None:
                padded[holes] = x[holes]
        x = x[self.inner]
        x += lines_in(padded[self.inner] - x, self.variance, self.noise)
        x = np.multiply(x, self.unit, dtype=float)
        x += self.offset
        return self._result(self.noise.unclipped(x), monitor, p=p)

    def deblurred(self, max_iter: int, monitor: Monitor) -> Result:
        assert self.problem.psf is not None
        gain, is_fitted = peak_gain(self.problem.psf), not isinstance(self.problem.noise, Noise)
        psf, level = self.problem.psf / gain, self.variance * float(np.max(self.colour))
        # Blur lays white noise bare, so the spectrum may correct the first estimate.
        slack = e**2 if is_fitted and self.noise.spectrum is None and not self.noise.gain else 1
        spectrum = Periodogram(self.y, psf, self.is_periodic).fit((level / slack, level * slack))
        if slack > 1:
            self.variance = spectrum.var_e
            self.noise = replace(self.noise, variance=spectrum.var_e * self.unit**2)
        mismatch = (
            mismatch_factor(middle(self.y, 2**18, psf.shape), psf, spectrum) if is_fitted else 1.0
        )

        unseen = np.ones(self.grid, bool)
        unseen[self.inner] = self.missing
        densities = spectrum.signal(self.grid), self.variance * mismatch * self.colour
        padded, schedule = extend(self.y, self.grid), self.tuning.schedule
        x, p = deblur(padded, unseen, psf, *densities, self.prior, schedule, max_iter, monitor)
        x = np.multiply(x[self.inner], self.unit / gain, dtype=float)
        x += sharp_constant(self.offset, self.problem.psf)
        result = self._result(x, monitor, p=p, mismatch=mismatch)
        return result if max_iter >= STAGES else replace(result, converged=False)

    def _result(self, x: NDArray, monitor: Monitor, **params: float) -> Result:
        params["var_e"] = self.variance * self.unit**2
        return monitor.result(x, params=params, basis=BASIS, noise=self.noise)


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
