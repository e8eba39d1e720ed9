"""Error in a measured PSF: how much the data show, and its correction from a restored scene."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, ndimage

from bgpipe.fitting.spectrum import Spectrum, window
from bgpipe.model.convolution import transfer_function, transform_back

_MOST_ERROR = 0.15  # what a usable PSF can get wrong, over the data's steps between neighbours
_TAPER_LOSS = 1.94  # the frequencies along an axis that a Hann taper makes count as one
_LOG_VARIANCE = np.pi**2 / 6  # of the logarithm of a periodogram's value
_DEPTH, _HEIGHT = 4, 10  # a notch is so far below its surroundings, and they so far above the noise
_RELATIVE_ERROR, _SKIRT = 0.3, 0.03  # expected of the whole PSF; and its reach, over the peak's


def mismatch(y: NDArray, psf: NDArray, spectrum: Spectrum) -> float:
    """Return how many times the noise's variance to allow for; 1 if the PSF explains the data.

    Camera shake and defocus remove some frequencies amid others that they pass. An exact PSF leaves
    only noise in those notches, and what an inexact one leaves is amplified into ripples. The level
    there gets its posterior mean, with even odds that the PSF is exact. It is then squared, since
    errors follow the signal, which is stronger outside the notches.
    """
    most = _MOST_ERROR**2 * sum(np.mean(np.diff(y, axis=a) ** 2) for a in range(y.ndim))
    if (most := float(most / spectrum.var_e)) < 2:
        return 1.0
    levels = np.geomspace(1, most, 7)
    likelihood = _notch_likelihood(y, psf, spectrum, levels)
    if likelihood is None:
        return 1.0
    odds = np.exp(likelihood - likelihood.max()) * np.r_[6, np.ones(6)]
    return min(float(np.exp(2 * np.average(np.log(levels), weights=odds))), most)


def _notch_likelihood(
    y: NDArray, psf: NDArray, spectrum: Spectrum, levels: NDArray
) -> NDArray | None:
    """Return the log-likelihood of each multiple of the noise, or None if there are no notches."""
    gain = np.abs(transfer_function(psf.astype(np.float32), y.shape)) ** 2
    lobe = [n // k | 1 for n, k in zip(y.shape, psf.shape, strict=True)]
    edges = ["wrap"] * (y.ndim - 1) + ["mirror"]
    around = ndimage.grey_closing(gain, [2 * n + 1 for n in lobe], mode=edges)
    signal = spectrum.signal(y.shape) / np.float32(spectrum.var_e)
    notches = (_DEPTH * gain < around) & (around * signal > _HEIGHT)
    if np.count_nonzero(notches) < 50:
        return None

    # A taper hides the frame's edges, but smears the signal into the notches; that is predicted.
    tapers = [np.hanning(n + 2)[1:-1] for n in y.shape]
    lags = [
        fft.irfft(np.abs(fft.rfft(taper)) ** 2, taper.size) / (taper @ taper) for taper in tapers
    ]
    covariance = fft.irfftn((gain * signal).astype(float), y.shape) * reduce(
        np.multiply.outer, lags
    )
    expected = np.maximum(fft.rfftn(covariance).real, 0).astype(np.float32)
    power = np.abs(fft.rfftn((y - y.mean()) * window(tapers), norm="ortho")) ** 2
    reading = np.log(power / spectrum.var_e + 1e-9) + np.euler_gamma

    def cost(level: np.float32) -> float:
        # No scene follows a power law in every direction, so its height is fitted lobe by lobe.
        scene = expected
        for _ in range(3):
            share, miss = scene / (scene + level), reading - np.log(scene + level)
            pull, weight = (
                ndimage.uniform_filter(share * v, lobe, mode=edges) for v in (miss, share)
            )
            scene = scene * np.exp(pull / (weight + 0.01))
        return float(np.sum((reading - np.log(scene + level))[notches] ** 2))

    costs = np.array([cost(level) for level in levels.astype(np.float32)])
    return -costs / (2 * _LOG_VARIANCE * _TAPER_LOSS**y.ndim)


def corrected(psf: NDArray, x: NDArray, y: NDArray) -> NDArray:
    """Move a PSF towards the one that turns the scene x into the data y, keeping its sum.

    This is one step of ridge regression, with errors expected mostly where the PSF is large. Its
    normal matrix is taken to be x's autocorrelation, which can only shorten the step.
    """
    grid = tuple(
        fft.next_fast_len(n + k, real=True) for n, k in zip(x.shape, psf.shape, strict=True)
    )
    inner = tuple(slice(k // 2, n - k // 2) for n, k in zip(x.shape, psf.shape, strict=True))
    scene, misfit = fft.rfftn(x - x.mean(), grid), np.zeros(grid)
    misfit[inner] = y[inner] - transform_back(scene * transfer_function(psf, grid), grid)[inner]
    misfit[inner] = np.nan_to_num(misfit[inner] - np.nanmean(misfit[inner]))

    offsets = np.indices(psf.shape).reshape(psf.ndim, -1) - np.array(psf.shape)[:, None] // 2
    pull = transform_back(fft.rfftn(misfit) * scene.conj(), grid)[tuple(offsets)]
    normal = fft.irfftn(np.abs(scene) ** 2, grid)[tuple(offsets[:, None] - offsets[..., None])]
    doubt = np.abs(psf).ravel() + _SKIRT * np.abs(psf).max()
    doubt *= _RELATIVE_ERROR**2 * np.sum(psf**2) / doubt.sum()
    normal += np.diag(misfit[inner].var() / doubt)
    step, tilt = linalg.solve(normal, np.c_[pull, np.ones(psf.size)], assume_a="pos").T
    return psf + (step - tilt * step.sum() / tilt.sum()).reshape(psf.shape)
