"""How the noise's variance depends on the signal: its gain, its dark level and its clipping."""

from collections.abc import Callable
from itertools import product
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.noise import Noise, clipped_moments

_MIN_BLOCKS = 8  # in a bin of brightness
_MODEL_ERROR = 0.05  # of a variance, however many samples give it
_LEAK = 0.08  # the share of a texture's energy that may reach the frequencies that are measured
_EVIDENCE = 20  # the fall in χ² that each further trait of the noise must earn


class Readings(NamedTuple):
    """The variance that is read at each level of brightness, and its relative error."""

    level: NDArray
    variance: NDArray
    error: NDArray

    @classmethod
    def of(
        cls,
        means: NDArray,
        low: NDArray,
        high: NDArray,
        count: int,
        is_noise: Callable[[NDArray], bool] = lambda _: True,
    ) -> "Readings":
        """Bin blocks by their means, and read `high` in the quarter of each with the least `low`.

        Both are mean energies that noise alone would make equal, `high` over so many frequencies.
        Noise is independent between the two, so the choice of blocks does not bias the reading
        (Ponomarenko et al., 2007). `is_noise` may reject the chosen blocks, given their indices.
        """
        order = np.argsort(means, kind="stable")
        # Even shares of the blocks, and even steps of level, as a few may span most of the range.
        steps = np.searchsorted(means[order], np.linspace(means.min(), means.max(), 7)[1:-1])
        rows, start = [], 0
        for stop in sorted({*steps, *np.linspace(0, means.size, 11).astype(int)}):
            if stop - start >= _MIN_BLOCKS:
                members, start = order[start:stop], stop
                flattest = members[
                    np.argsort(low[members], kind="stable")[: max(4, members.size // 4)]
                ]
                if (variance := high[flattest].mean()) > 0 and is_noise(flattest):
                    texture = max(low[flattest].mean() / variance - 1, 0)
                    square = 4 / (count * flattest.size) + _MODEL_ERROR**2 + (_LEAK * texture) ** 2
                    rows.append([means[flattest].mean(), variance, square**0.5])
        return cls(*np.reshape(rows, (-1, 3)).T)

    def unclipped(self, low: float, high: float) -> "Readings":
        """Return the level and the variance of the Gaussians that clipping turns into these."""
        distance = np.linspace(-1.5, 5, 66)  # from the bound, in standard deviations
        shift, share = clipped_moments(-distance, 9.0)
        side = np.where(self.level - low < high - self.level, 1, -1)
        ratio = np.minimum(self.level - low, high - self.level) / np.sqrt(self.variance)
        table = (distance + shift) / np.sqrt(share)
        variance = self.variance / np.interp(ratio, table, share)
        level = self.level - side * np.sqrt(variance) * np.interp(ratio, table, shift, right=0)
        return Readings(level, variance, self.error)


def fit_law(readings: Readings, piles: tuple[float, float]) -> Noise | None:
    """Return the simplest law that the readings call for; None if that is a constant variance.

    `piles` are the ends of the data's range where samples pile up, or else infinite. A pile at the
    top is clipping. One at the bottom may instead be counts of zero, which the gain explains.
    """
    # Blocks that are mostly saturated say little.
    is_below = readings.level + np.sqrt(readings.variance) < piles[1]
    readings = Readings(*(values[is_below] for values in readings))
    if readings.level.size < 3 or not np.ptp(readings.level):
        return None
    fits = []
    for low, has_gain in product({-inf, piles[0]}, (False, True)):
        clip = low, piles[1]
        seen = readings.unclipped(*clip) if clip != (-inf, inf) else readings
        if fit := _line(seen, has_gain):
            cost, variance, gain, dark = fit
            # Clipping needs more evidence than zero counts: undoing it wrongly would lose light.
            cost += _EVIDENCE * (has_gain + 1.5 * (low > -inf))
            fits.append((cost, Noise(variance, gain, dark, clip=clip)))
    best = min(fits, key=lambda fit: fit[0])[1]
    return None if best.is_uniform else best


def _line(readings: Readings, has_gain: bool) -> tuple[float, float, float, float] | None:
    """Fit a constant or a rising line; return its χ², and its variance, gain and dark level."""
    level, variance, error = readings
    dark = level.min()
    design = np.array([np.ones_like(level), level - dark][: 1 + has_gain]).T
    model, trust = variance, np.ones_like(variance)
    # Errors are relative to the model. Texture can put a reading far above it, but never below.
    for _ in range(5):
        weight = trust / (error * model)
        scaled = design * weight[:, None]
        units = np.linalg.norm(scaled, axis=0) + 1e-300  # so that the data's scale cannot matter
        terms = np.linalg.lstsq(scaled / units, variance * weight)[0] / units
        model = np.maximum(design @ terms, variance.min() / 4)
        squares = (np.log(variance / model) / error) ** 2
        trust = (1 + squares / 9 * (variance > model)) ** -0.5
    cost = float(np.where(variance > model, 9 * np.log1p(squares / 9), squares).sum())
    if not has_gain:
        return cost, terms[0], 0.0, 0.0
    if terms[1] <= 0 or np.any(10 * variance < model):  # no such law holds
        return None
    return cost, max(terms[0], 0), terms[1], dark - min(terms[0], 0) / terms[1]
