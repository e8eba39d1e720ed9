"""Auto's way with images, volumes and smooth signals: mend the PSF, choose a prior, restore."""

import numpy as np

from bgpipe.fitting.residual import psf_remarks
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.restoration import psf_fit
from bgpipe.solvers.restoration.mixing import learned_share
from bgpipe.solvers.restoration.restore import Restoration
from bgpipe.solvers.restoration.risk import probes

_NARROWEST = 16  # samples across a plane that the default gives to the network


def restore(problem: Problem, noise: Noise, max_iter: int, monitor: Monitor) -> Result:
    """Restore with the problem's prior or, for ``"image"``, with the mix that suits the data."""
    whole, basis, remark = Restoration(problem, noise), best_prior(problem), None
    if problem.may_mend_psf and whole.y.any():
        whole, remark = psf_fit.checked(whole, basis)

    if problem.basis == "image" and basis == "learned":
        result = _mixed(whole, max_iter, monitor)
    else:
        result = whole.solved(basis, max_iter, monitor)
    if problem.psf is not None:
        result.psf, result.params["mismatch"] = whole.problem.psf, whole.mismatch
    result.warnings += psf_remarks(remark)
    return result


def best_prior(problem: Problem) -> str:
    """Return the prior that the problem names, or else the best that its shape allows."""
    if problem.basis in ("learned", "stationary"):
        return problem.basis
    return "learned" if problem.y.ndim == 2 and min(problem.shape) >= _NARROWEST else "stationary"


def _mixed(whole: Restoration, max_iter: int, monitor: Monitor) -> Result:
    parts = probes(whole)
    share = learned_share(parts)
    main, other = ("learned", "stationary")[:: 1 if share >= 0.5 else -1]
    result = whole.solved(main, max_iter, monitor)
    if minor := min(share, 1 - share):
        result.x += minor * (whole.solved(other, max_iter, Monitor()).x - result.x)
    if "p" not in result.params:
        result.params["p"] = float(np.mean([p.predict("stationary").params["p"] for p in parts]))
    result.params["learned_share"] = share
    return result
