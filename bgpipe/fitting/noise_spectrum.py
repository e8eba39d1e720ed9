"""The spectrum of correlated noise, told from that of the signal.

The quietest blocks hold the noise and a little of the signal, whose spectrum has the shape of the
whole data's. So the noise is correlated only if ``white + share·whole + power laws`` cannot explain
their spectrum, and a smooth hump ``exp(−(f/f₀)^β)`` can. A stationary texture needs no hump, since
its quiet blocks look like the rest. Medians over each ring of frequencies leave tones out.
"""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting.blocks import chequerboard, frequencies, gains, radii

_QUIET = 0.2  # the share of the blocks that are taken
_MODEL_ERROR = 0.07  # of a ring's density, however many samples give it
# The fall in χ² that the hump must earn, on top of halving it. A plane's rings are the surest,
# unless a blur makes humps of its own.
_EVIDENCE, _EVIDENCE_IN_PLANES = 40, 25
_STEEPNESS = 3.0, 7.0  # the power laws of what a scene leaves in its quiet blocks
_EVEN, _MARKED = 1.7, 3.0  # ratios of densities that are alike, and that plainly differ
_BLOCKED = 1e-3  # a share of the energy; where a blur passes less, no texture shows
_TRACE_KNOTS = 8193  # pink noise lies mostly below a block's frequencies


class QuietSpectrum:
    """The spectrum of the quietest of some blocks, given their `Blocks.energies`."""

    def __init__(self, energies: NDArray, shape: tuple[int, ...]) -> None:
        self.shape, rings = shape, _rings(shape)
        self.cosines, self.chosen = _quiet_spectrum(energies, shape)
        spectra = np.array([self.cosines, energies.mean(axis=0)])
        measured, self._whole = np.transpose([_median(spectra[:, ring]) for ring in rings])
        self.centres = _centres(shape)
        self.measured = np.maximum(measured, 1e-12 * self._whole.max())
        counts = _QUIET * len(energies) * np.array([ring.size for ring in rings])
        self._weights = 1 / (self.measured * np.sqrt(6 / counts + _MODEL_ERROR**2))

    def is_correlated(self, psf: NDArray | None) -> bool:
        """Say whether the hump is needed. Behind a known blur, even a flat scene makes one."""
        # Around a small subject on an even background, only the lowest frequencies vary.
        subject, *rest = self._whole / self.measured
        is_background = len(self.shape) > 1 and max(rest) < _EVEN and subject > _MARKED
        if is_background and self.measured[1:].max() > _MARKED**2 * self.measured[-1]:
            return True
        texture, scene = self._whole, [self.centres**-2.0]
        if psf is not None:
            gain = gains(psf, self.shape)
            passed = np.array([gain[ring].mean() for ring in _rings(self.shape)])
            texture, scene = texture * passed / (passed + _BLOCKED), [passed, passed * scene[0]]
        signals = texture, self.centres**-5.0, *scene
        without = self._fit(signals, slice(1))[0][0]
        needed = _EVIDENCE_IN_PLANES if len(self.shape) == 2 and psf is None else _EVIDENCE
        return bool(without > needed and without - 2 * self._fit(signals)[0].min() > needed)

    def density(self, as_measured: bool = False) -> NDArray:
        """Return the noise's density, from frequency 0 to ½ along each axis.

        Unless it is wanted `as_measured`, the slopes that quiet blocks still hold are taken out.
        """
        sizes = [_TRACE_KNOTS] if len(self.shape) == 1 else np.add(self.shape, 1)
        knots = np.meshgrid(*(np.linspace(0, 0.5, n) for n in sizes), indexing="ij")
        f = np.maximum(np.linalg.norm(knots, axis=0), 0.25 / max(sizes))
        if as_measured:
            return np.exp(np.interp(f, self.centres, np.log(self.measured)))
        slopes = tuple(self.centres**-power for power in _STEEPNESS)
        costs, terms = self._fit(slopes)
        best = costs.argmin()
        (height, white, *steep), (humps, on_rings) = terms[best], _humps(self.shape)
        # Where the fit misses, the noise takes its share of the difference.
        fitted = white + height * on_rings[best] + np.dot(steep, slopes)
        missed = np.interp(f, self.centres, np.log(self.measured / fitted), left=0)
        return (white + height * _hump(f, *humps[best])) * np.exp(missed)

    def _fit(
        self, signals: tuple[NDArray, ...], which: slice = slice(None)
    ) -> tuple[NDArray, NDArray]:
        """Fit each hump beside white noise and these spectra; return each χ² and the terms."""
        humps = _humps(self.shape)[1][which]
        designs = np.stack(np.broadcast_arrays(humps, 1.0, *signals), axis=-1)
        return _nonnegative_fits(designs * self._weights[:, None], self.measured * self._weights)


def density_at(spectrum: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return a density that is given from frequency 0 to ½ at each of a block's cosines."""
    places = frequencies(shape) * 2 * (np.array(spectrum.shape)[:, None] - 1)
    return spectrum[tuple(places.round().astype(int))]


def _hump(f: NDArray, knee: float, order: float) -> NDArray:
    """Return a shape that noise may have. A negative order is a power law's; 0 is no hump."""
    if order < 0:
        return 1 / (1 + (f / knee) ** -order)
    return np.exp(-((f / knee) ** order)) * (order > 0)


@cache
def _humps(shape: tuple[int, ...]) -> tuple[list[tuple[float, float]], NDArray]:
    """Return the humps that are tried, the first being none, and their values on the rings."""
    humps: list[Any] = [(1, 0), *product(np.geomspace(0.05, 0.6, 14), (1.5, 2, 3, 5))]
    if len(shape) == 1:  # pink and red noise; in a picture, that is what a scene looks like
        humps += [(1e-9, -1), *product(np.geomspace(0.004, 0.2, 8), [-2])]
    return humps, np.array([_hump(_centres(shape), *hump) for hump in humps])


@cache
def _centres(shape: tuple[int, ...]) -> NDArray:
    return np.array([np.median(radii(shape)[ring]) for ring in _rings(shape)])


def _median(rows: NDArray) -> NDArray:
    """Return each row's median, without NumPy's overhead, which is most of the cost here."""
    ordered, n = np.sort(rows), rows.shape[1]
    return (ordered[:, n // 2] + ordered[:, (n - 1) // 2]) / 2


def _quiet_spectrum(energies: NDArray, shape: tuple[int, ...]) -> tuple[NDArray, NDArray]:
    """Choose blocks by half of the frequencies and measure the rest; return the choice too."""
    radius = radii(shape)
    usual, quiet = np.empty((2, radius.size))
    typical = _median(energies[:: 1 + len(energies) // 64].T)
    usual[0] = np.inf
    for ring in _rings(shape):
        usual[ring] = typical[ring].mean() * np.sqrt(ring.size) + 1e-300
    is_even = chequerboard(shape)
    for half in (is_even, ~is_even):
        activity = energies @ (half * (radius < 0.3) / usual)
        chosen = np.argsort(activity, kind="stable")[: round(_QUIET * len(energies))]
        quiet[~half] = energies[chosen].mean(axis=0)[~half]
    return quiet, chosen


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


def _nonnegative_fits(designs: NDArray, target: NDArray) -> tuple[NDArray, NDArray]:
    """Solve many small non-negative least squares at once, by trying every set of terms."""
    size, unit = designs.shape[2], np.linalg.norm(designs, axis=1) + 1e-300
    designs = designs / unit[:, None]
    sets = (np.arange(1, 2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    gram = (designs.swapaxes(1, 2) @ designs)[:, None] * (
        sets[:, None] & sets[..., None]
    ) + 1e-12 * np.eye(size)
    pull = (target @ designs)[:, None] * sets
    terms = np.linalg.solve(gram, pull[..., None])[..., 0]
    costs = np.where((terms >= 0).all(axis=2), target @ target - (terms * pull).sum(axis=2), np.inf)
    return costs.min(axis=1), terms[np.arange(len(terms)), costs.argmin(axis=1)] / unit
