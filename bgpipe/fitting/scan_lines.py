"""Noise that is correlated along one axis alone, as a scanner's or a video camera's is.

Their amplifiers filter each line by itself, so the noise's density does not depend on the frequency
across the lines. A scene's always falls with it.
"""

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting.blocks import frequencies, gains, radii

_HIGH = 0.25  # cycles a sample, above which quiet blocks hold little of the scene
_MODEL_ERROR = 0.07  # of a density, however many blocks give it
_RING = 1 / 16  # the width, in cycles a sample, of the rings that direction is judged on
_MOST_PEAKED = 5.0  # the peak of the density over its mean; smoother lines may be separate traces
_CLEARLY = 2.0  # a ratio of two mean χ²


def density_along_lines(
    spectrum: NDArray, shape: tuple[int, ...], count: int, psf: NDArray | None
) -> NDArray | None:
    """Return such noise's density from frequency 0 to ½, if it explains the quiet blocks.

    `spectrum` is the mean energy of their cosines, over `count` blocks of this `shape`.
    """
    if len(shape) < 2 or spectrum[1:].min() <= 0:
        return None
    f, radius = frequencies(shape), radii(shape)
    if psf is not None and gains(psf, shape)[radius >= _HIGH].max() > 0.5:
        return None  # a blur along the lines would make the scene look the same
    variance = 3 / count + _MODEL_ERROR**2  # of a logarithm; the blocks overlap

    def misfit(judged: NDArray, groups: NDArray) -> float:
        """Return the mean χ² of a density that is even within each group."""
        logs, groups = np.log(spectrum[judged]), groups[judged]
        means = np.bincount(groups, logs) / np.bincount(groups).clip(1)
        return float(np.mean((logs - means[groups]) ** 2) / variance)

    for axis in (-1, -2):
        place = np.indices(shape)[axis].ravel()
        # A straight edge along the lines is all at the lowest frequencies along them.
        judged = (radius >= _HIGH) & (place > 1)
        along, around = misfit(judged, place), misfit(judged, (radius / _RING).astype(int))
        if along < _CLEARLY and _CLEARLY * max(along, 1) < around:
            read = judged & (np.delete(f, axis, 0).max(axis=0) >= _HIGH)
            profile = np.bincount(place[read], spectrum[read])[2:] / np.bincount(place[read])[2:]
            if profile.max() > _MOST_PEAKED * profile.mean():
                return None
            knots = np.indices([n + 1 for n in shape])[axis]
            return np.interp(knots, np.arange(2, shape[axis]), profile)
    return None
