"""Pulses that overlap: a neuron's bursts, or the echoes of thin layers.

The sparse model takes spikes to be rare, so it draws many small ones as a few large ones, at places
that the data hardly decide. A Gaussian prior, whose variance is the spikes' mean square over a
pulse's length, does not.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from bgpipe.model import psfs
from bgpipe.model.convolution import is_wavelet
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result

_CROWDED = 2.0  # at which a spike has a second one that it cannot be told from
_GUESSED = 0.3  # the misfit of a pulse that was read from overlapping echoes, over the signal
_STEPS = 200


def allowed_for(problem: Problem, result: Result) -> Result:
    """Bring in the Gaussian prior where a trace's pulses overlap.

    Positive spikes are averaged with its estimate. Echoes that overlap would fit any pulse, so
    under an estimated one its estimate replaces them.
    """
    psf, coef, std = problem.psf, result.coef, result.std
    if psf is None or problem.basis != "identity" or psf.ndim > 1 or not psfs.is_pulse(psf):
        return result
    assert coef is not None and std is not None
    is_positive, is_guessed = coef.min() >= 0, problem.is_psf_fitted and is_wavelet(psf)
    is_undecided = is_guessed and result.converged is False
    if not (is_undecided or ((is_positive or is_guessed) and is_crowded(result, psf))):
        return result

    length = np.sqrt(np.cov(np.arange(psf.size), aweights=psf**2, ddof=0))
    spread = ndimage.gaussian_filter(coef**2 + std**2, length)
    data = problem.operator.matvec(problem.coefficients(coef))
    noise = result.params["var_e"] * result.params.get("mismatch", 1)
    if not is_guessed:
        change = (_most_probable(problem, data, noise, spread, 0) - coef) / 2
    else:
        noise = noise + _GUESSED**2 * ndimage.gaussian_filter(data**2, length)
        change = _most_probable(problem, data, noise, spread, -np.inf) - coef
        remark = (
            "The echoes overlap too much to fix the pulse, so they were sharpened only within its "
            "band. To resolve single spikes, give the pulse as the PSF."
        )
        result = replace(result, converged=None, warnings=[*result.warnings, remark])
    std = np.hypot(std, change)
    return replace(result, x=result.x + change, coef=coef + change, std=std, coef_std=std)


def is_crowded(result: Result, psf: NDArray) -> bool:
    """Judge the median of ``Σⱼ φⱼ·cos²(hᵢ, hⱼ)/φᵢ`` over the likely spikes i; a lone one has 1."""
    inclusion = result.inclusion
    assert inclusion is not None
    likeness = (np.correlate(psf, psf, "full") / (psf @ psf)) ** 2
    crowds, likely = ndimage.convolve1d(inclusion, likeness, mode="constant"), inclusion > 0.5
    return bool(likely.any() and np.median(crowds[likely] / inclusion[likely]) >= _CROWDED)


def _most_probable(
    problem: Problem, data: NDArray, noise: float | NDArray, spread: NDArray, least: float
) -> NDArray:
    """Minimise ``Σ (Hx − data)²/noise + Σ x²/spread`` over x ≥ `least`, which is 0 or −∞."""
    from scipy import optimize  # here, since it is slow to load

    operator, scale = problem.operator, problem.coefficients(np.sqrt(spread))

    def cost(u: NDArray) -> tuple[float, NDArray]:
        misfit = operator.matvec(scale * u) - data
        pull = misfit / noise
        return (misfit @ pull + u @ u) / 2, scale * operator.rmatvec(pull) + u

    found = optimize.minimize(
        cost,
        np.zeros(scale.size),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(least),
        options={"maxiter": _STEPS, "maxcor": 4},
    )
    return problem.signal(scale * found.x)
