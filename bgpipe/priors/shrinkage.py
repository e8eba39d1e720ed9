"""Shrinkage of translation-invariant wavelet coefficients, each by its neighbourhood.

The Bernoulli-Gaussian posterior mean is φμc: an inclusion probability times the slab's gain. In
an image both vary from band to band and from place to place, so they are read from the energy
around c, in units of the band's noise:

    φ = 1/(1 + a³/(near²·(c² + own·near))),    μ = 1/(1 + (b/wide)³),

where `near` is the mean over the 3ᵈ closest neighbours whose noise is nearly independent and `wide`
is the mean over 9ᵈ. The thresholds a and b change with the level, and b falls as the whole band's
energy exceeds its noise.

A band of a trace may instead be Gaussian throughout, as in red noise, and then Wiener's gain is the
best. It is mixed in by how much of the band's energy its small coefficients already imply.
"""

from functools import cache, lru_cache
from itertools import pairwise, product
from math import prod
from threading import get_ident
from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from bgpipe.kernels import threads
from bgpipe.kernels.filters import FilterBank, Separable, scratch
from bgpipe.kernels.jit import kernel
from bgpipe.model.stationary import Stationary
from bgpipe.priors.spread import EVENLY, Spread

_TILE_SIDE = {1: 2**17, 2: 512, 3: 144}
# For a Gaussian c of variance v, q = E max(1 − c², 0) gives v ≈ (_QUIET/q)^_QUIET_POWER.
_QUIET, _QUIET_POWER = 0.4839, 2.4


class Rule(NamedTuple):
    """The thresholds' constants: at level j, ``a = near · near_decay^j`` and b likewise.

    Wiener's gain has the weight ``wiener · share^strictness``, for that share of the energy.
    """

    near: float
    near_decay: float
    own: float
    wide: float
    wide_decay: float
    pull: float
    wiener: float = 0.0
    strictness: float = 1.0


def shrink(
    frame: Stationary,
    signal: NDArray,
    density: NDArray | float,
    rule: Rule,
    spread: Spread = EVENLY,
) -> tuple[NDArray, float]:
    """Remove noise of this spectral density; return the signal and the share of active terms."""
    variances, side = frame.variances(density), _TILE_SIDE[signal.ndim]
    if signal.size <= 2 * side**signal.ndim:
        return _shrink(frame, signal, variances, rule, spread)

    # Tiles stay in the cache, keep the memory flat and can go to separate threads.
    halo = sum(n // 2 * 2**level for level, n in enumerate(frame.taps)) + 2 ** len(frame.taps)
    cuts = [np.linspace(0, n, -(-n // side) + 1).astype(int) for n in signal.shape]
    halos = [halo * (len(edges) > 2) for edges in cuts]
    padded, shrunk = (
        np.pad(signal, [(h, h) for h in halos], "wrap"),
        np.empty(signal.shape, float32),
    )
    local = None if spread.local is None else np.pad(spread.local, [(h, h) for h in halos], "wrap")

    @cache
    def frame_for(shape: tuple[int, ...], thread: int) -> Stationary:
        return Stationary(shape, frame.taps)  # each thread reuses its own buffers

    def shrink_tile(spans: tuple[tuple[int, int], ...]) -> float:
        outer = tuple(slice(a, b + 2 * h) for (a, b), h in zip(spans, halos, strict=True))
        tile, own = padded[outer], spread._replace(local=None if local is None else local[outer])
        done, active = _shrink(frame_for(tile.shape, get_ident()), tile, variances, rule, own)
        inner = tuple(slice(h, n - h) for h, n in zip(halos, tile.shape, strict=True))
        shrunk[tuple(slice(*span) for span in spans)] = done[inner]
        return active

    return shrunk, float(np.mean(threads.each(shrink_tile, list(product(*map(pairwise, cuts))))))


def _shrink(
    frame: Stationary,
    signal: NDArray,
    variances: list[NDArray],
    rule: Rule,
    spread: Spread,
) -> tuple[NDArray, float]:
    energy, near, wide = scratch(3 * signal.size, float32).reshape(3, -1)
    active, precisions = [], [np.empty(0, float32)] * len(frame.taps)
    if spread.local is not None:
        precisions = frame.low_passes(spread.local, len(frame.taps))[1:]
        for values in precisions:
            np.reciprocal(np.maximum(values, spread.floor, out=values), out=values)

    def edit(level: int, which: slice, bands: NDArray) -> None:
        close, far = _mean(frame.grid, 2**level), _mean(frame.grid, 3 * 2**level)
        a, b = rule.near * rule.near_decay**level, rule.wide * rule.wide_decay**level
        share = prod(frame.taps[: level + 1]) ** -signal.ndim
        for band, variance in zip(bands, variances[level][which].tolist(), strict=True):
            power, quiet = _energy(band, 1 / max(variance, 1e-24), precisions[level], energy)
            power, quiet = power / spread.seen, max(1 - (1 - quiet) / spread.seen, 0)
            excess, implied = max(power - 1, 1e-4), (_QUIET / (quiet + 1e-9)) ** _QUIET_POWER - 1
            mix = min(rule.wiener, 1) * min(max(implied / excess, 0), 1) ** rule.strictness
            close(energy, near)
            far(near, wide)
            constants = a, b * excess**-rule.pull, rule.own, 1 - mix, mix * excess / (1 + excess)
            active.append(share * _apply(band, energy, near, wide, *constants))

    return frame.filter(signal, edit), sum(active)


@lru_cache(128)
def _mean(grid: tuple[int, ...], spacing: int) -> Separable:
    """Return the mean over 3ᵈ samples this far apart."""
    box = FilterBank.of([1 / 3] * 3, [-spacing, 0, spacing])
    if len(grid) < 3:
        return Separable([box] * len(grid), grid, float32)
    # Each plane is filtered as one long row, which is faster; its seam is then off by one row.
    square = FilterBank.of([1 / 9] * 9, np.add.outer(grid[2] * box.shifts, box.shifts).ravel())
    return Separable([box, square], (grid[0], grid[1] * grid[2]), float32)


@kernel("UniTuple(f8, 2)(f4[::1], f4, f4[::1], f4[::1])")
def _energy(band: NDArray, precision: float, local: NDArray, out: NDArray) -> tuple[float, float]:
    """Fill in e, which is c² over the noise's variance; return the means of e and max(1 − e, 0)."""
    total = quiet = float32(0)
    for n in range(band.size):
        energy = band[n] * band[n] * precision * (local[n] if local.size else float32(1))
        # Beyond these bounds the gain no longer changes, and its powers would leave float32.
        out[n] = min(energy + float32(1e-4), float32(1e5))
        total += energy
        quiet += max(float32(1) - energy, float32(0))
    return float(total) / band.size, float(quiet) / band.size


@kernel("f8(f4[::1], f4[::1], f4[::1], f4[::1], f4, f4, f4, f4, f4)")
def _apply(
    band: NDArray,
    energy: NDArray,
    near: NDArray,
    wide: NDArray,
    a: float,
    b: float,
    own: float,
    weight: float,
    floor: float,
) -> float:
    """Multiply by ``floor + weight·φμ``, with a single division, and return the mean of φ."""
    total = float32(0)
    for n in range(band.size):
        on, slab = near[n] * near[n] * (energy[n] + own * near[n]), wide[n] * wide[n] * wide[n]
        ratio = on / ((on + a * a * a) * (slab + b * b * b))
        band[n] *= floor + weight * ratio * slab
        total += ratio * (slab + b * b * b)
    return float(total) / band.size
