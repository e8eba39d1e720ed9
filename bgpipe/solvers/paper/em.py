"""The EM methods of Barbault, Kowalski and Soussen (2022)."""

from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.kernels import threads
from bgpipe.kernels.jit import kernel
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.priors.bernoulli_gaussian import Posterior, Squares, Theta, posterior
from bgpipe.priors.em_step import admissible, em_step, method_of_moments
from bgpipe.solvers.monitor import Callback, Monitor


def start(squares: Squares, var_e: float | None) -> Theta:
    """Return the method of moments' parameters, with the noise's variance if it is known."""
    theta = method_of_moments(squares)
    return theta if var_e is None else admissible(theta.p, theta.var_x, var_e, squares.power)


def fit(
    squares: Squares, var_e: float | None, max_iter: int, tol: float, monitor: Monitor
) -> tuple[Theta, bool]:
    """Run the denoising EM until the mean log-likelihood gains under `tol`; say if it did."""
    theta, previous = start(squares, var_e), -np.inf
    for _ in range(max_iter):
        theta, likelihood = em_step(squares, theta, var_e)
        monitor.record(log_likelihood=likelihood, p=theta.p, var_x=theta.var_x, var_e=theta.var_e)
        if tol and likelihood - previous <= tol:
            return theta, True
        previous = likelihood
    return theta, False


def em(
    problem: Problem,
    *,
    alpha: float = 1.0,
    var_e: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    callback: Callback | None = None,
) -> Result:
    """Estimate p, σx², σe² and the posterior mean as the paper does.

    Denoising maximises the likelihood by EM from the method of moments. Any other operator gets
    Algorithm 1: from x = 0, with ``s = α/‖H‖²``, repeat ``z = x + sHᵀ(y − Hx)``, one denoising EM
    step on z, and x = the posterior mean given z. The noise σb² found in z gives ``σe² = σb²/s``.

    Algorithm 1 overestimates p and underestimates σe² as soon as H blurs noticeably.

    Parameters
    ----------
    problem : Problem
        The measurement.
    alpha : float
        α of Algorithm 1, in (0, 1].
    var_e : float, optional
        The noise's variance, if it is known.
    max_iter : int, optional
        10,000 for denoising and 500 for Algorithm 1.
    tol : float, optional
        Denoising stops when the mean log-likelihood gains less (1e-11), and Algorithm 1 when x
        changes by less, relative to its norm (1e-4). 0 runs every iteration.
    callback : callable, optional
        Called with a dict of each iteration's scalars.

    Returns
    -------
    Result
        The posterior mean. ``params["threshold"]`` is λ^MMAP, Eq. (13), and ``params["lam"]`` is
        ``threshold²/2s``, the λ at which IHT with step s applies that threshold.
    """
    if not 0 < alpha <= 1:
        raise ValueError(f"alpha must lie in (0, 1], not {alpha}")
    problem.require_white_noise("the paper's EM")
    if var_e is None and isinstance(problem.noise, Noise):
        var_e = float(problem.noise.variance)
    monitor = Monitor(callback)
    if problem.is_denoising:
        step, z = 1.0, problem.coefficients(problem.y)
        tol = 1e-11 if tol is None else tol
        theta, converged = fit(Squares.of(z), var_e, max_iter or 10_000, tol, monitor)
        estimate = posterior(z, *theta)
    else:
        step = alpha / problem.operator.squared_norm
        tol = 1e-4 if tol is None else tol
        estimate, theta, converged = _algorithm_1(
            problem, step, var_e, max_iter or 500, tol, monitor
        )
    return monitor.sparse_result(
        problem,
        estimate,
        converged,
        p=theta.p,
        var_x=theta.var_x,
        var_e=theta.var_e / step,
        threshold=theta.threshold,
        lam=theta.threshold**2 / (2 * step),
    )


def mmap(problem: Problem, **options: Any) -> Result:
    """Denoise by the marginal MAP, Eq. (12): μy where ``|y| > λ^MMAP`` and 0 elsewhere.

    The parameters are those that `em` finds with the same options.
    """
    if not problem.is_denoising:
        raise ValueError("the MMAP estimator is for denoising; run IHT at em's params['lam']")
    result = em(problem, **options)
    theta = Theta(*(result.params[name] for name in Theta._fields))
    z = problem.coefficients(problem.y)
    coef = np.where(np.abs(z) > theta.threshold, theta.gain * z, 0.0)
    return replace(
        result, x=problem.signal(coef), coef=problem.arrange(coef), std=None, coef_std=None
    )


def _algorithm_1(
    problem: Problem, step: float, var_e: float | None, max_iter: int, tol: float, monitor: Monitor
) -> tuple[Posterior, Theta, bool]:
    operator = problem.operator
    var_b = None if var_e is None else var_e * step
    correlation = operator.rmatvec(problem.y.ravel())
    estimate = Posterior.zeros(correlation.size)
    x, z, previous = estimate.mean, np.empty_like(correlation), np.empty_like(correlation)
    theta = start(Squares.of(step * correlation), var_b)
    for _ in range(max_iter):
        operator.apply_normal(x, z)
        threads.elementwise(_descend, (z, x, correlation), step)
        theta, _ = em_step(Squares.of(z), theta, var_b)
        previous, x = x, previous
        estimate = posterior(z, *theta, out=estimate._replace(mean=x))
        moved, size = threads.elementwise(_change, (x, previous))
        change = sqrt(moved / (size or 1))
        monitor.record(change=change, p=theta.p, var_x=theta.var_x, var_e=theta.var_e / step)
        if tol and change <= tol:
            return estimate, theta, True
    return estimate, theta, False


@kernel("void(f8[::1], f8[::1], f8[::1], f8)")
def _descend(normal: NDArray, x: NDArray, correlation: NDArray, step: float) -> None:
    """Replace HᵀHx by ``x + s(Hᵀy − HᵀHx)``."""
    for n in range(x.size):
        normal[n] = x[n] + step * (correlation[n] - normal[n])


@kernel("UniTuple(f8, 2)(f8[::1], f8[::1])")
def _change(x: NDArray, previous: NDArray) -> tuple[float, float]:
    """Return ‖x − previous‖² and ‖x‖²."""
    moved = size = 0.0
    for n in range(x.size):
        moved += (x[n] - previous[n]) ** 2
        size += x[n] ** 2
    return moved, size
