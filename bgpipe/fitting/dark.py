"""The level below which a blurred scene's light cannot fall."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from bgpipe.kernels.filters import box_mean
from bgpipe.model.convolution import is_wavelet
from bgpipe.model.noise import Noise

_PATCH = {1: 17, 2: 5, 3: 3}  # the side of the means that are looked at, by the number of axes
_BACKGROUND = 0.2  # the share of the data that makes their darkest level a background
_STARRY = 8.0  # the skewness of the detail, which only scattered bright points reach
ONE_SIDED = 0.01  # the most that one-signed data cross their baseline by, as a share of their peak
_TAIL = 6.0  # standard deviations, which noise does not exceed


def dark_level(y: NDArray, psf: NDArray, noise: Noise, nonnegative: bool | str) -> float | None:
    """Return the least that the data could be without noise, or None if they are signed.

    That is just under a background at the bottom of their range, such as the sky or a camera's
    offset. Without one it is zero, if they stay above that; or their least, if they nearly do.
    """
    if nonnegative is False or (nonnegative == "auto" and is_wavelet(psf)):
        return None
    means = ndimage.uniform_filter(y, _PATCH[y.ndim], output=np.float64)
    lowest = float(means.min())
    independent = max(_PATCH[y.ndim] ** y.ndim / np.max(noise.density((16,) * y.ndim)), 1)
    reach = _TAIL * float(np.sqrt(np.mean(noise.variance_at(lowest)) / independent))
    has_background = np.mean(means < lowest + 1.5 * reach) > _BACKGROUND
    if nonnegative is True or lowest > -reach:
        return max(lowest, 0.0) if has_background else 0.0
    return lowest if has_background or -lowest < ONE_SIDED * means.max() else None


def sky(y: NDArray, psf: NDArray) -> NDArray | None:
    """Return the uneven background of a field of bright, compact sources; None for other scenes.

    It is what remains of the local means when all that is narrower than three PSFs is shaved off.
    """
    rise = y - box_mean(y, psf.shape)
    squares = rise * rise
    if np.vdot(squares, rise) <= _STARRY * rise.size * np.mean(squares) ** 1.5:
        return None
    window = [3 * k for k in psf.shape]
    shaved = ndimage.grey_opening(ndimage.uniform_filter(y, _PATCH[y.ndim]), window)
    return np.minimum(shaved, ndimage.uniform_filter(shaved, psf.shape))
