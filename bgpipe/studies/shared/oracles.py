"""Reference estimates that are told part of the truth. They bound what a method can reach."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, cg

from bgpipe.model.operators import Operator
from bgpipe.model.result import Result
from bgpipe.pipeline.trial import Trial
from bgpipe.priors.bernoulli_gaussian import posterior


def known_parameters(trial: Trial) -> Result:
    """Denoise by the posterior mean under the true p, σx² and σe²."""
    z = trial.problem.coefficients(trial.problem.y)
    mean = posterior(z, trial.cell["p"], 1.0, trial.data["var_e"]).mean
    return Result(trial.problem.signal(mean))


def known_support(trial: Trial) -> Result:
    """Return the posterior mean given the true support, σx² and σe²."""
    problem, support = trial.problem, trial.data["truth"] != 0
    coef = ridge_on_support(problem.operator, problem.y.ravel(), support, trial.data["var_e"])
    return Result(problem.signal(coef))


def ridge_on_support(operator: Operator, y: NDArray, support: NDArray, ratio: float) -> NDArray:
    """Solve ``(HₛᵀHₛ + ratio·I) xₛ = Hₛᵀy`` on the support s, with ``ratio = σe²/σx²``."""
    coef, normal = np.zeros(support.size), np.empty(support.size)

    def product(values: NDArray) -> NDArray:
        coef[support] = values
        operator.apply_normal(coef, normal)
        return normal[support] + ratio * values

    system = LinearOperator((np.count_nonzero(support),) * 2, product, dtype=float)
    coef[support] = cg(system, operator.rmatvec(y)[support], rtol=1e-8)[0]
    return coef
