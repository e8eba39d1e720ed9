"""The default method: nothing to tune."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting import gaps, outliers, residual
from bgpipe.fitting.baseline import flattened
from bgpipe.fitting.choice import are_refuted, choose_basis
from bgpipe.fitting.noise import noise_of
from bgpipe.model import psfs
from bgpipe.model.noise import Noise
from bgpipe.model.problem import IMAGE_BASES, Problem
from bgpipe.model.result import Result
from bgpipe.solvers.constant import sharp_constant
from bgpipe.solvers.monitor import Callback, Monitor
from bgpipe.solvers.restoration import default as natural
from bgpipe.solvers.sparse import overlap
from bgpipe.solvers.sparse import weighing as sparse


def auto(
    problem: Problem,
    *,
    var_e: float | NDArray | None = None,
    max_iter: int = 2000,
    tol: float = 1e-3,
    callback: Callback | None = None,
) -> Result:
    """Estimate the signal together with its prior and the noise; docs/auto.md gives the details.

    Sparse coefficients get the posterior mean of the Bernoulli-Gaussian model: exactly for
    denoising, and otherwise by variational EM followed, where columns are correlated, by a Gibbs
    sampler. Images and smooth signals get adaptive shrinkage of translation-invariant wavelets.
    A constant under the data comes back divided by the PSF's sum, unless the PSF blocks constants.

    Parameters
    ----------
    problem : Problem
        The measurement. Its basis may be ``"auto"``, or an image prior.
    var_e : float or numpy.ndarray, optional
        The variance of white noise, or of each sample, in place of the problem's noise.
    max_iter : int
        The most iterations and sweeps, in all.
    tol : float
        The relative change at which variational EM stops; 0 spends every iteration on it.
    callback : callable, optional
        Called with a dict of each iteration's scalars.

    Returns
    -------
    Result
        For sparse coefficients it holds ``inclusion``, ``coef_std`` and a ``lam`` for IHT.
    """
    monitor = Monitor(callback)
    problem = problem if var_e is None else replace(problem, noise=Noise(var_e))
    if problem.matrix is not None:
        return sparse.solve(problem, max_iter, tol, monitor)

    y, fill = problem.y, gaps.constant_fill(problem.y)
    if fill is not None:
        problem = replace(problem, y=np.where(fill, np.nan, y))
    if problem.basis == "auto":
        chosen = replace(problem, y=y, basis=choose_basis([problem]))
        result = auto(chosen, max_iter=max_iter, tol=tol, callback=callback)
        if not are_refuted([result], problem.psf):
            return result
        problem = replace(problem, basis="image")
    noise, count = None, 0
    if problem.psf is not None and problem.basis in ("identity", *IMAGE_BASES):
        problem, count = outliers.screened(problem, noise := noise_of(problem))
    if problem.basis in IMAGE_BASES:
        noise = noise if noise and not count else noise_of(problem)
        result = natural.restore(problem, noise, max_iter, monitor)
    else:
        result = _sparse(problem, noise, max_iter, tol, monitor)
    if noise and problem.psf is not None:
        result.params["outliers"] = count
    result.warnings += residual.remarks(problem, result)
    if fill is not None:
        result.x[fill] = sharp_constant(y[fill][0], problem.psf)
    return result


def _sparse(
    problem: Problem, noise: Noise | None, max_iter: int, tol: float, monitor: Monitor
) -> Result:
    remark = None
    if problem.may_mend_psf and problem.basis == "identity":
        from bgpipe.solvers.sparse import psf_fit  # here, since it loads SciPy's minimisers

        problem, remark = psf_fit.checked(problem)
    level = float(np.mean(noise.variance_at(np.nanmean(problem.y)))) if noise else 0.0
    if level and (error := _pulse_error(problem)) > level:
        result = sparse.restore(replace(problem, noise=Noise(error)), max_iter, tol, monitor)
        result.noise = Noise(level)
        result.params |= {"var_e": level, "mismatch": error / level}
    else:
        result = sparse.restore(problem, max_iter, tol, monitor)
    result.psf, result.warnings = problem.psf, result.warnings + residual.psf_remarks(remark)
    return overlap.allowed_for(problem, result)


def _pulse_error(problem: Problem) -> float:
    """Return the variance of what an estimated pulse leaves unexplained; 0 for any other PSF.

    Real pulses differ from one to the next. Under less noise than that, a crowd of spikes would
    fit the differences.
    """
    assert problem.psf is not None
    if isinstance(problem.noise, Noise) or not (
        problem.is_psf_fitted and psfs.is_pulse(problem.psf)
    ):
        return 0.0
    return psfs.ERROR**2 * float(flattened(problem.y, problem.psf).var())


auto.has_image_model = True  # type: ignore[attr-defined]
