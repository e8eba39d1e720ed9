"""Samples that no blurred scene could give: hot pixels, cosmic rays, bad columns, saturation."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, cg

from bgpipe.fitting import gaps
from bgpipe.fitting.spectrum import Periodogram, in_unit_power, middle
from bgpipe.model.convolution import is_wavelet, peak_gain, transfer_function, transform_back
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem, extend

_SIGNIFICANT = 6.0  # standard deviations
_LONELY = 9.0  # a sample's whitened value, over the median of its neighbours' once it is corrected
_ALLOWANCE = 10.0  # how far a scene's spectrum may rise above its power law
_WINDOW = {1: 17, 2: 7, 3: 5}  # the side of the surroundings, by the number of axes
_SHOULDER = 0.1  # of the peak, next to a Gaussian star that is one sample wide at half its height
_ROUNDS = 8
_MOST = 0.02  # of the samples; any more are part of the picture


def screened(problem: Problem, noise: Noise) -> tuple[Problem, int]:
    """Return a blurred problem with such samples missing, and their count."""
    y, psf = problem.y, problem.psf
    if psf is None or min(y.shape) < 2 * _WINDOW[y.ndim]:
        return problem, 0
    bad = _saturated(y, noise)
    if not (problem.basis == "identity" and _can_stand_alone(psf)):
        bad |= _too_sharp(np.where(bad, np.nan, y) if bad.any() else y, psf, noise) & ~np.isnan(y)
    if y.ndim == 2 and not is_wavelet(psf):  # whose sums along lines may vanish
        rest = np.where(bad, np.nan, y) if bad.any() else y
        bad |= _bad_lines(rest, psf, noise, problem.boundary == "periodic") & ~np.isnan(y)
    count = int(np.count_nonzero(bad))
    return (replace(problem, y=np.where(bad, np.nan, y)) if count else problem), count


def _bad_lines(y: NDArray, psf: NDArray, noise: Noise, is_periodic: bool) -> NDArray:
    """Return a sensor's bad rows and columns.

    The mean along them is a blurred trace, in which each is a lone sample.
    """
    y, bad = gaps.filled(y), np.zeros(y.shape, bool)
    for axis in (0, 1):
        rim = is_periodic * psf.shape[1 - axis]
        profile = np.pad(y.mean(axis=axis), rim, "wrap")
        bends = np.abs(np.diff(profile, 4)) / np.sqrt(70)  # in which white noise keeps its variance
        # Sensors differ from line to line, so the profile may be rougher than the noise explains.
        level = float(np.mean(noise.variance_at(profile.mean()))) / y.shape[axis]
        level = max(level, (np.median(bends) / 0.6745) ** 2)
        if profile.size >= 2 * _WINDOW[1] and bends.max() ** 2 > _SIGNIFICANT**2 * level:
            lines = _too_sharp(profile, psf.sum(axis=axis), Noise(level))
            bad |= np.expand_dims(lines[rim : lines.size - rim], axis)
    return bad


def _can_stand_alone(psf: NDArray) -> bool:
    """Say whether spikes can make a lone sample: one through a sharp PSF, or two in a decay."""
    steps = np.diff(np.pad(psf, 1)) ** 2
    jumps = psf.ndim == 1 and steps.max() > 0.8 * steps.sum()
    return bool(jumps or np.max(psf**2) > np.sum(psf**2) / 2)


def _saturated(y: NDArray, noise: Noise) -> NDArray:
    """Return the samples that pile up on the greatest value, if they are few."""
    top = min(noise.clip[1], np.fmax.reduce(y, axis=None))
    pile = y >= top
    if not 3 <= (count := np.count_nonzero(pile)) <= _MOST * y.size:
        return np.zeros_like(pile)
    # Rounding makes ties too, but then the next value down is as common.
    below = np.max(y, where=y < top, initial=-np.inf)
    return pile & (count > 2 * np.count_nonzero(y == below))


def _too_sharp(data: NDArray, psf: NDArray, noise: Noise) -> NDArray:
    """Whiten the data, and return where a lone sample explains them better than a point source.

    The whitened value at a sample is how far it lies from what all the others predict.
    """
    data, gap = gaps.filled(data), np.isnan(data)
    (y, unit), psf = in_unit_power(data - data.mean()), psf / peak_gain(psf)
    grid = tuple(fft.next_fast_len(n + 2 * _WINDOW[y.ndim], real=True) for n in y.shape)
    level = max(float(np.mean(noise.variance_at(data.mean()))) / unit**2, 1e-9)
    colour = noise.density(grid)
    sample = middle(y, 2**14, psf.shape if y.ndim < 3 else tuple(k // 3 for k in psf.shape))
    sample = ndimage.median_filter(sample, 3)  # so that outliers do not bias the spectrum
    scene = Periodogram(sample, psf, False).fit((level / 10, level * np.max(colour)))
    transfer = transfer_function(psf.astype(np.float32), grid)
    whitener = level / (level * colour + _ALLOWANCE * np.abs(transfer) ** 2 * scene.signal(grid))
    whitener = (whitener / whitener.mean()).astype(np.float32)
    spread = float(np.sqrt(np.mean(whitener**2 * colour)))

    # Filters matched to one wrong sample, and to a point source, in the same units.
    to_point = whitener * transfer.conj() / np.sqrt(np.mean(whitener * np.abs(transfer) ** 2))
    variance = noise.variance_at(data) / unit**2 if noise.gain or np.ndim(noise.variance) else level
    deviation = np.broadcast_to(np.maximum(spread * np.sqrt(variance), 1e-3), y.shape)

    lags = np.arange(_WINDOW[y.ndim]) - _WINDOW[y.ndim] // 2
    echo = fft.irfftn(whitener, grid)[np.ix_(*[lags] * y.ndim)].ravel()  # of a lone error, whitened

    found, inner = np.zeros(y.shape, bool), tuple(map(slice, y.shape))
    spectrum, errors = fft.rfftn(extend(y, grid)), np.zeros(grid, np.float32)

    def whitened(values: NDArray) -> NDArray:
        errors[inner][found] = values
        return transform_back(fft.rfftn(errors) * whitener, grid)[inner][found]

    for _ in range(_ROUNDS):
        surprise = transform_back(spectrum * whitener, grid)[inner]
        size = np.abs(surprise)
        where = np.nonzero((size > _SIGNIFICANT * deviation) & ~(found | gap))
        where = tuple(index[np.argsort(-size[where])[: int(5 * _MOST * y.size)]] for index in where)
        if not where[0].size:
            break
        near, own = _around(surprise, where), size[where]
        rest = np.abs(near - surprise[where][:, None] * echo)
        as_point = _around(np.abs(transform_back(spectrum * to_point, grid)[inner]), where)
        is_new = (
            (own >= np.abs(near).max(axis=1))
            & (own > _LONELY * np.median(rest, axis=1))
            & (own**2 - as_point.max(axis=1) ** 2 > (_SIGNIFICANT * deviation[where]) ** 2)
        )
        if not is_new.any():
            break
        # Replace all that were found by what the others predict, so that their neighbours show.
        found[tuple(index[is_new] for index in where)] = True
        system = LinearOperator((np.count_nonzero(found),) * 2, whitened, dtype=np.float32)
        y[found] -= cg(system, surprise[found], rtol=1e-3, maxiter=10)[0]
        spectrum = fft.rfftn(extend(y, grid))
    if found.any():
        found[found] = ~_are_stars(data, np.nonzero(found))
    return found & (np.count_nonzero(found) <= _MOST * y.size)


def _are_stars(y: NDArray, where: tuple[NDArray, ...]) -> NDArray:
    """Say which of these samples belong to sources that are only sharper than the PSF.

    A hot pixel stands alone, and a star raises its neighbours. Texture does that to a few hot
    pixels too, so it counts only if it holds for most of the samples.
    """
    near = _around(y, where)
    near = near - np.median(near, axis=1, keepdims=True)
    lags = np.indices((_WINDOW[y.ndim],) * y.ndim).reshape(y.ndim, -1) - _WINDOW[y.ndim] // 2
    distance = np.abs(lags).sum(axis=0)
    peak, shoulder = near[:, distance == 0][:, 0], near[:, distance == 1].mean(axis=1)
    ratio = shoulder * np.sign(peak) / np.maximum(np.abs(peak), 1e-300)
    return (ratio > _SHOULDER / 2) & (np.median(ratio) > _SHOULDER)


def _around(values: NDArray, where: tuple[NDArray, ...]) -> NDArray:
    """Return the surroundings of each place, one to a row."""
    side = _WINDOW[values.ndim]
    windows = sliding_window_view(np.pad(values, side // 2, "reflect"), (side,) * values.ndim)
    return windows[where].reshape(-1, side**values.ndim)
