"""The EM methods of Barbault, Kowalski and Soussen (2022)."""

from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model import threads
from bgpipe.model.bernoulli_gaussian import Posterior, Squares, Theta, posterior
from bgpipe.model.jit import kernel
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.solvers.monitor import Callback, Monitor

# Exact zeros make the likelihood unbounded as σe² → 0, so parameters keep off their bounds.
_MIN_RATE = 1e-12
_MIN_RELATIVE_VARIANCE = 1e-30
_MIN_VARIANCE = 1e-150


def admissible(p: float, var_x: float, var_e: float, power: float) -> Theta:
    """Return the parameters moved just inside their domain, for data of mean square `power`."""
    floor = max(_MIN_RELATIVE_VARIANCE * power, _MIN_VARIANCE)
    return Theta(min(max(p, _MIN_RATE), 1 - _MIN_RATE), max(var_x, floor), max(var_e, floor))


def method_of_moments(squares: Squares) -> Theta:
    """Match the second, fourth and sixth moments.

    With ``a = E y²``, ``b = E y⁴/3`` and ``c = E y⁶/15``, σe² and σe² + σx² are the roots of
    ``t² − st + q``, where ``s = (c − ab)/(b − a²)`` and ``q = as − b``, and ``p = (a − σe²)/σx²``.
    Where sampling noise leaves no valid root, σe² comes from the median of y² and the rest from
    a and b. Data with tails no heavier than a Gaussian's start at p = ½.
    """
    a = squares.power
    scaled = squares.values / (a or 1)  # in units where a = 1
    b, c = squares.weights @ scaled**2 / 3, squares.weights @ scaled**3 / 15
    if b <= 1:
        return admissible(0.5, a, a / 2, a)
    s = (c - b) / (b - 1)
    noise = (s - sqrt(max(s * s - 4 * (s - b), 0))) / 2
    if not 0 < noise < 1:
        median = np.quantile(scaled, 0.5, weights=squares.weights, method="inverted_cdf")
        noise = min(median / 0.4549, 0.9)  # the median of χ²₁
    slab = (b - noise**2) / (1 - noise) - 2 * noise
    return admissible((1 - noise) / slab, a * slab, a * noise, a)


def em_step(squares: Squares, theta: Theta, var_e: float | None = None) -> tuple[Theta, float]:
    """Make one step of Propositions 2.1 and 2.2.

    With φ the inclusion probability, ``μ = σx²/(σx² + σe²)`` and ``ν = μσe²``:
    ``p ← mean φ``, ``σx² ← ν + μ²·mean(φy²)/p`` and
    ``σe² ← mean y² − 2μ·mean(φy²) + pσx²``, unless `var_e` fixes it.

    Returns
    -------
    Theta
        The new parameters.
    float
        The mean log-likelihood of the old ones.
    """
    p, active, idle, likelihood = squares.expect(theta)
    nu = theta.gain * theta.var_e
    if var_e is None:  # the same sum, ordered so that nothing cancels at a high SNR
        var_e = idle + (nu / theta.var_x) ** 2 * active + p * nu
    var_x = nu + theta.gain**2 * active / max(p, _MIN_RATE)
    return admissible(p, var_x, var_e, active + idle), likelihood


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
    return replace(result, x=problem.signal(coef), coef=problem.arrange(coef), std=None)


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
