"""The most probable coefficients given the hyperparameters, by PPXA."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bgpipe.model.hierarchy import FrameProblem, absolute_moment
from bgpipe.model.result import Result
from bgpipe.priors.penalties import Box, Power, TotalVariation
from bgpipe.solvers.monitor import Callback
from bgpipe.solvers.ppxa import Prox, ppxa


def most_probable(
    problem: FrameProblem,
    *,
    p: ArrayLike | None = None,
    gamma: ArrayLike | None = None,
    lam: float = 0.0,
    max_iter: int = 2000,
    tol: float = 1e-4,
    callback: Callback | None = None,
) -> Result:
    """Minimise ``Σ|x|^p/γ + λ·TV(F*x)`` within δ; `bgpipe.map_frame` describes the options."""
    frame, y = problem.frame, problem.y
    start = frame.analyse(y) / frame.redundancy
    if (p is None) != (gamma is None):
        raise ValueError("give both p and gamma, or neither")
    if p is None:
        exponent, scale = np.ones(1), frame.band_means(np.abs(start)) + 1e-6 * problem.delta
    else:
        given, scale = frame.per_band(p, "p"), frame.per_band(gamma, "gamma")
        if not (np.all(given > 0) and np.all(scale > 0)):
            raise ValueError("p and gamma must be above 0")
        exponent = np.maximum(given, 1)
        scale = np.where(given < 1, absolute_moment(1, given, scale), scale)

    terms: list[Prox] = [Box(y, problem.delta), *([TotalVariation(lam, 6)] if lam else [])]
    prior = Power(frame.per_coefficient(1 / scale), frame.per_coefficient(exponent))
    width = float(np.median(absolute_moment(1, exponent, scale)))
    step = width * min(width, problem.delta) / 2
    result = ppxa(
        [*map(frame.compose, terms), prior],
        start,
        step=step,
        max_iter=max_iter,
        tol=tol,
        callback=callback,
    )
    coef = frame.compose(terms[0])(result.x, step)  # PPXA is feasible only in the limit
    params = {"p": frame.per_band(exponent, "p"), "gamma": scale, "lam": lam}
    return replace(
        result,
        x=frame.synthesise(coef),
        coef=frame.arrange(coef),
        params=params,
        basis="+".join(problem.bases),
    )
