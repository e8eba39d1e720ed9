"""Families of PSFs. Each has its centre at index ``n // 2``."""

from collections.abc import Sequence
from functools import reduce
from math import ceil, log

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.convolution import gaussian_psf, is_wavelet

FAMILIES = "gaussian", "exponential", "pulse"  # that `deconvolve` can estimate
FWHM = (8 * log(2)) ** 0.5  # a Gaussian's full width at half maximum, over its deviation
ERROR = 0.05  # the misfit that an inexact PSF leaves, as a share of the signal
_TAIL = 6  # decay times that an exponential is followed for


def gaussian(deviations: Sequence[float] | NDArray) -> NDArray:
    """Return the Gaussian with this standard deviation along each axis."""
    return reduce(np.multiply.outer, [gaussian_psf(float(d) ** 2, 1) for d in deviations])


def exponential(rise: float, decay: float) -> NDArray:
    """Return ``exp(−t/decay) − exp(−t/rise)`` at t = 1, 2, …, causal and with a peak of 1."""
    t = np.arange(1, ceil(_TAIL * decay) + 2)
    pulse = np.exp(-t / decay) * -np.expm1(-t / rise)
    return causal(pulse / pulse.max())


def causal(response: NDArray) -> NDArray:
    """Return the PSF whose first sample along each axis is the response at no delay."""
    return np.pad(response, [(n - 1, 0) for n in response.shape])


def is_pulse(psf: NDArray) -> bool:
    """Say whether a PSF is an echo or a decay, and not a lens's or a column's spread."""
    is_causal = psf.ndim == 1 and psf.size > 1 and not psf[: psf.size // 2].any()
    return is_causal or is_wavelet(psf)


def rescaled(psf: NDArray, factor: float) -> NDArray:
    """Return the PSF so many times as wide about its peak, by band-limited interpolation.

    It keeps its sum or, if it has none to speak of, its peak.
    """
    if factor == 1:
        return psf
    psf = np.pad(psf, [(ceil(max(factor - 1, 0) * n / 2),) * 2 for n in psf.shape])
    weights, new = np.abs(psf / np.abs(psf).max()) ** 4, psf
    for axis, n in enumerate(psf.shape):
        places = np.arange(n) - np.average(np.indices(psf.shape)[axis], weights=weights)
        # Each sample moves to its new place when narrowing, and is read from its old when widening.
        lags = places[:, None] / max(factor, 1) - places * min(factor, 1)
        new = np.moveaxis(np.tensordot(np.sinc(lags), new, (1, axis)), 0, axis)
    if psf.min() >= 0:
        new = np.where(psf > 0, new.clip(0), 0) if factor < 1 else new.clip(0)
    if abs(psf.sum()) > 0.5 * np.abs(psf).sum():
        return new * psf.sum() / new.sum()
    return new * np.abs(psf).max() / np.abs(new).max()
