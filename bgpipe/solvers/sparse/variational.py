"""Mean-field variational EM, for any operator."""

from dataclasses import replace
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.problem import Problem
from bgpipe.priors.bernoulli_gaussian import Posterior, Theta, posterior
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.sparse.belief import Belief, maximise

_FIRST_RATE = 0.05
_MIN_NOISE = 1e-10  # of the data's power; noiseless data stop here
# σe² starts at the data's power and falls slowly, so that the largest coefficients enter first.
_COOLING = 0.95
_SETTLED_COOLING = 0.5


def mean_field(
    problem: Problem,
    norms: NDArray,
    var_e: float | None,
    max_iter: int,
    tol: float,
    monitor: Monitor,
    start: Belief | None = None,
) -> Belief:
    """Approximate the posterior by independent coefficients, and learn the parameters with it.

    With ``dₙ = ‖hₙ‖²``, an iteration applies the Bernoulli-Gaussian posterior to
    ``x + Hᵀ(y − Hx)/d`` at noise σe²/d, moves x towards its mean by the share
    ``min(1, Σ dΔ²/‖HΔ‖²)`` that keeps correlated columns from overshooting together, and sets
    ``σe² = (‖y − Hx‖² + Σ d·Var)/M``. Unless H is a matrix, a baseline is fitted too.
    It goes on from `start`, if that is given.
    """
    operator, residual = problem.operator, problem.y.ravel().copy()
    weights = None if problem.weights is None else problem.weights.ravel()
    n_seen = residual.size if weights is None else np.count_nonzero(weights)

    def weighed(values: NDArray) -> NDArray:
        return values if weights is None else values * weights

    power = float(weighed(residual) @ residual) / n_seen
    var_x = power * n_seen / (_FIRST_RATE * norms.sum())
    first = Theta(_FIRST_RATE, var_x, max(power, var_e or 0))
    belief = (
        replace(start, converged=False) if start else Belief(Posterior.zeros(norms.size), first)
    )
    law, inverse, x = belief.law, 1 / norms, belief.law.mean.copy()
    work, noise = np.empty((2, norms.size))
    image = operator.matvec(x)
    residual -= image + belief.baseline

    for _ in range(max_iter):
        p, var_x, level = belief.theta
        operator.apply_adjoint(weighed(residual), work)
        work *= inverse
        work += x
        posterior(work, p, var_x, np.multiply(inverse, level, out=noise), out=law)
        move = np.subtract(law.mean, x, out=work)
        operator.apply(move, image)
        promised, effect = np.einsum("n,n,n", norms, move, move), weighed(image) @ image
        share = promised / effect if effect > promised else 1.0
        move *= share
        image *= share
        x += move
        residual -= image
        if problem.matrix is None:
            shift = np.average(residual, weights=weights)
            if problem.drift:
                shift = shift + problem.drift(weighed(residual - shift))
            belief.baseline = belief.baseline + shift
            residual -= shift

        # Relative to the data too, so that an estimate that tends to zero is seen to settle.
        change = sqrt(promised / (np.einsum("n,n,n", norms, x, x) + 0.01 * level * n_seen))
        found = (weighed(residual) @ residual + norms @ law.variance) / n_seen
        target = var_e or max(found, _MIN_NOISE * power)
        lowest = level * (_SETTLED_COOLING if change < 1e-4 else _COOLING)
        belief.theta = maximise(law, max(target, lowest))
        monitor.record(change=change, **belief.theta._asdict())
        if tol and change <= tol and target >= 0.99 * level:
            belief.converged = True
            break
    law.mean[:] = x
    return belief
