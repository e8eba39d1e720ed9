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
from bgpipe.solvers.restoration.risk import probes, wide_probe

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
    common = whole.problem.shared
    parts = [] if common else probes(whole)
    share = common.learned_share if common else learned_share(parts)
    main = "learned" if share >= 0.5 else "stationary"
    results = {main: whole.solved(main, max_iter, monitor)}
    if whole.has_lines and not common:  # small parts hide them, and so misjudge the priors
        share = learned_share([wide_probe(whole)])
    shares = {"learned": share, "stationary": 1 - share}
    for basis in {b for b in shares if shares[b]} - {main}:
        results[basis] = whole.solved(basis, max_iter, Monitor())
    result = results[max(shares, key=shares.__getitem__)]
    if len(results) > 1:
        result.x = share * results["learned"].x + (1 - share) * results["stationary"].x
    if "p" not in result.params and parts:
        result.params["p"] = float(np.mean([p.predict("stationary").params["p"] for p in parts]))
    result.params["learned_share"] = share
    return result
