"""The experiment on simulated Bernoulli-Gaussian signals."""

from dataclasses import replace

import numpy as np

from bgpipe.model.problem import Problem
from bgpipe.pipeline.trial import Trial
from bgpipe.studies.shared.observation import blurred, gaussian, noisy


def simulate(
    rng: np.random.Generator,
    p: float,
    isnr: float,
    eta: float,
    shape: list[int],
    basis: str,
    levels: int | None,
) -> Trial:
    """Draw coefficients with rate p and σx² = 1, and observe their signal."""
    model = Problem(np.empty(shape), gaussian(eta, len(shape)), basis=basis, levels=levels)
    size = np.prod(model.grid)
    active = rng.random(size) < p
    if not active.any():  # a zero signal has no SNR
        active[rng.integers(size)] = True
    coef = np.zeros(size)
    coef[active] = rng.standard_normal(np.count_nonzero(active))
    signal = model.signal(coef)
    y, facts = noisy(blurred(signal, model.psf), isnr, rng)
    facts |= {"truth": coef, "p_real": active.mean(), "var_x_real": np.mean(coef[active] ** 2)}
    return Trial(replace(model, y=y), signal, data=facts)
