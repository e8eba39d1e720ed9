"""The PSF of a fluorescence microscope, from its objective and its pixels."""

from collections.abc import Sequence
from math import ceil, pi, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import special

_RINGS, _DEPTHS = 6, 4  # how far the PSF is followed, in Airy radii and in depths of focus
_SUBPIXELS = 3  # along each axis


def microscope_psf(
    na: float,
    wavelength: float,
    spacing: Sequence[float],
    index: float,
    confocal: bool,
    limit: Sequence[int],
) -> NDArray:
    """Return the scalar Debye PSF, ``|∫ J₀(k·r·sin θ)·exp(i·k·z·cos θ)·√cos θ·sin θ dθ|²``.

    θ runs up to the aperture, and ``k = 2π·index/wavelength``. A confocal PSF is its square, as
    through a closed pinhole. `spacing` is (y, x) or (z, y, x), in the wavelength's unit.
    """
    depth = wavelength / (index - sqrt(index**2 - na**2))
    spans = [_DEPTHS * depth] + [_RINGS * 0.61 * wavelength / na * (len(spacing) - 1)] * 2
    axes = []
    for span, step, most in zip(spans[-len(spacing) :], spacing, limit, strict=True):
        reach = min(ceil(span / step), (most - 1) // 2)
        count = (2 * reach + 1) * _SUBPIXELS
        axes.append((np.arange(count) - count // 2) * step / _SUBPIXELS)
    z, radius = (
        axes[0] if len(axes) == 3 else np.zeros(_SUBPIXELS),
        np.hypot(axes[-2][:, None], axes[-1]),
    )

    k, aperture = 2 * pi * index / wavelength, np.arcsin(na / index)
    nodes, weights = special.roots_legendre(128)
    theta = (nodes + 1) * aperture / 2
    radii, where = np.unique(radius, return_inverse=True)
    pupil = (
        weights
        * np.sqrt(np.cos(theta))
        * np.sin(theta)
        * np.exp(1j * k * np.outer(z, np.cos(theta)))
    )
    light = np.abs(pupil @ special.j0(k * np.outer(np.sin(theta), radii))) ** (4 if confocal else 2)
    fine = light[:, where.reshape(radius.shape)]
    psf = fine.reshape([m for n in fine.shape for m in (n // _SUBPIXELS, _SUBPIXELS)]).sum(
        (1, 3, 5)
    )
    return (psf if len(axes) == 3 else psf[0]) / psf.sum()
