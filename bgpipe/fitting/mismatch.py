"""Error in a measured PSF, seen where that PSF should have removed the signal."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from bgpipe.fitting.spectrum import Spectrum, window
from bgpipe.model.convolution import transfer_function

_DEPTH = 10  # a notch is this far below its surroundings, and they are this far above the noise
_MIN_FREQUENCIES = 15
_CHANCE = 2.0  # the excess that an exact PSF can show, since S is only a power law
_ELSEWHERE = 3.0  # errors follow the signal, which is stronger away from the notches


def mismatch_factor(y: NDArray, psf: NDArray, spectrum: Spectrum) -> float:
    """Return how many times the noise variance to allow for, 1 if the PSF explains the data.

    Camera shake and defocus have notches in their pass band. An exact PSF leaves only noise
    there. What an inexact one leaves would be amplified into ripples.
    """
    tapers = [np.hanning(n + 2)[1:-1] for n in y.shape]
    # The taper fills the notches a little: it multiplies the PSF's autocorrelation by its own.
    lags = [_autocorrelation(t, (k,)) / (t @ t) for t, k in zip(tapers, psf.shape, strict=True)]
    blunted = _autocorrelation(psf, psf.shape) * reduce(np.multiply.outer, lags)
    gain = np.maximum(transfer_function(blunted.astype(np.float32), y.shape).real, 0)
    lobe = [n // k | 1 for n, k in zip(y.shape, psf.shape, strict=True)]
    around = ndimage.uniform_filter(gain, lobe, mode=["wrap"] * (y.ndim - 1) + ["mirror"])
    signal = spectrum.signal(y.shape) / spectrum.var_e
    notches = (_DEPTH * gain < around) & (around * signal > _DEPTH)
    if np.count_nonzero(notches) < _MIN_FREQUENCIES:
        return 1.0

    from scipy import optimize  # here, since it would add a tenth to every command's start

    tapered = y.astype(np.float32) * window(tapers)
    power = np.abs(fft.rfftn(tapered, norm="ortho")[notches]).astype(float) ** 2 / spectrum.var_e
    expected = gain[notches].astype(float) * signal[notches]

    def cost(log_excess: float) -> float:
        model = expected + np.exp(log_excess)
        return np.sum(np.log(model) + power / model)

    excess = np.exp(optimize.minimize_scalar(cost, bounds=(0, 25)).x)
    return 1 + _ELSEWHERE * max(float(excess) - _CHANCE, 0)


def _autocorrelation(values: NDArray, reach: tuple[int, ...]) -> NDArray:
    """Return the autocorrelation at the lags shorter than `reach`, centred."""
    size = [n + k for n, k in zip(values.shape, reach, strict=True)]
    circular = fft.irfftn(np.abs(fft.rfftn(values, size)) ** 2, size)
    return circular[np.ix_(*(np.arange(1 - k, k) for k in reach))]
