"""The constants of the image priors and of their loop, which benchmarks/fit_tunings.py fits."""

from typing import NamedTuple

from bgpipe.priors.shrinkage import Rule


class Wavelets(NamedTuple):
    """The frame, and the rule that shrinks its coefficients."""

    taps: tuple[int, ...]
    rule: Rule


class Stage(NamedTuple):
    """One data step, for noise of density N and a scene of density S.

    Its ridge is ``damping·(N/S)^flattening``. The prior is then told of `threshold` times the noise
    that it passes, and `leak` times the part of the scene that it misses.
    """

    damping: float
    flattening: float
    threshold: float
    leak: float


class Schedule(NamedTuple):
    """The way from a bold inverse to a mild one, in geometric steps."""

    length: int
    memory: float
    first: Stage
    last: Stage

    def stages(self) -> list[Stage]:
        """Return them all."""
        ends = list(zip(self.first, self.last, strict=True))
        shares = (k / (self.length - 1) for k in range(self.length))
        return [Stage(*(a * (b / a) ** share for a, b in ends)) for share in shares]


# By (number of axes, job). Volumes and SENSE borrow the rules of planes.
WAVELETS = {
    (1, "denoise"): Wavelets((4,) * 8, Rule(10.0, 1.01, 38.0, 5.38, 1.05, 0.104, 0.513, 10.3)),
    (2, "denoise"): Wavelets((4, 3, 3, 3), Rule(4.01, 1.01, 1.39, 2.2, 0.747, 0.0924)),
    (1, "deblur"): Wavelets((4,) * 8, Rule(160.0, 0.86, 316.0, 18.7, 1.24, 2.25e-05, 0.383, 9.47)),
    (2, "deblur"): Wavelets((2, 2, 2, 2), Rule(20.5, 0.641, 0.000756, 0.712, 2.42, 0.00141)),
}
WAVELETS[3, "denoise"] = WAVELETS[2, "denoise"]._replace(taps=(3, 2, 2))
WAVELETS[3, "deblur"] = WAVELETS[2, "deblur"]._replace(taps=(2, 2, 2))
WAVELETS[2, "sense"] = WAVELETS[2, "denoise"]._replace(taps=(2, 2, 2, 2))

# By (number of axes, job, prior).
SCHEDULES = {
    (1, "deblur", "stationary"): Schedule(
        5, 0.706, Stage(0.00471, 0.934, 2.48, 4.39), Stage(1.08, 0.934, 1.0, 0.588)
    ),
    (2, "deblur", "stationary"): Schedule(
        5, 0.402, Stage(0.0235, 0.719, 1.04, 3.4), Stage(3.7, 0.719, 1.0, 0.00905)
    ),
    (2, "deblur", "learned"): Schedule(
        8, 0.46, Stage(0.000878, 0.184, 3.14, 0.0434), Stage(3.94, 0.337, 2.9, 0.000457)
    ),
    (2, "sense", "stationary"): Schedule(
        14, 0.874, Stage(0.124, 0.715, 7.38, 0.0321), Stage(0.492, 0.341, 2.72, 0.00013)
    ),
    (2, "sense", "learned"): Schedule(
        7, 0.874, Stage(0.124, 0.715, 7.38, 0.0321), Stage(0.492, 0.341, 2.72, 0.00013)
    ),
}
SCHEDULES[3, "deblur", "stationary"] = SCHEDULES[2, "deblur", "stationary"]
