"""Finishing bright, compact sources, whose range no image prior expects."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from bgpipe.kernels.filters import box_mean
from bgpipe.model.convolution import transfer_function, transform_back
from bgpipe.priors.light import repaid

_SIGNIFICANT = 4.0  # deviations of the noise
_BRIGHT = 15.0  # deviations above its surroundings, for a sample to count as a source
_MOST_PULL = 30.0  # caps misfit/estimate, which rounding errors inflate where it is dark
_STEPS = 50
_CHANCE = 2e-4  # stop at this mean square of the significant misfit; noise gives a tenth of it


def fitted(light: NDArray, y: NDArray, variance: NDArray, psf: NDArray) -> NDArray:
    """Take Richardson-Lucy steps on the part of the misfit that the noise cannot explain.

    This is the damped iteration of White (1994), with momentum. Each step moves light in proportion
    to what is there, so it returns a star's flux to the star, and leaves the rest alone.

    Parameters
    ----------
    light, y : numpy.ndarray
        The estimate and the data, above their dark levels and on a periodic grid.
    variance : numpy.ndarray
        Of each sample; infinite where it was not seen.
    psf : numpy.ndarray
        The blur, with a sum of 1.
    """
    rise = y - box_mean(y, psf.shape)
    is_bright = (rise > 0) & (rise**2 > _BRIGHT**2 * variance)
    if not is_bright.any():
        return light
    transfer = transfer_function(psf.astype(np.float32), y.shape)
    is_near = ndimage.maximum_filter(is_bright, psf.shape, mode="wrap")
    variance = np.where(is_near, variance, np.inf)
    bound, first, ahead, last = _SIGNIFICANT**2 * variance, light, light, np.inf
    for k in range(_STEPS):
        blurred = transform_back(fft.rfftn(ahead) * transfer, y.shape)
        misfit = y - blurred
        misfit *= 1 - np.minimum(bound / (misfit**2 + 1e-20), 1)
        if not _CHANCE < (size := np.mean(misfit**2 / variance)) < last:
            break
        last = size
        pull = np.clip(misfit / np.maximum(blurred, 1e-20), -1, _MOST_PULL)
        gain = 1 + transform_back(fft.rfftn(pull) * transfer.conj(), y.shape)
        previous, light = light, np.maximum(ahead * gain, 0)
        ahead = np.maximum(light + k / (k + 3) * (light - previous), light / 2)
    return light if light is first else repaid(light, light - first, psf.shape)
