"""A PSF from a picture of a bead or a star, which has a background and sits anywhere."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

_SIGNIFICANT = 3.0  # deviations of the smoothed noise, above which a pixel belongs to the bead
_FAINTEST = 1e-5  # of the peak; what is fainter is cut off even without noise
_SMALLEST_PICTURE = 7  # pixels across; anything smaller is a kernel, with no background to see
_WINGS = 0.03  # of the peak
_LEVEL = 0.7  # the least ratio of a background's far pixels to its nearer ones
_OFF_CENTRE = 0.1  # pixels


def prepared(bead: NDArray, limit: tuple[int, ...] | None = None) -> tuple[NDArray, list[str]]:
    """Return the PSF, no larger than `limit`, and what was done to get it."""
    done, shape = [], np.array(bead.shape)
    if (shift := _wrapped(bead)).any():
        bead = np.roll(bead, shift, range(bead.ndim))
        done.append("unwrapped from the corners")
    level, deviation = _background(bead)
    if abs(level) > _FAINTEST * np.ptp(bead):
        done.append(f"background of {level:.4g} taken off")
    light = bead - level
    if not light.max() > 2 * _SIGNIFICANT * deviation:
        raise ValueError("the PSF shows no bright spot that stands out from its background")
    light = _alone(light, deviation).clip(0)

    offset = _centre(light) - shape // 2
    # A computed kernel that peaks at its centre is where its maker wants it.
    is_placed = not done and light[tuple(shape // 2)] == light.max()
    if np.abs(offset).max() > _OFF_CENTRE and not is_placed:
        done.append(f"centred by {', '.join(f'{-o + 0:.1f}' for o in offset)} pixels")
        light = np.pad(light, [(int(abs(o)) + 2,) * 2 for o in offset])
        # Interpolation would blur a kernel with sharp detail, so that moves by whole pixels.
        is_smooth = np.abs(ndimage.laplace(light)).max() < 0.6 * light.ndim * light.max()
        light = ndimage.shift(light, -offset, order=3 * is_smooth)
    light[light < _FAINTEST * light.max()] = 0

    middle = np.array(light.shape) // 2
    reach = np.abs(np.argwhere(light) - middle).max(axis=0)
    sides = np.minimum(2 * reach + 1, limit) if limit else 2 * reach + 1
    first = middle + 1 - sides // 2
    light = np.pad(light, 1)[tuple(map(slice, first, first + sides))]
    if np.less(light.shape, shape).any():
        done.append(f"cropped to {'×'.join(map(str, light.shape))}")
    if abs(light.sum() - 1) > 1e-3:
        done.append("scaled to sum to 1")
    return light / light.sum(), done


def faults(psf: NDArray) -> list[str]:
    """Say what plainly marks a kernel as a picture that was never prepared."""
    if psf.min() < -0.2 * psf.max():  # a wavelet
        return []
    level, deviation = _background(psf)
    light = (psf - level - _SIGNIFICANT * deviation).clip(0)
    if not light.any():
        return []
    places, weights = np.indices(psf.shape).reshape(psf.ndim, -1), light.ravel()
    mean = np.average(places, 1, weights)
    radius = np.sqrt(np.average((places - mean[:, None]) ** 2, 1, weights).sum())
    is_off = np.linalg.norm(mean - np.array(psf.shape) // 2) > 1 + 2 * radius
    has_background = level * psf.size > 0.1 * psf.sum() and deviation < 0.05 * light.max()
    # A computed kernel's wings are still falling at its corners, where a background is level.
    has_background &= level > _LEVEL * _background(psf, 0.3)[0]
    return ["has a background"] * bool(has_background) + ["is off centre"] * bool(
        is_off or _wrapped(psf).any()
    )


def _wrapped(bead: NDArray) -> NDArray:
    """Return the roll that joins a spot which is stored, as for an FFT, around index 0."""
    light, shift = bead - np.median(bead), np.zeros(bead.ndim, int)
    peak = np.unravel_index(light.argmax(), light.shape)
    for axis, n in enumerate(light.shape):
        line = light[(*peak[:axis], slice(None), *peak[axis + 1 :])]
        is_split = min(line[0], line[-1]) > 0.2 * line.max() > line[n // 2]
        shift[axis] = (n // 2 - peak[axis]) * is_split
    return shift


def _background(bead: NDArray, beyond: float = 0.9) -> tuple[float, float]:
    """Return the level and the deviation of the pixels `beyond` a share of those round the spot."""
    # A box or a disc fills its frame, and a background never has the peak's very value.
    if max(bead.shape) < _SMALLEST_PICTURE or np.mean(bead == bead.max()) > 0.25:
        return 0.0, 0.0
    peak = np.unravel_index(ndimage.uniform_filter(bead, 3).argmax(), bead.shape)
    axes = np.ogrid[tuple(slice(-p, n - p) for p, n in zip(peak, bead.shape, strict=True))]
    distance = sum((axis / n) ** 2 for axis, n in zip(axes, bead.shape, strict=True))
    far = bead[distance >= np.quantile(distance, beyond)]
    return (level := float(np.median(far))), float(np.median(np.abs(far - level)) / 0.6745)


def _alone(light: NDArray, deviation: float) -> NDArray:
    """Return the brightest spot, without noise and any other beads."""
    if deviation < _FAINTEST * light.max():
        return light
    smooth, margin = (
        ndimage.uniform_filter(light, 3),
        _SIGNIFICANT * deviation / 3 ** (light.ndim / 2),
    )
    peak, plane = np.unravel_index(smooth.argmax(), light.shape), tuple(range(light.ndim))[-2:]
    shifts = [
        (2 * p + 1 - n) * (a in plane)
        for a, (p, n) in enumerate(zip(peak, light.shape, strict=True))
    ]
    # A neighbour that touches the wings has no counterpart across the focal plane's centre.
    opposite = ndimage.shift(np.flip(smooth, plane), shifts, order=0, mode="nearest")
    across = ndimage.maximum_filter(opposite, 3)
    is_other = smooth > np.where(across > margin, across + 2 * margin, margin)
    is_other &= smooth < _WINGS * smooth.max()
    labels, _ = ndimage.label(np.where(is_other, opposite, smooth) > margin)
    return np.where(is_other, opposite, light) * (labels == labels[peak])


def _centre(light: NDArray) -> NDArray:
    """Return the centroid of the core, which the wings' noise does not move."""
    return np.array(ndimage.center_of_mass((light - 0.2 * light.max()).clip(0)))
