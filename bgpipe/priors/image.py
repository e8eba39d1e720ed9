"""The image priors, behind the one interface that denoising, deblurring and SENSE use."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.stationary import Stationary
from bgpipe.priors import learned
from bgpipe.priors.light import repaid
from bgpipe.priors.shrinkage import shrink
from bgpipe.priors.spread import EVENLY, Spread
from bgpipe.priors.tunings import Wavelets


class Prior(Protocol):
    """Removes noise of a spectral density from a signal on a periodic grid."""

    facts: dict[str, float]  # about the last call

    def __call__(self, signal: NDArray, density: NDArray | float) -> NDArray:
        """Return the estimate."""


class WaveletPrior:
    """Shrinkage in a translation-invariant frame; ``facts["p"]`` is the share of active terms."""

    def __init__(self, grid: tuple[int, ...], wavelets: Wavelets, spread: Spread = EVENLY) -> None:
        self.frame, self.rule, self.spread = Stationary(grid, wavelets.taps), wavelets.rule, spread
        self.facts: dict[str, float] = {}

    def __call__(self, signal: NDArray, density: NDArray | float) -> NDArray:
        """Return the estimate."""
        x, self.facts["p"] = shrink(self.frame, signal, density, self.rule, self.spread)
        return x


class LearnedPrior:
    """The network, for planes. Each call turns the plane a quarter further."""

    def __init__(self, spread: Spread = EVENLY, job: str = "denoise") -> None:
        self.spread, self.job, self.calls = spread, job, 0
        self.facts: dict[str, float] = {}

    def __call__(self, signal: NDArray, density: NDArray | float) -> NDArray:
        """Return the estimate."""
        self.calls += 1
        return learned.denoised(signal, density, self.spread, self.calls - 1, self.job)


class Above:
    """Another prior's estimate, kept above a level at the cost of the light nearby."""

    def __init__(self, prior: Prior, level: float | NDArray, reach: tuple[int, ...]) -> None:
        self.prior, self.level, self.facts = prior, np.asarray(level, np.float32), prior.facts
        self.reach = reach

    def __call__(self, signal: NDArray, density: NDArray | float) -> NDArray:
        """Return the estimate."""
        x = self.prior(signal, density)
        if np.all(x >= self.level):
            return x
        light, added = np.maximum(x - self.level, 0), np.maximum(self.level - x, 0)
        return self.level + repaid(light, added, self.reach)
