"""The one loop of deblurring and SENSE: a step towards the data, then an image prior."""

from collections.abc import Callable
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from bgpipe.priors.image import Prior
from bgpipe.priors.tunings import Schedule, Stage
from bgpipe.solvers.monitor import Monitor

# From a guess, or None at first: the move that fits the data, and the density of its error.
DataStep = Callable[[NDArray | None, Stage], tuple[NDArray, NDArray | float]]


def alternate(
    data_step: DataStep,
    prior: Prior,
    schedule: Schedule,
    max_iter: int,
    monitor: Monitor,
) -> NDArray:
    """Run the stages ``z = x + step(x − βu)``, ``x = prior(z)``, ``u = z − x``, from x = 0.

    Taking off again some of what the prior removed offsets the noise that x has absorbed.
    """
    x, guess = np.zeros(()), None
    for stage in schedule.stages()[:max_iter]:
        noisy, density = data_step(guess, stage)
        noisy += x
        previous, x = x, prior(noisy, density)
        guess = np.subtract(x, noisy, out=noisy)
        guess *= schedule.memory
        guess += x
        move = x - previous.astype(x.dtype, copy=False)
        change = sqrt(np.vdot(move, move).real / (np.vdot(x, x).real or 1))
        monitor.record(**prior.facts, change=change)
    return x
