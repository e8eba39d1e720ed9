"""Spikes that all point one way, as light and concentrations do."""

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting.dark import ONE_SIDED
from bgpipe.model.convolution import is_wavelet
from bgpipe.model.problem import Problem

_MINORITY = 0.2  # of the energy; with more pointing the other way, the spikes are signed
_TAIL, _STRAYS = 5.0, 1e-4  # deviations beyond the baseline, and the share of samples allowed there
_STEPS = 150


def common_sign(problem: Problem, coef: NDArray, var_e: float) -> int:
    """Return the spikes' one sign, or 0. The problem's data have had their baseline taken off.

    The data must lie plainly on one side. Failing that, spikes of the other sign must be few, and
    must never carry the data across the baseline.
    """
    assert problem.psf is not None
    if problem.nonnegative != "auto" or not coef.any():
        return int(problem.nonnegative is True)
    if is_wavelet(problem.psf):
        return 0
    # An inexact PSF rings bright sources with spikes of both signs, so the data come first.
    low, high = -problem.y.min(), problem.y.max()
    if min(low, high) < ONE_SIDED * max(low, high):
        return 1 if high > low else -1
    up = float(np.sum(coef.clip(0) ** 2) / np.sum(coef**2))
    if _MINORITY < up < 1 - _MINORITY:
        return 0
    sign = 1 if up > 0.5 else -1
    return sign if np.mean(sign * problem.y < -_TAIL * np.sqrt(var_e)) < _STRAYS else 0


def one_signed(problem: Problem, coef: NDArray, spread: NDArray, var_e: float) -> NDArray:
    """Return spikes x ≥ 0 that look like `coef` through the blur.

    From its positive part x₀, accelerated projected gradients minimise
    ``‖H(x − coef)‖²/σe² + Σ (x − x₀)²/spread``.
    """
    operator, margin = (
        problem.operator,
        [(0, g - n) for g, n in zip(problem.grid, coef.shape, strict=True)],
    )
    target, spread = (np.pad(values, margin).ravel() for values in (coef, spread * (coef > 0)))
    x = ahead = start = target.clip(0)
    if np.abs(operator.matvec(start - target)).max() ** 2 < var_e:
        return coef.clip(0)
    weights = 1.0 if problem.weights is None else problem.weights.ravel()
    step = 1 / operator.squared_norm
    freedom = spread / (spread + step * var_e)
    for k in range(_STEPS):
        moved = ahead - step * operator.rmatvec(weights * operator.matvec(ahead - target))
        previous, x = x, (start + freedom * (moved - start)).clip(0)
        ahead = x + k / (k + 3) * (x - previous)
    return problem.signal(x)
