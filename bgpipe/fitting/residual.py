"""Checking what was removed against the noise: giving back what is not noise, and saying so."""

from math import log

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.fitting.spectrum import middle
from bgpipe.model.noise import Noise
from bgpipe.model.problem import IMAGE_BASES, Problem
from bgpipe.model.result import Result

_SAMPLES = 2**16  # that a check looks at
_FALSE_LINE = 1e-4  # the chance that noise alone shows a spectral line


def lines_in(residual: NDArray, variance: float, noise: Noise) -> NDArray | float:
    """Return the tones or fringes in a residual: too faint at any one place, but plain overall."""
    for part in (middle(residual, _SAMPLES, (1,) * residual.ndim), residual):
        shape = tuple(fft.next_fast_len(length, real=True) for length in part.shape)
        spectrum = fft.rfftn(part, shape)
        power = np.square(np.abs(spectrum)) / (part.size * variance * noise.density(shape))
        # A fitted spectrum is less sure than a fitted level.
        limit = log(power.size / _FALSE_LINE) * (1 if noise.spectrum is None else 3)
        if power.max() <= limit:
            return 0.0
    lines = fft.irfftn(spectrum * (power > limit) * (1 - 1 / power.clip(1)), shape)
    return lines[tuple(map(slice, residual.shape))]


def remarks(problem: Problem, result: Result) -> list[str]:
    """Say in plain words what does not fit, and what to try."""
    y, x = (values.ravel()[:: 4 * values.size // _SAMPLES | 1] for values in (problem.y, result.x))
    seen, noise = ~np.isnan(y), result.noise
    said: list[str] = []
    y, x, variance = y[seen], x[seen], result.params["var_e"]
    if y.size < 64 or not np.ptp(y):
        return said
    if noise.is_clipped and np.mean((y <= noise.clip[0]) | (y >= noise.clip[1])) > 0.01:
        said.append(
            "Over 1% of the samples are clipped. What lay beyond the range is not recovered."
        )
    if not problem.is_denoising:
        return said
    # Shot noise is judged against each sample's own, or a few bright peaks would decide.
    local = noise.variance_at(x) if noise.gain and not np.ndim(noise.variance) else variance
    removed = np.mean((y - x) ** 2 / np.maximum(local, 1e-6 * variance))
    if x.var() < 0.02 * y.var():
        said.append(
            "Nothing stands out from the noise, so the result is nearly constant. "
            "If the signal itself looks like noise, give the noise's variance as var_e."
        )
    elif result.basis in IMAGE_BASES and removed < 0.3 and variance > 1e-9 * y.var():
        said.append(
            "Noise could hardly be told from the signal, so the data were mostly kept. "
            "If the noise is stronger or is correlated, describe it with var_e or noise."
        )
    return said


def psf_remarks(change: str | None) -> list[str]:
    """Say how the PSF was changed, if it was, and how to stop that."""
    return [f"The PSF {change}. To use it as it is, give the noise as var_e."] if change else []
