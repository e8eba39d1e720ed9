"""Means over seeds, with their uncertainty."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

Range = tuple[float, float]
UNBOUNDED = -np.inf, np.inf


class Interval(NamedTuple):
    """A mean and its 95% Student interval, which is NaN for a single value."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: ArrayLike, within: Range = UNBOUNDED) -> "Interval":
        """Summarise independent values of a quantity that lies `within` a range."""
        sample = np.ravel(values).astype(float)
        mean, half = float(sample.mean()), np.nan
        if sample.size > 1:
            half = stdtrit(sample.size - 1, 0.975) * sample.std(ddof=1) / np.sqrt(sample.size)
        return cls(mean, *np.clip([mean - half, mean + half], *within).tolist())

    def __format__(self, spec: str) -> str:
        if np.isnan(self.low):
            return f"{self.mean:{spec}}"
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"
