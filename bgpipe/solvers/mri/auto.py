"""The default SENSE method: nothing to tune."""

import numpy as np
from scipy import ndimage

from bgpipe.model.result import Result
from bgpipe.model.sense import SenseProblem
from bgpipe.model.stationary import Stationary
from bgpipe.priors.shrinkage import shrink
from bgpipe.priors.tunings import TUNINGS
from bgpipe.solvers.monitor import Callback, Monitor
from bgpipe.solvers.mri.scan import Scan

_STAGES = 14
_CG_ITER = 3
_FIRST_LEVEL, _LAST_LEVEL = 0.03, 4.0  # shares of the image's power, and of the noise's
_FIRST_PULL, _LAST_PULL = 0.1, 0.25  # of the data step towards the last image, per noise/level
_MEMORY = 0.7
_PHASE_WIDTH = 4.0  # pixels
_LAST_RIDGE = 0.5


def auto(
    problem: SenseProblem, *, max_iter: int = _STAGES, callback: Callback | None = None
) -> Result:
    """Alternate the data term's prox with the image model's shrinkage, at a falling noise level.

    Each stage solves ``(N + rI)z = Sᴴy + r(x − βu)``, shrinks ``z + βu`` into x and keeps what it
    removed as u. The image's smooth phase is divided out first, which leaves little but noise in
    the imaginary part. A last data step restores the fine texture that the coils see well.

    Parameters
    ----------
    problem : SenseProblem
        The scan.
    max_iter : int
        Stops before the 14 stages are done.
    callback : callable, optional
        Called with a dict of each stage's scalars.
    """
    scan, monitor = Scan(problem, np.complex64), Monitor(callback)
    encoding, z = scan.encoding, scan.pilot
    frame, rule = Stationary(z.shape, (2, 2, 2, 2)), TUNINGS[2, False].rule
    last = _LAST_LEVEL * scan.noise
    first = max(_FIRST_LEVEL * float(np.mean(np.abs(z) ** 2)), last)
    levels, pulls = np.geomspace([first, _FIRST_PULL], [last, _LAST_PULL], _STAGES).T.tolist()

    x, removed = np.zeros_like(z), np.zeros_like(z)
    for level, pull in list(zip(levels, pulls, strict=True))[:max_iter]:
        ridge = pull * scan.noise / level
        z, _ = encoding.solve(
            scan.folded + ridge * (x - _MEMORY * removed), ridge, _CG_ITER, 1e-7, z
        )
        noisy, previous = z + _MEMORY * removed, x
        smooth = ndimage.gaussian_filter(x if monitor.rows else z, _PHASE_WIDTH, truncate=2.5)
        phase = np.exp(1j * np.angle(smooth))
        aligned = noisy * phase.conj()
        real, imag = (shrink(frame, part, level, rule)[0] for part in (aligned.real, aligned.imag))
        x = (real + 1j * imag) * phase * encoding.support
        removed = noisy - x
        monitor.record(change=float(np.linalg.norm(x - previous) / (np.linalg.norm(x) or 1)))

    x, _ = encoding.solve(scan.folded + _LAST_RIDGE * x, _LAST_RIDGE, _CG_ITER, 1e-7, x)
    return scan.finish(
        monitor.result(x, converged=None if max_iter >= _STAGES else False, basis="stationary")
    )
