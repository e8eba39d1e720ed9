"""Reading the noise from the data, at a cost that stops growing with their size."""

from dataclasses import replace
from functools import reduce
from math import inf, log

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.fitting.blocks import Blocks, frequencies
from bgpipe.fitting.noise_law import Readings, fit_law
from bgpipe.fitting.noise_spectrum import QuietSpectrum, ring_shares
from bgpipe.fitting.scan_lines import density_along_lines
from bgpipe.model.noise import Noise, mean_over_frequencies
from bgpipe.model.problem import Problem

# Blocks' sides, by the number of axes. Small ones fit between features; tapered ones resolve tones.
_SMALL, _TAPERED = {1: 32, 2: 8, 3: 4}, {1: 64, 2: 32, 3: 12}
_MOST_SMALL = 8192
_MIN_SAMPLES = 2000  # enough to give the variance to 3%
_PILE = 1e-3  # the share of samples at an end of the range from which they count as piled there
_WHITE = 1.2  # the greatest ratio between neighbouring bands of white noise
_GAUSSIAN, _CROWDED = 4.5, 9.0  # the kurtosis up to which blocks are noise, and may be mostly so
_STRIPED = 10  # the most that noise along scan lines may exceed the network's reading
_BARE = 0.7  # the share of the quiet blocks' density from which noise is plain to see
_LEAST_ODDS = 0.5  # the log-odds from which noise is taken to be correlated
_TRACE_ODDS = 4.0  # the same in a trace, where no direction tells texture from noise
_OVERSTATED = 1.5  # the ratio by which the first guess must exceed the network's reading to yield
_CLEARLY = 2  # the ratio from which two readings of one variance disagree


def noise_of(problem: Problem) -> Noise:
    """Return the noise that a problem gives, or else fit the kind that it names."""
    if isinstance(problem.noise, Noise):
        return problem.noise
    return fit_noise(problem.y, problem.psf, white=problem.noise == "white")


def fit_noise(y: NDArray, psf: NDArray | None = None, white: bool = False) -> Noise:
    """Fit the noise of data whose missing samples are NaN; it is white unless they show more."""
    guess, levels = first_guess(y, white)
    if white or not (quiet := QuietSpectrum.of(y, guess)):
        return guess
    density, odds = quiet.read(psf, levels)
    scanned = density_along_lines(quiet.cosines, quiet.shape, quiet.chosen.size, psf)
    # Stripes look like scan lines too, but the network does not take them for noise.
    if scanned is not None and scanned.mean() < _STRIPED * (density @ ring_shares(quiet.shape)):
        return _filtered(guess, scanned)
    if quiet.kurtosis > _CROWDED:  # no block is free of stars or edges, so small ones know better
        return guess
    if level := quiet.flat_level:  # whatever else it might be, that is taken for noise
        density = np.maximum(density, level)
    elif psf is None:  # noise that the signal hides everywhere is a guess, so keep the data
        density *= min(np.max(density / quiet.measured) / _BARE, 1) ** 2
    if odds > (_LEAST_ODDS if y.ndim > 1 else _TRACE_ODDS):
        return _filtered(guess, quiet.spectrum(density))
    # Where the signal reaches the highest frequencies everywhere, they overstate the noise. Shot
    # noise is exempt, since it was read only in blocks that look like noise.
    share = float(np.exp(np.log(density) @ ring_shares(quiet.shape)))
    is_overstated = share < 1 / _OVERSTATED and (guess.is_clipped or not guess.gain)
    return guess.times(share) if is_overstated else guess


def first_guess(y: NDArray, white: bool = False) -> tuple[Noise, list[float]]:
    """Return the noise if it is uncorrelated, and three readings of its level."""
    small = Blocks.of(y, _SMALL[y.ndim], _MOST_SMALL)
    if not small.means.size or y.size < 2:
        return Noise(_between_neighbours(y)), [0.0]
    bands, some = _Bands(small), small.samples[:: 1 + len(small.samples) // 128]
    level = bands.in_flattest()
    others = (
        _between_neighbours(some[some.any(axis=1)].reshape(-1, *small.shape)),
        _between_lines(y),
    )
    # Tones or frequent steps can fill the top band too. A signal can only raise a reading of white
    # noise, so one that is clearly lower is the truer. A median of zero, but for rounding, only
    # says that most samples are tied, as small counts are.
    lower = (other for other in others if 1e-20 * level < other < level / _CLEARLY)
    law = None if white else fit_law(bands.readings(), _piles(small))
    return law or Noise(min([level, *lower])), [level, *others]


def noise_below(y: NDArray, ceiling: float) -> Noise | None:
    """Return what the quiet blocks of every brightness hold, up to a ceiling on its density."""
    if not (ceiling and (quiet := QuietSpectrum.of(y, guess := Noise(ceiling)))):
        return None
    return _filtered(guess, np.minimum(quiet.spectrum(quiet.at_every_brightness), 1))


def _filtered(noise: Noise, spectrum: NDArray) -> Noise:
    return replace(noise.times(mean_over_frequencies(spectrum)), spectrum=spectrum)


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
