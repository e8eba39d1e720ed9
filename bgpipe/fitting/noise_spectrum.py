"""The spectrum of the noise, told from that of the signal.

The quietest blocks hold the noise and a little of the signal. Noise is as strong in one quiet block
as in the next, Gaussian and alike in every direction, and a signal seldom is. No one such trait
decides it, so small networks weigh them. ``training.noise_reader`` fits them to simulations.
"""

from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting.blocks import Blocks, chequerboard, gains, radii
from bgpipe.model.noise import Noise

# The name holds the start of the file's SHA-256, so that new weights make stored results stale.
WEIGHTS = Path(__file__).with_name("noise-618da463.npz")
# Cycles a sample, at which spectra are described and the noise's is read.
KNOTS = np.array([2, 5, 11, 24, 45, 72, 110, 165, 230, 290, 370, 450, 550, 650]) / 1000
MOST_RATIO = 9  # the logarithm of the noise's density over that of the quiet blocks
_SIDES = {1: (32, 512), 2: (8, 16), 3: (4, 8)}  # the least and the greatest of a block
_MOST_BLOCKS, _LEAST_BLOCKS = 600, 25
_RANKS = 0, 0.07, 0.2, 0.45, 0.75, 1  # groups of blocks, from the quietest; the first two are quiet
_FLAT = 2.0  # the ratio of densities that chance can give white noise in a few dozen blocks
_STRATA = 8  # of brightness
_TRACE_KNOTS = 8193  # pink noise lies mostly below a block's frequencies


class Reading(NamedTuple):
    """The noise's density at the knots, and the log-odds that it is not white."""

    density: NDArray
    odds: float


class QuietSpectrum:
    """The spectra of some blocks, from quiet to busy, over a first guess at the noise.

    Attributes
    ----------
    cosines : numpy.ndarray
        The quiet blocks' mean energy in each of their cosines.
    chosen : numpy.ndarray
        Which those blocks are.
    kurtosis : float
        Of their finest detail, which is 3 if that is Gaussian.
    """

    def __init__(self, blocks: Blocks, guess: Noise) -> None:
        self.blocks, self.shape, self.guess = blocks, blocks.shape, guess
        local = np.broadcast_to(guess.stored_variance(blocks.means), blocks.means.shape)
        self.units = np.maximum(local, 0.01 * local.mean())[:, None]
        self._energies = blocks.energies() / self.units
        self._groups, order = _grouped(self._energies, blocks)
        self.cosines = np.average(self._groups[:2], 0, np.diff(_RANKS[:3]))
        self.chosen = order[: round(_RANKS[2] * order.size)]
        self.kurtosis = blocks.kurtosis(self.chosen)

    @classmethod
    def of(cls, y: NDArray, guess: Noise) -> "QuietSpectrum | None":
        """Sample the data; None if too little of them varies."""
        shape, samples, means = blocks_of(y)
        varied = samples.any(axis=1)
        if np.count_nonzero(varied) < _LEAST_BLOCKS or min(shape) < 4:
            return None
        is_noisy = np.any(guess.stored_variance(means[varied]))
        return cls(Blocks(shape, samples[varied], means[varied]), guess) if is_noisy else None

    @cached_property
    def measured(self) -> NDArray:
        """The quiet blocks' density at the knots. Medians over each ring leave tones out."""
        return np.exp(at_knots(self.cosines[None], self.shape)[0])

    @property
    def flat_level(self) -> float:
        """That density, if it is flat over all but the lowest frequencies; or else 0."""
        upper = self.measured[KNOTS > 0.15]
        return float(np.median(upper)) if upper.max() < _FLAT * upper.min() else 0.0

    @property
    def at_every_brightness(self) -> NDArray:
        """As `measured`, with the quiet blocks taken evenly from the dark to the bright."""
        return np.exp(at_knots(self._groups[-1:], self.shape)[0])

    def read(self, psf: NDArray | None, others: list[float]) -> Reading:
        """Return what the networks make of the `traits`, on average."""
        values, layers = self.traits(psf, others)[None], _layers()
        for weights in layers[:-1]:
            values = np.maximum(values @ weights[:, :-1] + weights[:, -1:], 0)
        *ratios, odds = np.mean(values @ layers[-1][:, :-1] + layers[-1][:, -1:], axis=(0, 1))
        return Reading(self.measured * np.exp(np.minimum(ratios, MOST_RATIO)), float(odds))

    def traits(self, psf: NDArray | None, others: list[float]) -> NDArray:
        """Describe the blocks in numbers of about 1, given `others` readings of a white level."""
        shape, calm = self.shape, self._energies[self.chosen]
        passed = np.ones(calm.shape[1]) if psf is None else gains(psf, shape) + 1e-6
        quiet, *medians = at_knots(np.array([self.cosines, *self._groups]), shape)
        scatter = np.mean(calm**2, axis=0) / (np.mean(calm, axis=0) ** 2 + 1e-300)
        means = at_knots(
            np.array([self.cosines, self._groups[-2], scatter / 3, passed]), shape, False
        )
        samples = self.blocks.samples[self.chosen] / np.sqrt(self.units[self.chosen])
        squares = np.square(samples)
        overall = (
            np.mean(squares * samples) ** 2 / (squares.mean() ** 3 + 1e-300) + 0.01,
            self.kurtosis / 3,
            len(self.units) / 100,
            _centres(shape)[0] / 0.03,
            self.units.max() / self.units.min(),
            np.var(self.blocks.means) / self.units.mean() + 1,
            *(np.divide(others, self.units.mean()) + 1e-3),
        )
        return np.arcsinh(
            np.concatenate(
                [
                    (quiet - quiet[7]) / 2,
                    3 * np.diff(quiet)[6:],
                    *(2 * (np.array(medians) - quiet)),
                    *(3 * (means[:2] - [quiet, medians[-2]])),
                    3 * means[2],
                    means[3] / 3,
                    np.log(np.maximum(overall, 1e-9)),
                    [quiet[7], quiet[-1], psf is not None, self.guess.is_clipped],
                    np.eye(3)[len(shape) - 1],
                ]
            )
        )

    def spectrum(self, density: NDArray) -> NDArray:
        """Spread a density at the knots from frequency 0 to ½ along each axis."""
        sizes = [_TRACE_KNOTS] if len(self.shape) == 1 else np.add(self.shape, 1)
        axes = np.ix_(*(np.linspace(0, 0.5, n) for n in sizes))
        f, logs = np.sqrt(sum(axis**2 for axis in axes)), np.log(density)
        spectrum = np.interp(np.maximum(f, _centres(self.shape)[0]), KNOTS, logs)
        if len(self.shape) == 1:  # a rise towards low frequencies goes on, as pink noise's does
            lowest = _centres(self.shape)[0]
            slope = np.diff(np.interp([4 * lowest, lowest], KNOTS, logs)) / np.log(4)
            spectrum += slope.clip(0, 1) * np.log(lowest / f.clip(0.25 / sizes[0], lowest))
        return np.exp(spectrum)


def blocks_of(y: NDArray) -> Blocks:
    """Return blocks that are as large as leaves a few dozen of them."""
    side = int(np.clip((y.size / 32) ** (1 / y.ndim), *_SIDES[y.ndim]))
    return Blocks.of(y, side, _MOST_BLOCKS, aligned=False)


def at_knots(spectra: NDArray, shape: tuple[int, ...], median: bool = True) -> NDArray:
    """Return the logarithm of each row's median, or mean, over the rings, at the knots."""
    pool = _median if median else lambda rows: rows.mean(axis=1)
    rings = np.transpose([pool(spectra[:, ring]) for ring in _rings(shape)])
    return np.log(rings + 1e-12 * spectra.max(axis=1, keepdims=True) + 1e-300) @ _to_knots(shape)


def _grouped(energies: NDArray, blocks: Blocks) -> tuple[NDArray, NDArray]:
    """Rank blocks by half of the frequencies and average the rest in groups; return an order too.

    Noise is independent between the halves, so the ranking does not bias what is measured. A last
    group holds the quiet blocks of each brightness, since a camera's noise is weak at both ends.
    """
    shape, radius = blocks.shape, radii(blocks.shape)
    usual, groups = np.full(radius.size, np.inf), np.empty((len(_RANKS), radius.size))
    strata = np.array_split(np.argsort(blocks.means, kind="stable"), _STRATA)
    typical = _median(energies[:: 1 + len(energies) // 64].T)
    for ring in _rings(shape):
        usual[ring] = typical[ring].mean() * np.sqrt(ring.size) + 1e-100
    cuts = np.round(np.multiply(_RANKS[1:-1], len(energies))).astype(int)
    for half in (chequerboard(shape), ~chequerboard(shape)):
        activity = energies @ (half * (radius < 0.3) / usual)
        order, shares = np.argsort(activity, kind="stable"), np.zeros((len(groups), len(energies)))
        calm = [s[np.argsort(activity[s], kind="stable")[: -(-s.size // 5)]] for s in strata]
        for row, members in zip(
            shares, [*np.split(order, cuts), np.concatenate(calm)], strict=True
        ):
            row[members] = 1 / members.size
        groups[:, ~half] = (shares @ energies)[:, ~half]
    return groups, order


def _median(rows: NDArray) -> NDArray:
    """Return each row's median, without NumPy's overhead, which is most of the cost here."""
    ordered, n = np.sort(rows), rows.shape[1]
    return (ordered[:, n // 2] + ordered[:, (n - 1) // 2]) / 2


@cache
def _rings(shape: tuple[int, ...]) -> list[NDArray]:
    """Group the frequencies but the constant, from the lowest, in steps that widen."""
    radius = radii(shape)
    edges = np.r_[0.2 * 1.5 ** np.arange(-20, 1), 0.26, 0.33, 0.41, 0.5, 0.6]
    rings, pending = [], np.empty(0, int)
    for index in range(edges.size + 1):
        pending = np.r_[
            pending, np.flatnonzero((np.digitize(radius, edges) == index) & (radius > 0))
        ]
        if pending.size >= 3 or (pending.size and index == edges.size):
            rings.append(pending)
            pending = pending[:0]
    return [*rings, pending] if pending.size else rings


@cache
def _centres(shape: tuple[int, ...]) -> NDArray:
    return np.array([np.median(radii(shape)[ring]) for ring in _rings(shape)])


@cache
def _to_knots(shape: tuple[int, ...]) -> NDArray:
    centres = _centres(shape)
    return np.array([np.interp(KNOTS, centres, ring) for ring in np.eye(centres.size)])


@cache
def ring_shares(shape: tuple[int, ...]) -> NDArray:
    """Return the share of a block's cosines that each knot stands for."""
    nearest = np.abs(radii(shape)[1:, None] - KNOTS).argmin(axis=1)
    return np.bincount(nearest, minlength=KNOTS.size) / nearest.size


@cache
def _layers() -> list[NDArray]:
    """Return each layer's weights in each network, with its biases as a last row."""
    with np.load(WEIGHTS) as file:
        return [weights.astype(float) for weights in file.values()]
