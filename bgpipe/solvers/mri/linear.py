"""SENSE by maximum likelihood and by Tikhonov regularisation."""

import numpy as np
from scipy import optimize

from bgpipe.model.result import Result
from bgpipe.model.sense import SenseProblem
from bgpipe.solvers.monitor import Callback, Monitor
from bgpipe.solvers.mri.scan import Scan


def ml(
    problem: SenseProblem,
    *,
    max_iter: int = 500,
    tol: float = 1e-10,
    callback: Callback | None = None,
) -> Result:
    """Return the maximum-likelihood image ``(SᴴΨ⁻¹S)⁺SᴴΨ⁻¹y``.

    `max_iter` and `tol` are those of conjugate gradients, which irregular masks need.
    """
    scan = Scan(problem)
    return scan.finish(_ridge(scan, 0.0, max_iter, tol, callback), with_noise=False)


def tikhonov(
    problem: SenseProblem,
    *,
    lam: float | None = None,
    max_iter: int = 500,
    tol: float = 1e-7,
    callback: Callback | None = None,
) -> Result:
    """Minimise ``(y − Sz)ᴴΨ⁻¹(y − Sz) + λ‖z‖²``; by default λ minimises Stein's risk estimate."""
    scan = Scan(problem)

    def risk(log_ridge: float) -> float:
        ridge = float(np.exp(log_ridge))
        return scan.risk(*(scan.encoding.solve(b, ridge, 30)[0] for b in (scan.folded, scan.probe)))

    if lam is None:
        centre = np.log(scan.noise / np.mean(np.abs(scan.pilot) ** 2))  # the Gaussian prior's
        best = optimize.minimize_scalar(
            risk, bounds=(centre - 4, centre + 3), options={"xatol": 0.2}
        )
        lam = float(np.exp(best.x)) / (scan.noise * scan.unit**2)
    result = _ridge(scan, lam * scan.noise * scan.unit**2, max_iter, tol, callback)
    result.params["lam"] = lam
    return scan.finish(result)


def _ridge(
    scan: Scan, ridge: float, max_iter: int, tol: float, callback: Callback | None
) -> Result:
    image, converged = scan.encoding.solve(scan.folded, ridge, max_iter, tol)
    monitor = Monitor(callback)
    monitor.record(misfit=float(np.linalg.norm(scan.data - scan.encoding.forward(image))))
    return monitor.result(image, converged=converged, basis="identity")
