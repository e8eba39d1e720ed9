"""A PSF that nobody knows, estimated within a family."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting import gaps, outliers
from bgpipe.fitting.choice import choose_basis
from bgpipe.fitting.noise import noise_of
from bgpipe.model import psfs
from bgpipe.model.problem import Problem
from bgpipe.solvers.restoration import default, psf_fit
from bgpipe.solvers.sparse import psf_fit as spike_psf_fit

_FEWEST = 32  # samples along each axis that is blurred
_CAUTION = 0.94  # the network's estimate is about this much too wide, which would ring


def estimate(problem: Problem, family: str) -> tuple[NDArray, str]:
    """Return the PSF, and the basis that it was estimated with if the problem left that open."""
    if family != "gaussian" and problem.y.ndim != 1:
        raise ValueError(
            f"psf {family!r} is for traces, and the signal has shape {problem.shape}; "
            "for a batch of traces, give channel_axis"
        )
    if max(problem.shape) < _FEWEST or not np.ptp(gaps.filled(problem.y)):
        raise ValueError(
            f"a PSF cannot be estimated from constant data, or under {_FEWEST} samples"
        )
    if family != "gaussian" or problem.basis == "identity":
        basis = "identity" if problem.basis == "auto" else problem.basis
        return spike_psf_fit.unknown(problem, family), basis

    # Hot pixels would pass for detail that no blur has touched.
    slight = replace(problem, psf=psfs.gaussian(np.ones(problem.y.ndim)))
    clean = replace(problem, y=outliers.screened(slight, noise_of(slight))[0].y)
    psf = psf_fit.unknown_gaussian(clean, noise_of(clean), default.best_prior(problem))
    if problem.basis == "auto" and choose_basis([replace(problem, psf=psf)]) == "identity":
        return spike_psf_fit.unknown(problem, family), "identity"
    if default.best_prior(problem) == "learned":
        psf = psfs.rescaled(psf, _CAUTION)
    return psf, "image" if problem.basis == "auto" else problem.basis
