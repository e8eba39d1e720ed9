"""Estimating the Bernoulli-Gaussian parameters: the method of moments, and one step of EM."""

from math import sqrt

import numpy as np

from bgpipe.priors.bernoulli_gaussian import Squares, Theta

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
