"""Shrinkage of translation-invariant wavelet coefficients, each by its neighbourhood.

The Bernoulli-Gaussian posterior mean is φμc: an inclusion probability times the slab's gain. In
an image both vary from band to band and from place to place, so they are read from the energy
around c, in units of the band's noise:

    φ = 1/(1 + a³/(near²·(c² + own·near))),    μ = 1/(1 + (b/wide)³),

where `near` is the mean over the 3ᵈ closest neighbours whose noise is nearly independent and `wide`
is the mean over 9ᵈ. The thresholds a and b change with the level, and b falls as the whole band's
energy exceeds its noise.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from bgpipe.model.filters import FilterBank
from bgpipe.model.jit import kernel
from bgpipe.model.stationary import Stationary


class Rule(NamedTuple):
    """The thresholds' constants: at level j, ``a = near · near_decay^j`` and b likewise."""

    near: float
    near_decay: float
    own: float
    wide: float
    wide_decay: float
    pull: float


def shrink(
    frame: Stationary, signal: NDArray, density: NDArray | float, rule: Rule
) -> tuple[NDArray, float]:
    """Remove noise of this spectral density; return the signal and the share of active terms."""
    variances, ndim = frame.variances(density), len(frame.grid)
    energy, near, wide, spare = np.empty((4, signal.size), float32)
    active = []

    def average(source: NDArray, target: NDArray, box: FilterBank) -> None:
        for axis in range(ndim):
            into = target if (ndim - axis) % 2 else spare
            box.run(source, into, frame.grid, axis)
            source = into

    def edit(level: int, bands: NDArray) -> None:
        close, far = (FilterBank.of([1 / 3] * 3, [-s, 0, s]) for s in (2**level, 3 * 2**level))
        a, b = rule.near * rule.near_decay**level, rule.wide * rule.wide_decay**level
        share = np.prod(frame.taps[: level + 1], dtype=float) ** -ndim
        for band, variance in zip(bands, variances[level], strict=True):
            excess = max(_energy(band, 1 / max(variance, 1e-24), energy) - 1, 1e-4)
            average(energy, near, close)
            average(near, wide, far)
            slab = b * excess**-rule.pull
            active.append(share * _apply(band, energy, near, wide, a, slab, rule.own))

    return frame.filter(signal, edit), sum(active)


@kernel("f8(f4[::1], f4, f4[::1])")
def _energy(band: NDArray, precision: float, out: NDArray) -> float:
    total = 0.0
    for n in range(band.size):
        # The offset keeps later powers clear of subnormal numbers, which are slow.
        out[n] = band[n] * band[n] * precision + float32(1e-4)
        total += out[n]
    return total / band.size


@kernel("f8(f4[::1], f4[::1], f4[::1], f4[::1], f4, f4, f4)")
def _apply(
    band: NDArray, energy: NDArray, near: NDArray, wide: NDArray, a: float, b: float, own: float
) -> float:
    one, total = float32(1), 0.0
    for n in range(band.size):
        quiet, weak = a / near[n], b / wide[n]
        inclusion = one / (one + quiet * quiet * a / (energy[n] + own * near[n]))
        band[n] *= inclusion / (one + weak * weak * weak)
        total += inclusion
    return total / band.size
