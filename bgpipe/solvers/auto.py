"""The default method: nothing to tune."""

from dataclasses import replace

from bgpipe.model.convolution import peak_gain
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.solvers.choice import choose_basis
from bgpipe.solvers.monitor import Callback, Monitor
from bgpipe.solvers.natural import restore as natural
from bgpipe.solvers.sparse import restore as sparse

# A PSF that passes less of a constant than this, relative to its peak gain, is a band-pass filter.
_MIN_CONSTANT_GAIN = 0.05


def auto(
    problem: Problem,
    *,
    var_e: float | None = None,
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
        The measurement. Its basis may be ``"auto"``, or ``"stationary"`` for the image model.
    var_e : float, optional
        The noise's variance, if it is known.
    max_iter : int
        The most iterations and sweeps, in all.
    tol : float
        The relative change at which variational EM stops; 0 spends every iteration on it.
    callback : callable, optional
        Called with a dict of each iteration's scalars.

    Returns
    -------
    Result
        For sparse coefficients it holds ``inclusion`` and ``std``, and a ``lam`` for IHT.
    """
    monitor = Monitor(callback)
    if problem.matrix is not None:
        return sparse.restore(problem, var_e, max_iter, tol, monitor)

    basis = choose_basis([problem]) if problem.basis == "auto" else problem.basis
    low, high = problem.y.min(), problem.y.max()
    offset = float(low if low == high else problem.y.mean())  # a mean may be off by a rounding
    centred = replace(problem, y=problem.y - offset, basis=basis)
    if basis == natural.BASIS:
        result = natural.restore(centred, var_e, max_iter, monitor)
    else:
        result = sparse.restore(centred, var_e, max_iter, tol, monitor)
        offset = result.params["baseline"] = offset + result.params["baseline"]

    if problem.psf is None:
        result.x += offset
    elif abs(problem.psf.sum()) >= _MIN_CONSTANT_GAIN * peak_gain(problem.psf):
        result.x += offset / problem.psf.sum()
    return result
