"""Restoring a picture's three colours together, where they share their detail."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from bgpipe.api import checks
from bgpipe.fitting import gaps
from bgpipe.fitting.blocks import Blocks
from bgpipe.fitting.noise import fit_noise, noise_below, noise_of, readings_of
from bgpipe.kernels import threads
from bgpipe.model.noise import Noise
from bgpipe.model.problem import IMAGE_BASES, Problem
from bgpipe.model.result import Result
from bgpipe.solvers.constant import sharp_constant

Mixing = tuple[NDArray, list[Noise]]  # a row of weights for each mixture, and its noise

_OPPONENT = fft.dct(np.eye(3), norm="ortho", axis=0)  # brightness, and two differences
_COLOUR_NOISE = 1.5  # the most that colour noise exceeds that of brightness, in a camera
# A camera leaves more noise than its quiet parts show, in brightness and still more in colour.
_PROCESSED, _PROCESSED_COLOUR = 1.4, 2.0
_SHARED = 0.75  # of the detail; a photograph's first mixture holds 0.8 or more
_SHARED_IN_THE_DARK = 0.92  # stricter, as a spot that leaked between channels would mislead


def restored_together(
    problems: list[Problem], options: dict[str, Any], solve: Callable[..., list[Result]]
) -> list[Result] | None:
    """Solve for the principal colours, in which detail gathers in one; None if it would not.

    Fluorescence channels show different things. They stay apart, so none gains another's spots.
    """
    first = problems[0]
    if len(problems) != 3 or first.y.ndim != 2 or first.basis not in IMAGE_BASES:
        return None
    y = np.array([problem.y for problem in problems])
    missing = np.isnan(y)
    fills = [fill for channel in y if (fill := gaps.constant_fill(channel)) is not None]
    fill = np.all(fills, axis=0) if len(fills) == 3 else np.zeros(y.shape[1:], bool)
    if (missing != missing[0]).any():  # a mixture would lose the channels that were seen
        return None
    seen = np.where(fill, np.nan, y)
    with threads.for_problem(first.y.size):
        noises = [
            _noise_of(problem, channel, options)
            for problem, channel in zip(problems, seen, strict=True)
        ]
        variances = [
            noise.variance
            if noise.is_uniform
            else noise.stored_variance(ndimage.uniform_filter(gaps.filled(channel), 3))
            for noise, channel in zip(noises, seen, strict=True)
        ]
        is_fitted = first.noise == "auto" and options.get("var_e") is None
        mixing = _as_a_camera_left_it(seen, first.psf) if is_fitted else None
        # Shot noise that no camera has processed marks a microscope's channels.
        if not mixing and not any(n.gain or (is_fitted and n.spectrum is not None) for n in noises):
            mixing = _independent(seen, variances, noises[0].spectrum)
    if mixing is None:
        return None
    axes, mixed_noises = mixing
    posed = [
        replace(problem, y=channel, noise=noise)
        for problem, channel, noise in zip(
            problems, np.tensordot(axes, seen, 1), mixed_noises, strict=True
        )
    ]
    if is_fitted and first.psf is not None and all(noise.is_uniform for noise in noises):
        # Only a solver that fits the noise itself also allows for an inexact PSF.
        posed[0] = replace(posed[0], noise="auto")
    results = solve(posed, options=options | {"var_e": None})
    x = np.tensordot(np.linalg.inv(axes), [result.x for result in results], 1)
    for result, values, noise, variance, data in zip(results, x, noises, variances, y, strict=True):
        result.x = noise.unclipped(values) if first.psf is None else values
        result.x[fill] = sharp_constant(1.0, first.psf) * data[fill]
        result.noise, result.warnings, result.psf = noise, results[0].warnings, results[0].psf
        result.params["var_e"] = float(np.mean(variance))
    return results


def _noise_of(problem: Problem, y: NDArray, options: dict[str, Any]) -> Noise:
    if options.get("var_e") is not None:
        checks.in_range("var_e", options["var_e"])
        return Noise(options["var_e"])
    return noise_of(replace(problem, y=y))


def _as_a_camera_left_it(y: NDArray, psf: NDArray | None) -> Mixing | None:
    """Return opponent colours and their noises, if the finest noise is the same in all channels.

    Demosaicking and JPEG leave colour less resolution than brightness. Its noise is then all at low
    frequencies, where it is about as dense as that of brightness.
    """
    brightness, *colours = np.tensordot(_OPPONENT, y, 1)
    finest = [fit_noise(channel, white=True).variance for channel in (brightness, *colours)]
    noise = fit_noise(brightness, psf)
    if noise.spectrum is None and not max(finest[1:]) < 0.3 * finest[0]:
        return None
    if not _is_shared(np.array([brightness, *colours]), None):
        return None
    if noise.is_white and (sure := (readings := readings_of(brightness)).error < 0.15).any():
        # The flattest blocks are those where JPEG has rounded the noise away, or colours clip.
        noise = Noise(max(float(noise.variance), float(np.median(readings.variance[sure]))))
    level = float(np.mean(noise.stored_variance(brightness[np.isfinite(brightness)][::17])))
    ceiling = _COLOUR_NOISE * level * float(np.max(noise.density((32, 32))))
    factor, more = (1, 1) if noise.spectrum is None else (_PROCESSED, _PROCESSED_COLOUR)
    others = [
        (noise_below(channel, ceiling / more) or Noise(own)).times(more)
        for channel, own in zip(colours, finest[1:], strict=True)
    ]
    noises = [replace(noise, clip=(-np.inf, np.inf)), *others]
    return _OPPONENT, [own.times(factor) for own in noises]


def _independent(y: NDArray, variances: list[Any], spectrum: NDArray | None) -> Mixing | None:
    """Return the detail's principal colours and their noises, if the channels' are independent."""
    units = np.sqrt([np.mean(variance) for variance in variances])
    blocks = np.array([Blocks.of(channel, 8, 1024).samples.ravel() for channel in y])
    if not units.all():
        return None
    axes = np.linalg.eigh(blocks @ blocks.T / np.outer(units, units))[1].T[::-1] / units
    share = _SHARED_IN_THE_DARK if _is_mostly_dark(np.tensordot(1 / units, y, 1)) else _SHARED
    if not _is_shared(np.tensordot(axes, y, 1), 1.0, share):
        return None
    mixed = (
        sum(a * a * variance for a, variance in zip(axis, variances, strict=True)) for axis in axes
    )
    return axes, [Noise(variance, spectrum=spectrum) for variance in mixed]


def _is_mostly_dark(brightness: NDArray) -> bool:
    """Say whether light stands on a dark ground, as in fluorescence."""
    low, middle, high = np.quantile(Blocks.of(brightness, 8, 1024).means, [0.01, 0.5, 0.99])
    return bool(middle - low < (high - low) / 3)


def _is_shared(mixed: NDArray, noise: float | None, share: float = _SHARED) -> bool:
    """Say whether the first mixture holds most of the detail, in most of the busiest blocks."""
    detail = np.array(
        [np.mean(Blocks.of(channel, 8, 1024).samples ** 2, axis=1) for channel in mixed]
    )
    if detail.shape[1] < 4:
        return False
    detail -= noise or np.quantile(detail, 0.1, axis=1, keepdims=True)
    busy = detail[:, detail.sum(axis=0) >= np.quantile(detail.sum(axis=0), 0.8)]
    return bool(np.median(busy[0] - share * busy.sum(axis=0)) > 0)
