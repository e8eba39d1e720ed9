"""Stein's estimate of how well a restoration predicts the clean data, on parts of them."""

from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from bgpipe.fitting import gaps
from bgpipe.fitting.spectrum import middle_of
from bgpipe.model import psfs
from bgpipe.model.convolution import transfer_function
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.restoration.restore import Restoration

_SIDE = 64  # of each of several parts of a plane
_WIDE_SAMPLES = 2**17
_PLACES = (0.5, 0.4), (0.15, 0.75), (0.8, 0.15), (0.75, 0.85)  # shares of the way along each axis
_BUSIEST_SIDE = {1: 4096, 2: 96, 3: 24}  # of a single part, besides the PSF's
_BLANK = 3e-3  # a prediction whose variance is below this share of the noise's shows nothing
_NUDGE = 0.1  # the finite difference of Stein's derivative, in draws of the noise


class Prediction(NamedTuple):
    """What a restoration takes the clean data to be, its derivative along a draw, and its facts."""

    values: NDArray
    slope: NDArray
    params: dict[str, float]


class Probe:
    """A part of the data, and one draw of its noise. Samples that cannot be judged are zero."""

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        assert isinstance(problem.noise, Noise)
        self.problem, self.noise = problem, problem.noise
        reach = np.ones(problem.y.ndim, int) if problem.psf is None else np.array(problem.psf.shape)
        self.judged = np.zeros(problem.shape, bool)  # the rim also shows what lies outside the part
        self.judged[tuple(map(slice, reach // 2, problem.shape - reach // 2))] = True
        self.judged &= ~np.isnan(problem.y)
        self.y = np.where(self.judged, problem.y, 0)
        self._deviation = np.sqrt(self.noise.variance_at(np.nan_to_num(problem.y)))
        self._colour = np.sqrt(self.noise.density(problem.shape))
        white = np.random.default_rng(seed).standard_normal(problem.shape)
        self.draw = self._deviation * _filtered(white, self._colour)
        self._known: dict[str, Prediction] = {}

    @cached_property
    def trust(self) -> NDArray | float:
        """Each sample's weight: low beside a bright source, whose misfit is the PSF's doing."""
        if self.problem.psf is None:
            return 1.0
        y, reach = gaps.filled(self.problem.y), self.problem.psf.shape
        height = ndimage.maximum_filter(y - ndimage.uniform_filter(y, reach), reach)
        return 1 / (1 + (psfs.ERROR * height) ** 2 / (np.mean(self._deviation**2) or 1))

    def predict(self, basis: str, psf: NDArray | None = None) -> Prediction:
        """Restore the part with this prior, and another PSF if one is given; blur it again."""
        if psf is None and basis in self._known:
            return self._known[basis]
        problem = self.problem if psf is None else replace(self.problem, psf=psf)
        results = [
            Restoration(replace(problem, y=y), self.noise).solved(basis, 99, Monitor())
            for y in (problem.y, problem.y + _NUDGE * self.draw)
        ]
        blur = np.ones(()) if problem.psf is None else transfer_function(problem.psf, problem.shape)
        plain, nudged = (self.judged * _filtered(result.x, blur) for result in results)
        prediction = Prediction(plain, (nudged - plain) / _NUDGE, results[0].params)
        return prediction if psf is not None else self._known.setdefault(basis, prediction)

    def risk(self, prediction: Prediction) -> float:
        """Return the mean squared error over the noise's variance, up to a constant."""
        total = np.sum((self.y - prediction.values) ** 2) + 2 * np.vdot(self.draw, prediction.slope)
        return float(total / (np.sum(self.judged * self._deviation**2) or 1))

    def is_blank(self, prediction: Prediction) -> bool:
        """Say whether nothing in a prediction stands out from the noise."""
        values = prediction.values[self.judged]
        return not values.size or values.var() < _BLANK * np.mean(self._deviation**2)

    def variance_of(self, weights: NDArray) -> float:
        """Return the variance of the noise's inner product with these weights."""
        return float(np.sum(_filtered(self._deviation * weights, self._colour) ** 2))


def probes(whole: Restoration) -> list[Probe]:
    """Return a few parts spread over a plane, or the busiest if the data are small or blurred.

    A PSF needs room, and deblurring errs most where there is most to sharpen.
    """
    shape, psf = np.array(whole.y.shape), whole.problem.psf
    reach = np.array(0 if psf is None else psf.shape)
    sides, overlap = np.minimum(shape, _BUSIEST_SIDE[shape.size] + 2 * reach), None
    places, count = list(product(np.linspace(0, 1, 5), repeat=shape.size)), 1
    if psf is None and whole.y.size >= 4 * len(_PLACES) * _SIDE**2:
        sides, places, count = np.minimum(shape, _SIDE), list(_PLACES), len(_PLACES)
    elif psf is not None and np.any(sides < shape):  # then there are data to spare for a fade
        overlap = np.minimum(reach, shape // 4)
        sides = overlap + [fft.prev_fast_len(n, real=True) for n in sides - overlap]
    starts = {tuple(((shape - sides) * place).astype(int)) for place in places}
    parts = [tuple(map(slice, start, start + sides)) for start in sorted(starts)]
    parts = [part for part in parts if whole.missing[part].mean() < 0.5]
    parts.sort(key=lambda part: -np.square(np.diff(whole.y[part])).sum())
    return [
        Probe(_looped(whole.part(part), overlap), seed) for seed, part in enumerate(parts[:count])
    ]


def wide_probe(whole: Restoration) -> Probe:
    """Return a part that is large enough to show faint fringes as the whole does."""
    return Probe(whole.part(middle_of(whole.y.shape, _WIDE_SAMPLES, (1,) * whole.y.ndim)))


def _looped(part: Problem, overlap: NDArray | None) -> Problem:
    """Fade each end of a blurred part into the other, so that it is periodic and needs no margin.

    A slow fade between two blurred scenes is itself nearly a blurred scene.
    """
    if overlap is None:
        return part

    def joined(values: NDArray) -> NDArray:
        for axis, n in enumerate(overlap):
            head, body, tail = np.split(
                np.moveaxis(values, axis, -1), [n, values.shape[axis] - n], -1
            )
            fade = tail + np.sin(np.pi / 2 * (np.arange(n) + 0.5) / n) ** 2 * (head - tail)
            values = np.moveaxis(
                np.concatenate([fade[..., n // 2 :], body, fade[..., : n // 2]], -1), -1, axis
            )
        return np.ascontiguousarray(values)

    noise = part.noise
    if isinstance(noise, Noise) and np.ndim(noise.variance):
        noise = replace(noise, variance=joined(np.asarray(noise.variance)))
    return replace(part, y=joined(part.y), noise=noise, boundary="periodic")


def _filtered(values: NDArray, response: NDArray) -> NDArray:
    return fft.irfftn(fft.rfftn(values) * response, values.shape) if response.ndim else values
