"""The default SENSE method: nothing to tune."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from bgpipe.model.result import Result
from bgpipe.model.sense import SenseProblem
from bgpipe.priors.image import LearnedPrior, Prior, WaveletPrior
from bgpipe.priors.tunings import SCHEDULES, WAVELETS, Stage
from bgpipe.solvers.monitor import Callback, Monitor
from bgpipe.solvers.mri.scan import Scan
from bgpipe.solvers.restoration.loop import alternate

_CG_ITER = 3
_PHASE_WIDTH = 4.0  # pixels
_LAST_RIDGE = 0.5


def auto(
    problem: SenseProblem,
    *,
    basis: str = "learned",
    max_iter: int = 100,
    callback: Callback | None = None,
) -> Result:
    """Alternate the data term's prox with an image prior, at a falling noise level.

    Each stage solves ``(N + rI)z = Sᴴy + r(x − βu)``, denoises ``z + βu`` into x and keeps what it
    removed as u. A last data step restores the fine texture that the coils see well.

    Parameters
    ----------
    problem : SenseProblem
        The scan.
    basis : {"learned", "stationary"}
        The image prior.
    max_iter : int
        Stops before the stages are done.
    callback : callable, optional
        Called with a dict of each stage's scalars.
    """
    if basis not in ("learned", "stationary"):
        raise ValueError(f"basis must be 'learned' or 'stationary', not {basis!r}")
    scan, monitor = Scan(problem, np.complex64), Monitor(callback)
    wavelets = WaveletPrior(problem.mask.shape, WAVELETS[2, "sense"])
    prior = _PhasedPrior(LearnedPrior() if basis == "learned" else wavelets, wavelets, scan)
    schedule = SCHEDULES[2, "sense", basis]
    x = alternate(_CoilStep(scan), prior, schedule, max_iter, monitor)
    x, _ = scan.encoding.solve(scan.folded + _LAST_RIDGE * x, _LAST_RIDGE, _CG_ITER, 1e-7, x)
    converged = None if max_iter >= schedule.length else False
    return scan.finish(monitor.result(x, converged=converged, basis=basis))


class _CoilStep:
    """The data step, for an image of power about 1. Each solve starts from the last answer."""

    def __init__(self, scan: Scan) -> None:
        self.scan, self.image = scan, np.zeros_like(scan.folded)

    def __call__(self, guess: NDArray | None, stage: Stage) -> tuple[NDArray, float]:
        scan, centre = self.scan, 0 if guess is None else guess
        level = stage.threshold * scan.noise + stage.leak
        ridge = stage.damping * (scan.noise / level) ** stage.flattening
        if guess is None:  # start from Wiener's estimate; zero would be wrong by the whole image
            ridge = scan.noise
        self.image, _ = scan.encoding.solve(
            scan.folded + ridge * centre, ridge, _CG_ITER * (1 + (guess is None)), 1e-7, self.image
        )
        return self.image - centre, level


class _PhasedPrior:
    """Divides out the image's smooth phase, which leaves little but noise in the imaginary part."""

    def __init__(self, real: Prior, imaginary: Prior, scan: Scan) -> None:
        self.real, self.imaginary, self.support = real, imaginary, scan.encoding.support
        self.facts: dict[str, float] = {}
        self.last: NDArray | None = None

    def __call__(self, signal: NDArray, density: NDArray | float) -> NDArray:
        smooth = ndimage.gaussian_filter(
            signal if self.last is None else self.last, _PHASE_WIDTH, truncate=2.5
        )
        phase = smooth / (np.abs(smooth) + np.float32(1e-20))
        aligned = signal * phase.conj()
        parts = self.real(aligned.real, density) + 1j * self.imaginary(aligned.imag, density)
        self.last = parts * phase * self.support
        return self.last
