"""The constants of the image model, which benchmarks/fit_shrinkage.py fits."""

from typing import NamedTuple

from bgpipe.priors.shrinkage import Rule


class Schedule(NamedTuple):
    """How deblurring goes from a bold inverse and a high threshold to a mild and a low one.

    Each pair holds the first and the last stage's value; those between are geometric.
    """

    first_damping: float
    last_damping: float
    first_threshold: float
    first_leak: float
    last_leak: float
    memory: float
    flattening: float

    def at(self, late: float) -> tuple[float, float, float]:
        """Return the damping, leak and threshold at this share of the way."""
        damping = self.first_damping ** (1 - late) * self.last_damping**late
        leak = self.first_leak ** (1 - late) * self.last_leak**late
        return damping, leak, self.first_threshold ** (1 - late)


class Tuning(NamedTuple):
    """The frame and the constants for one job."""

    taps: tuple[int, ...]
    rule: Rule
    schedule: Schedule | None = None


# By (number of axes, whether there is blur). Volumes borrow the constants of images.
TUNINGS = {
    (1, False): Tuning((4,) * 8, Rule(10.0, 1.01, 38.0, 5.38, 1.05, 0.104, 0.513, 10.3)),
    (2, False): Tuning((4, 3, 3, 3), Rule(4.01, 1.01, 1.39, 2.2, 0.747, 0.0924)),
    (1, True): Tuning(
        (4,) * 8,
        Rule(160.0, 0.86, 316.0, 18.7, 1.24, 2.25e-05, 0.383, 9.47),
        Schedule(0.00471, 1.08, 2.48, 1.77, 0.588, 0.706, 0.934),
    ),
    (2, True): Tuning(
        (2, 2, 2, 2),
        Rule(20.5, 0.641, 0.000756, 0.712, 2.42, 0.00141),
        Schedule(0.0235, 3.7, 1.04, 3.27, 0.00905, 0.402, 0.719),
    ),
}
TUNINGS[3, False] = TUNINGS[2, False]._replace(taps=(3, 2, 2))
TUNINGS[3, True] = TUNINGS[2, True]._replace(taps=(2, 2, 2))
