"""The PSF under an image prior: a given one's width and shape, and an unknown Gaussian."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting import psf_error
from bgpipe.fitting.noise import first_guess
from bgpipe.fitting.spectrum import Periodogram, busiest
from bgpipe.model import psfs
from bgpipe.model.convolution import peak_gain
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.restoration.restore import Restoration
from bgpipe.solvers.restoration.risk import probes

_SAMPLES = 2**16  # that a PSF is judged on
_STEP, _MOST_STEPS = 2 ** (1 / 6), 9  # between the widths that are tried, and from a start
_CLEARLY = 1e-3  # the fall in cost, in nats a sample, for which a width is changed
_SURELY = 6e-3  # and the whole fall for which a given PSF is changed
_GROSSLY = 0.15  # a fall in the spectrum's cost that a misread noise seldom gives
_UNFIT = 2.0  # half of Stein's risk, which is ½ for a perfect restoration
_CLEAR_MISMATCH = 3.0  # a factor on the noise's variance that exact PSFs seldom reach
# Factors on the noise in each round of correcting a PSF. An oversmoothed scene cannot absorb the
# PSF's error, which then shows in the misfit.
_CAUTION = 8, 4, 2
_MOST_TAPS = 2000  # of a PSF whose shape is corrected; the work grows as their cube


def checked(whole: Restoration, basis: str) -> tuple[Restoration, str | None]:
    """Mend the PSF where the data clearly ask for it, and say how.

    It is never widened: too narrow a PSF only sharpens less, and the scene may itself be soft.
    """
    assert whole.problem.psf is not None
    psf: NDArray = whole.problem.psf
    where = busiest(whole.y, _SAMPLES, psf.shape)
    part = whole.part(where)
    if (
        not np.greater(part.shape, 1.5 * np.array(psf.shape) * np.greater(psf.shape, 1)).all()
        or whole.missing[where].mean() > 0.5
    ):
        return whole, None

    scaled = cache(lambda k: psfs.rescaled(psf, _STEP**k) if k else psf)
    spectral = cache(lambda k: _spectral_cost(whole, where, scaled(k)))
    # Under a PSF that is far too wide both costs are erratic, so small steps would not get out.
    is_far = min(spectral(-_MOST_STEPS), spectral(-2 * _MOST_STEPS)) < spectral(0) - _GROSSLY
    if is_far or spectral(-1) < spectral(0) + _CLEARLY:
        risk_under = _risk_under(whole, basis)
        risk = cache(lambda k: risk_under(scaled(k)))

        def cost(k: int) -> float:
            return spectral(k) + risk(k)

        # A drawing's spectrum can mislead, so the restoration must fail to fit the data too.
        is_far = is_far and max(risk(0), risk(-1)) > _UNFIT
        start = min(range(-2 * _MOST_STEPS, 0, 3), key=spectral) if is_far else 0
        steps = start + _descend(lambda k: cost(min(start + k, 0)), (-1, 1))
        if (is_far and steps < 0) or cost(steps) < cost(0) - _SURELY:
            narrowed = whole.with_psf(scaled(steps))
            return narrowed, f"is too wide for the data, so it was narrowed to {_STEP**steps:.0%}"

    densest = whole.spectrum.var_e * float(np.max(whole.noise.density(part.shape)))
    spectrum = whole.spectrum._replace(var_e=densest)
    whole.mismatch = psf_error.mismatch(whole.y[where], whole.psf, spectrum)
    if whole.noise.spectrum is not None and whole.mismatch**2 > _CLEAR_MISMATCH:
        # The PSF's error follows the scene, so most of it was read as correlated noise.
        return checked(Restoration(whole.problem, first_guess(whole.problem.y)[0]), basis)
    if whole.mismatch < _CLEAR_MISMATCH or psf.size > _MOST_TAPS:
        return whole, None
    for caution in _CAUTION:
        trial = Restoration(replace(part, psf=psf), whole.noise_in(where, caution))
        psf = psf_error.corrected(psf, trial.solved("stationary", 99, Monitor()).x, part.y)
    remark = "does not match the data, so it was corrected and less was sharpened"
    return whole.with_psf(psf), remark


def unknown_gaussian(problem: Problem, noise: Noise, basis: str) -> NDArray:
    """Return the Gaussian of least cost. Its axes differ only where the data clearly say so."""
    ndim, widest = problem.y.ndim, (np.array(problem.shape) - 1) // 2 / 4.01

    def gaussian(steps: NDArray | int) -> NDArray:
        return psfs.gaussian(np.minimum(_STEP**steps * np.ones(ndim), widest))

    whole = Restoration(replace(problem, psf=gaussian(0)), noise)
    most = int(np.log(min(widest.max(), 30)) / np.log(_STEP))
    where = busiest(whole.y, _SAMPLES, whole.psf.shape)
    costs = {k: _spectral_cost(whole, where, gaussian(k)) for k in range(-6, max(most, -5), 2)}
    # Where the data cannot tell widths apart, the narrowest does least harm.
    steps = np.full(ndim, min(k for k in costs if costs[k] < min(costs.values()) + _CLEARLY / 10))
    whole = whole.with_psf(gaussian(steps + 2))
    where = busiest(whole.y, _SAMPLES, whole.psf.shape)
    risk = _risk_under(whole, basis)

    @cache
    def cost(*steps: int) -> float:
        return _spectral_cost(whole, where, psf := gaussian(np.array(steps))) + risk(psf)

    def moved(start: NDArray, direction: NDArray, least: float) -> NDArray:
        count = _descend(lambda k: cost(*start + k * direction), (-1, 1), least)
        return start + count * direction

    steps = moved(steps, np.ones(ndim, int), _CLEARLY / 10)
    for axis in [*np.eye(ndim, dtype=int)] * 2 if ndim > 1 else ():
        steps = moved(steps, axis, _CLEARLY / 10 if np.ptp(steps) else 3 * _CLEARLY)
    return gaussian(steps)


def _risk_under(whole: Restoration, basis: str) -> Callable[[NDArray], float]:
    """Return half of Stein's risk under a PSF, which adds to its spectral cost in nats a sample.

    The spectrum alone takes a soft scene for a wide blur; the risk also sees the edges.
    """
    parts = probes(whole)

    def cost(psf: NDArray) -> float:
        risks = (
            part.risk(part.predict(basis, None if psf is whole.problem.psf else psf))
            for part in parts
        )
        return sum(risks) / 2

    return cost


def _spectral_cost(whole: Restoration, where: tuple[slice, ...], psf: NDArray) -> float:
    y, level = whole.y[where], whole.spectrum.var_e
    periodic = whole.is_periodic and y.size == whole.y.size
    periodogram = Periodogram(y, psf / peak_gain(psf), periodic, taper=0.5, noise=whole.noise)
    return periodogram.fit((level / 2, 2 * level)).cost


def _descend(cost: Callable[[int], float], ways: tuple[int, ...], least: float = _CLEARLY) -> int:
    """Step from 0 in one of these ways, for as long as each step lowers the cost by the `least`."""
    cost, place = cache(cost), 0
    for way in ways:
        while abs(place) < _MOST_STEPS and cost(place + way) < cost(place) - least:
            place += way
    return place
