"""The sparse model under a noise model: each sample gets a weight, and a missing one none."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.linalg import aslinearoperator

from bgpipe.fitting import gaps
from bgpipe.fitting.baseline import drift
from bgpipe.fitting.noise_law import Readings, fit_law
from bgpipe.model.convolution import is_wavelet
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.solvers.constant import mean_of, sharp_constant
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.sparse import restore as white
from bgpipe.solvers.sparse import sign

_KEPT = 0.5  # of the first fit's power, which a fit under shot noise must keep
_LEAST_VARIANCE = 0.1  # as a share of the median, so that no few samples outweigh the rest


def restore(problem: Problem, max_iter: int, tol: float, monitor: Monitor) -> Result:
    """Restore spikes or wavelet coefficients.

    Blurred spikes leave enough of a residual to show shot noise, and are then solved again for it.
    """
    given = _given(problem)
    y, missing = gaps.filled(problem.y), np.isnan(problem.y)
    if given:
        missing |= y >= given.clip[1]
    is_spikes = problem.psf is not None and problem.basis == "identity"
    splines, offset = (is_spikes and drift(problem.y, problem.psf)) or (None, mean_of(y))  # type: ignore[arg-type]

    def solved(noise: Noise | None, model: NDArray) -> Result:
        weights, var_e = 1.0 - missing, None
        if noise:
            variance = np.broadcast_to(noise.variance_at(model), y.shape)
            var_e = float(max(variance.min(), _LEAST_VARIANCE * np.median(variance)))
            weights *= var_e / np.maximum(variance, var_e) if var_e else 1
        posed = replace(
            problem,
            y=y - offset,
            weights=None if weights.min() == 1 else weights,
            drift=splines.fit if splines else None,
        )
        result = white.restore(posed, var_e or None, max_iter, tol, monitor)
        found = (
            np.reshape(result.baseline, y.shape) if np.ndim(result.baseline) else result.baseline
        )
        if is_spikes:
            _keep_sign(replace(posed, y=posed.y - found), result)
        result.baseline = offset + found
        result.params["baseline"] = float(np.mean(result.baseline))
        result.noise = noise or Noise(result.params["var_e"])
        return result

    def blurred(result: Result) -> NDArray:
        data = problem.operator.matvec(problem.coefficients(result.x))
        return data.reshape(y.shape) + result.baseline

    result = solved(given, y)
    if is_spikes and problem.noise != "white":
        model = blurred(result)
        law = given or _shot_noise(y, model, missing, problem)
        if law and law.gain:
            max_iter += len(monitor.rows)
            weighed = solved(law, model)
            # A law that was read from a poor fit can explain the peaks themselves away as noise.
            if given or np.var(blurred(weighed)) > _KEPT * np.var(model):
                result = weighed
    glow = sharp_constant(result.baseline, problem.psf)
    result.x += np.maximum(glow, 0) if problem.nonnegative is True else glow
    return result


def _keep_sign(problem: Problem, result: Result) -> None:
    assert result.std is not None
    var_e, spread = result.params["var_e"], result.x**2 + result.std**2
    if way := sign.common_sign(problem, result.x, var_e):
        result.x = way * sign.one_signed(problem, way * result.x, spread, var_e)
        result.coef = result.x.copy()


def solve(problem: Problem, max_iter: int, tol: float, monitor: Monitor) -> Result:
    """Solve a matrix's problem, with rows scaled to equal noise and missing ones dropped."""
    given, seen, A = _given(problem), ~np.isnan(problem.y), problem.matrix
    variance = given.variance_at(np.nan_to_num(problem.y)) if given else np.ones(seen.size)
    level = float(np.median(variance[seen]))
    if not seen.all() or np.ptp(variance):
        rows = sparse.diags_array(np.sqrt(level / variance.clip(1e-12 * level))).tocsr()[seen]
        A = aslinearoperator(rows) @ aslinearoperator(A) if hasattr(A, "matvec") else rows @ A
        problem = replace(problem, y=rows @ np.nan_to_num(problem.y))
    if not hasattr(A, "matvec"):  # a study's may be of any type, and `*` means two things in SciPy
        A = sparse.csc_array(A, dtype=float) if sparse.issparse(A) else np.asarray(A, float)
    problem = replace(problem, matrix=A)
    result = white.restore(problem, level if given else None, max_iter, tol, monitor)
    result.noise = given or Noise(result.params["var_e"])
    return result if given else _kept_if_undecidable(problem, result)


def _given(problem: Problem) -> Noise | None:
    if not isinstance(problem.noise, Noise):
        return None
    if problem.noise.spectrum is not None:
        raise ValueError("the sparse model cannot take correlated noise; use basis='stationary'")
    return problem.noise


def _shot_noise(y: NDArray, model: NDArray, missing: NDArray, problem: Problem) -> Noise | None:
    """Fit the law of the residual's variance, away from the edges where the model is unsure."""
    assert problem.psf is not None
    inner = tuple(
        slice(k // 2, n - k // 2) for n, k in zip(y.shape, problem.psf.shape, strict=True)
    )
    # Round a saturated star too, unless gaps are all over.
    is_near = ndimage.maximum_filter(missing, problem.psf.shape)
    seen = ~(is_near if is_near.mean() < 0.5 else missing)[inner]
    level, squares = model[inner][seen], np.square(y - model)[inner][seen]
    if level.size < 256 or is_wavelet(problem.psf) or not np.ptp(level):
        return None
    # Most samples are background, so the bins of brightness widen from there.
    bins = np.log2(1 + 2**8 * (level - level.min()) / np.ptp(level)).astype(int)
    count, levels, sums = (np.bincount(bins, values) for values in (None, level, squares))
    kept = (count >= 20) & (sums > 0)
    readings = Readings(
        levels[kept] / count[kept], sums[kept] / count[kept], np.sqrt(2 / count[kept] + 0.01)
    )
    return fit_law(readings, (-np.inf, np.inf))


def _kept_if_undecidable(problem: Problem, result: Result) -> Result:
    """Where AAᵀ is a multiple of I, a dense x and noise are the same data; then keep the data."""
    operator, y = problem.operator, problem.y
    if not y.any() or np.sum(np.square(y - operator.matvec(result.x))) < 0.5 * (y @ y):
        return result
    probe = np.random.default_rng(0).standard_normal(y.size)
    image = operator.matvec(operator.rmatvec(probe))
    scale = probe @ image / (probe @ probe)
    # The expected log-likelihood ratio between the two is about a quarter of this.
    if np.sum(np.square(image / scale - probe)) > 4:
        return result
    x = operator.rmatvec(y) / scale
    warning = (
        "No sparse x explains the data, and with this matrix a dense x cannot be told from noise. "
        "The data were kept, as the least-squares x; to do better, give the noise as var_e."
    )
    params = result.params | {"p": 1.0, "var_x": float(x @ x / y.size), "var_e": 0.0}
    return replace(
        result,
        x=x,
        coef=x.copy(),
        inclusion=None,
        std=None,
        coef_std=None,
        params=params,
        converged=None,
        noise=None,
        warnings=[warning],
    )
