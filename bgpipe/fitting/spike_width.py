"""The width of the blur on independent spikes, whose own spectrum is flat."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting.spectrum import Periodogram, in_unit_power, middle
from bgpipe.model import psfs
from bgpipe.model.convolution import peak_gain

_SAMPLES = 2**15
_LEAST_NOISE = 1e-5  # of the power, so that what leaks past the taper decides nothing
_EVIDENCE = 20.0  # nats
_FACTORS = 2 ** (np.arange(-8, 9) / 12)


def spectral_cost(y: NDArray, reach: tuple[int, ...]) -> Callable[[NDArray], float]:
    """Return the negative log-likelihood, in nats, that spikes through a PSF give y's spectrum."""
    y = middle(y, _SAMPLES, reach)
    y = in_unit_power(y - y.mean())[0]

    def cost(psf: NDArray) -> float:
        periodogram = Periodogram(y, psf / peak_gain(psf), False, _LEAST_NOISE, taper=0.25)
        return y.size * periodogram.fit((_LEAST_NOISE, 2), max_slope=0).cost

    return cost


def width_factor(y: NDArray, psf: NDArray) -> float:
    """Return how many times wider than the PSF the blur is; 1 unless the data clearly differ."""
    cost = spectral_cost(y, psf.shape)
    costs = {len(_FACTORS) // 2: (given := cost(psf))}
    for way in (-1, 1):
        place = len(_FACTORS) // 2
        while 0 <= place + way < len(_FACTORS):
            costs[place + way] = cost(psfs.rescaled(psf, _FACTORS[place + way]))
            if costs[place + way] >= costs[place]:
                break
            place += way
    best = min(costs, key=costs.__getitem__)
    return float(_FACTORS[best]) if costs[best] < given - _EVIDENCE else 1.0
