"""Reading the noise from the data, at a cost that stops growing with their size."""

from dataclasses import replace
from functools import reduce
from math import inf, log

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.fitting.blocks import Blocks, chequerboard, frequencies, radii
from bgpipe.fitting.noise_law import Readings, fit_law
from bgpipe.fitting.noise_spectrum import QuietSpectrum, density_at
from bgpipe.fitting.scan_lines import density_along_lines
from bgpipe.model.noise import Noise, mean_over_frequencies
from bgpipe.model.problem import Problem

# Blocks' sides, by the number of axes. Small ones fit between features, large ones reach low
# frequencies, and tapered ones resolve tones.
_SMALL, _LARGE, _TAPERED = {1: 32, 2: 8, 3: 4}, {1: 512, 2: 16, 3: 8}, {1: 64, 2: 32, 3: 12}
_MOST_SMALL, _MOST_LARGE, _LEAST_LARGE = 8192, 600, 25
_MIN_SAMPLES = 2000  # enough to give the variance to 3%
_PILE = 1e-3  # the share of samples at an end of the range from which they count as piled there
_WHITE = 1.2  # the greatest ratio between neighbouring bands of white noise
_GAUSSIAN, _CROWDED = 4.5, 9.0  # the kurtosis up to which blocks are noise, and may be mostly so
_LOPSIDED = 1.0  # a skewness above this is the scene's, since noise is symmetric
_MOST_UNEVEN = 4  # the most that noise at a typical brightness may exceed the quietest
_SMOOTHEST = 0.85  # the greatest correlation between neighbours that is believed under a blur
_CLEARLY = 2  # the ratio from which two readings of one variance disagree


def noise_of(problem: Problem) -> Noise:
    """Return the noise that a problem gives, or else fit the kind that it names."""
    if isinstance(problem.noise, Noise):
        return problem.noise
    return fit_noise(problem.y, problem.psf, white=problem.noise == "white")


def fit_noise(y: NDArray, psf: NDArray | None = None, white: bool = False) -> Noise:
    """Fit the noise of data whose missing samples are NaN; it is white unless they show more."""
    small = Blocks.of(y, _SMALL[y.ndim], _MOST_SMALL)
    if not small.means.size or y.size < 2:
        return Noise(_between_neighbours(y))
    bands = _Bands(small)
    level = bands.in_flattest()
    if not white:
        law = fit_law(bands.readings(), _piles(small))
        if noise := fit_correlated(y, psf, law) or law:
            return noise

    # Tones or frequent steps can fill the top band too. A signal can only raise a reading of white
    # noise, so one that is clearly lower is the truer.
    some = small.samples[:: 1 + len(small.samples) // 128]
    steps = _between_neighbours(some[some.any(axis=1)].reshape(-1, *small.shape))
    # A median of zero, but for rounding, only says that most samples are tied, as small counts are.
    lower = (v for v in (steps, _between_lines(y)) if 1e-20 * level < v < level / _CLEARLY)
    return Noise(min([level, *lower]))


def fit_correlated(
    y: NDArray, psf: NDArray | None = None, law: Noise | None = None, ceiling: float = 0
) -> Noise | None:
    """Return the noise if it is correlated, given the `law` that its top band follows.

    With a `ceiling` on its density it is known to be, and all that lies below that is noise.
    """
    side = int(np.clip((y.size / 32) ** (1 / y.ndim), _SMALL[y.ndim], _LARGE[y.ndim]))
    blocks = Blocks.of(y, side, _MOST_LARGE, aligned=False)
    varied = blocks.samples.any(axis=1)
    if np.count_nonzero(varied) < _LEAST_LARGE or min(blocks.shape) < 4:
        return None
    blocks = Blocks(blocks.shape, blocks.samples[varied], blocks.means[varied])
    energies = blocks.energies()
    if law:
        local = law.stored_variance(blocks.means)
        energies /= np.maximum(local, 0.01 * local.mean())[:, None]
    quiet = QuietSpectrum(energies, blocks.shape)
    scanned = density_along_lines(quiet.cosines, blocks.shape, quiet.chosen.size, psf)
    if scanned is None and not (ceiling or quiet.is_correlated(psf)):
        return None
    if not ceiling and blocks.kurtosis(quiet.chosen) > _CROWDED:  # a crowd of stars
        return None
    if psf is not None and not (law or ceiling):
        calm = blocks.samples[quiet.chosen]
        if abs(np.mean(calm**3)) > _LOPSIDED * np.mean(calm**2) ** 1.5:  # the wings of such a crowd
            return None
    spectrum = quiet.density(as_measured=bool(ceiling)) if scanned is None else scanned
    if not law:
        spectrum *= _usual_level(spectrum, blocks, energies)
    spectrum = np.minimum(spectrum, ceiling or inf)
    law, scale = law or Noise(1.0), mean_over_frequencies(spectrum)
    noise = replace(law, variance=law.variance * scale, gain=law.gain * scale, spectrum=spectrum)
    # Behind a blur, anything this smooth may be the scene.
    return None if psf is not None and min(noise.correlation) > _SMOOTHEST else noise


def readings_of(y: NDArray) -> Readings:
    """Return the variance that the highest frequencies show at each level of brightness."""
    small = Blocks.of(y, _SMALL[y.ndim], _MOST_SMALL)
    if not small.means.size or y.size < 2:
        return Readings(*np.empty((3, 0)))
    return _Bands(small).readings()


class _Bands:
    """Each block's mean energy in the top quarter of frequencies, the next, and all below."""

    def __init__(self, blocks: Blocks) -> None:
        order = np.argsort(frequencies(blocks.shape).sum(axis=0), kind="stable")[1:]
        half, top = order.size // 2, order.size * 3 // 4
        means = np.zeros((order.size + 1, 3), np.float32)
        for column, part in enumerate((order[top:], order[half:top], order[:top])):
            means[part, column] = 1 / max(part.size, 1)
        self.blocks, self.count = blocks, order.size - top
        self.high, self.next, self.low = (blocks.energies() @ means).T

    def readings(self) -> Readings:
        """Read the top band at each level of brightness."""
        return Readings.of(self.blocks.means, self.low, self.high, self.count, self._is_noise)

    def in_flattest(self) -> float:
        """Read it where the low frequencies are weakest of all."""
        # A block that is largely constant is saturated or drawn, and says nothing of the rest.
        samples = self.blocks.samples
        is_varied = np.count_nonzero(samples[:, 1:] == samples[:, :-1], axis=1) < 0.75 * (
            samples.shape[1] - 1
        )
        low, high = self.low[is_varied], self.high[is_varied]
        taken = min(max(high.size // 10, _MIN_SAMPLES // self.count), -(-high.size * 2 // 3))
        return float(high[np.argpartition(low, taken - 1)[:taken]].mean()) if taken else 0.0

    def _is_noise(self, chosen: NDArray) -> bool:
        """Noise is white or Gaussian. Small stars also grow with the level, but are neither."""
        return (
            self.next[chosen].sum() < _WHITE * self.high[chosen].sum()
            or self.blocks.kurtosis(chosen) < _GAUSSIAN
        )


def _between_neighbours(y: NDArray) -> float:
    """Read white noise from the median step, which edges do not move."""
    steps = np.abs(np.diff(y)).ravel()
    steps = steps[np.isfinite(steps)]
    return float(np.median(steps) / 0.6745) ** 2 / 2 if steps.size else 0.0


def _between_lines(y: NDArray) -> float:
    """Read white noise from the median of short spectra, which tones and chirps do not move."""
    blocks = Blocks.of(y, _TAPERED[y.ndim], max(8, 2**12 // _TAPERED[y.ndim] ** y.ndim))
    varied = blocks.samples[blocks.samples.any(axis=1)]
    if varied.size < 64:
        return 0.0
    taper = reduce(np.multiply.outer, [np.blackman(n + 2)[1:-1] for n in blocks.shape])
    power = (
        np.abs(fft.rfftn(varied.reshape(-1, *blocks.shape) * taper, axes=range(1, y.ndim + 1))) ** 2
    )
    return float(np.median(power) / log(2) / np.sum(taper**2))


def _piles(blocks: Blocks) -> tuple[float, float]:
    """Return the least and the greatest value if samples pile up on them, and else infinities."""
    step = 1 + len(blocks.means) // 512
    values, ends = blocks.samples[::step] + blocks.means[::step, None], []
    tolerance = 1e-9 * np.ptp(values)
    for end, none in ((values.min(), -inf), (values.max(), inf)):
        distance = np.abs(values - end)
        beside = distance[distance > tolerance]
        count = values.size - beside.size
        is_pile = count > max(_PILE * values.size, 8) and count > 2 * np.count_nonzero(
            beside <= beside.min(initial=inf) + tolerance
        )
        ends.append(float(f"{end:.12g}") if is_pile else none)
    return ends[0], ends[1]


def _usual_level(spectrum: NDArray, blocks: Blocks, energies: NDArray) -> float:
    """Return the noise at a typical brightness over that in the quietest blocks, which is less."""
    shape, means = blocks.shape, blocks.means
    density, radius = density_at(spectrum, shape), radii(shape)
    used = (radius > 0.1) & (density > 0.02 * density[radius > 0.06].max())
    bands = (radius > 0) & (radius <= 0.1), used & chequerboard(shape), used & ~chequerboard(shape)
    if not all(band.any() for band in bands):
        return 1.0
    low, even, odd = (energies @ (band / density / band.sum()) for band in bands)
    # Texture raises low frequencies more than high ones, and stronger noise raises both alike.
    leak = np.clip((odd.mean() - 1) / max(low.mean() - 1, 1e-9), 0, 0.5)
    leak /= 2  # the lowest frequencies also hold noise that the spectrum missed
    readings = Readings.of(
        means,
        even,
        (odd - leak * low) / (1 - leak),
        int(bands[2].sum()),
        lambda chosen: blocks.kurtosis(chosen) < _CROWDED,
    )
    if not readings.level.size:
        return 1.0
    return float(
        np.clip(np.median(np.interp(means, readings.level, readings.variance)), 1, _MOST_UNEVEN)
    )
