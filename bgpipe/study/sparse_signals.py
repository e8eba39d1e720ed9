"""The experiment on simulated Bernoulli-Gaussian signals."""

from typing import Any

import numpy as np

from bgpipe.model.result import Result
from bgpipe.study.keys import Cell
from bgpipe.study.trial import Row, Trial, estimates, linear_problem, observe


def simulate(cell: Cell, settings: dict[str, Any], rng: np.random.Generator) -> Row:
    """Draw coefficients with rate p and σx² = 1, and observe their signal."""
    model = linear_problem(np.empty(settings["shape"]), cell, settings)
    size = np.prod(model.grid)
    active = rng.random(size) < cell["p"]
    if not active.any():  # a zero signal has no SNR
        active[rng.integers(size)] = True
    coef = np.zeros(size)
    coef[active] = rng.standard_normal(np.count_nonzero(active))
    facts = {"truth": coef, "p_real": active.mean(), "var_x_real": np.mean(coef[active] ** 2)}
    return facts | observe(model.signal(coef), cell, rng)


def pose(data: Row, cell: Cell, settings: dict[str, Any]) -> Trial:
    """Rebuild the trial from its data."""
    problem = linear_problem(data["y"], cell, settings)
    return Trial(problem, problem.signal(data["truth"]), cell, data)


def score(trial: Trial, result: Result) -> Row:
    """Return what is stored of a result, besides its SNR."""
    return estimates(result)
