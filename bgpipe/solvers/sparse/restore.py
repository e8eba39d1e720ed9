"""Sparse coefficients and their Bernoulli-Gaussian parameters, under any operator."""

from dataclasses import replace
from functools import partial
from math import log

import numpy as np
from numpy.typing import NDArray

from bgpipe.model import columns
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.priors.bernoulli_gaussian import Posterior, Squares, posterior
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.paper import em
from bgpipe.solvers.sparse.belief import Belief
from bgpipe.solvers.sparse.shared_mean import turned_down

_MAX_DENSE_ENTRIES = 20_000_000  # an operator this small is written out, to get its exact columns
_MAX_ROUGH_ITER = 500


def restore(
    problem: Problem, var_e: float | None, max_iter: int, tol: float, monitor: Monitor
) -> Result:
    """Return the coefficients' posterior, and the flat baseline under the data."""
    if hasattr(problem.matrix, "matvec") and np.prod(problem.matrix.shape) <= _MAX_DENSE_ENTRIES:
        problem = replace(problem, matrix=columns.written_out(problem.operator))

    if not problem.y.any():
        size = problem.operator.shape[1]
        belief, typical = (
            Belief(Posterior.zeros(size), em.admissible(0, 0, var_e or 0, 0), 0, True),
            1.0,
        )
    elif problem.is_denoising and problem.weights is None:
        belief, typical = _denoise(problem, var_e, max_iter, tol, monitor), 1.0
    else:
        posed = problem if problem.matrix is None else turned_down(problem)
        norms = columns.squared_norms(posed)
        belief = _invert(posed, norms, var_e, max_iter, tol, monitor)
        typical = float(np.median(norms[norms > 1e-9 * norms.max()]))

    # IHT thresholds s·Hᵀ(y − Hx), which is s·d times what a column of squared norm d is judged on.
    step = 1 / problem.operator.squared_norm
    threshold = step * typical * belief.theta._replace(var_e=belief.theta.var_e / typical).threshold
    params = {**belief.theta._asdict(), "threshold": threshold, "lam": threshold**2 / (2 * step)}
    result = monitor.sparse_result(problem, belief.law, belief.converged, **params)
    if problem.matrix is None:
        result.baseline = belief.baseline
    return result


def _invert(
    problem: Problem,
    norms: NDArray,
    var_e: float | None,
    max_iter: int,
    tol: float,
    monitor: Monitor,
) -> Belief:
    """Start with a rough mean field; then sample, or where that cannot help, finish the field."""
    # Imported here, so that denoising does not load them.
    from bgpipe.solvers.sparse import gibbs, variational

    field = partial(variational.mean_field, problem, norms, var_e)
    rough = field(min(max_iter, _MAX_ROUGH_ITER) if tol else max_iter, 10 * tol, monitor)
    left = max_iter - len(monitor.rows)
    return gibbs.refine(problem, rough, var_e, left, monitor) or field(left, tol, monitor, rough)


def _denoise(
    problem: Problem, var_e: float | None, max_iter: int, tol: float, monitor: Monitor
) -> Belief:
    """Maximise the exact likelihood, which needs no approximation for an orthogonal transform."""
    z, constant = problem.coefficients(problem.y), problem.coefficients(np.ones(problem.shape))
    carries = np.abs(constant) > 1e-6
    baseline = float(np.median(z[carries] / constant[carries]))
    squares = Squares.of(z - baseline * constant)
    theta, converged = em.fit(squares, var_e, max_iter, tol * 1e-6, monitor)

    # Noise alone and a dense Gaussian signal are the same data, unless the noise is known.
    gain = squares.expect(theta)[3] - squares.gaussian_likelihood
    if var_e is None and gain <= log(z.size) / z.size:
        theta, converged = em.admissible(0, squares.power, squares.power, squares.power), True
    idle = (1 - posterior(z - baseline * constant, *theta).inclusion) * constant
    if (weight := idle @ constant) >= 1:
        baseline = float(idle @ z / weight)
    return Belief(posterior(z - baseline * constant, *theta), theta, baseline, converged)
