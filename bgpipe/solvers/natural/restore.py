"""Restoration of natural images, volumes and smooth signals."""

from math import e

import numpy as np
from scipy import fft

from bgpipe.model.convolution import peak_gain
from bgpipe.model.problem import Problem, extend
from bgpipe.model.result import Result
from bgpipe.model.stationary import Stationary
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.natural.deblurring import STAGES, deblur
from bgpipe.solvers.natural.mismatch import mismatch_factor
from bgpipe.solvers.natural.noise import Noise, noise_level
from bgpipe.solvers.natural.shrinkage import shrink
from bgpipe.solvers.natural.spectrum import Periodogram, in_unit_power, middle
from bgpipe.solvers.natural.tunings import TUNINGS, Tuning

BASIS = "stationary"
_MARGIN = {1: 24, 2: 24, 3: 6}  # samples between the mirrored edges, by the number of axes
_MIN_NOISE = 1e-10  # relative to the data's variance, for float32's sake


def restore(
    problem: Problem,
    var_e: float | None,
    max_iter: int,
    monitor: Monitor,
    tuning: Tuning | None = None,
) -> Result:
    """Restore data of mean 0.

    Denoising is one shrinkage of the translation-invariant coefficients. Deblurring alternates it
    with a regularised inverse of the residual, each band at the noise that the inverse leaves.
    """
    (y, unit), psf, shape = in_unit_power(problem.y), problem.psf, problem.shape
    tuning = tuning or TUNINGS[y.ndim, psf is not None]
    level = noise_level(y) if var_e is None else Noise(var_e / unit**2, False)
    noise = max(level.variance, _MIN_NOISE)
    periodic = psf is not None and problem.boundary == "periodic"
    reach = (0,) * y.ndim if psf is None else psf.shape
    grid = shape
    if not periodic:
        sizes = [n + k + min(n, _MARGIN[y.ndim]) for n, k in zip(shape, reach, strict=True)]
        grid = tuple(fft.next_fast_len(n, real=True) for n in sizes)
    frame = Stationary(grid, tuning.taps[: max(1, max(shape).bit_length() - 2)])
    padded = extend(y, grid)

    if psf is None:
        x, p = shrink(frame, padded, noise, tuning.rule)
        monitor.record(p=p)
        params, gain = {"p": p, "var_e": noise * unit**2}, 1.0
    else:
        gain = peak_gain(psf)
        psf = psf / gain
        # Blur lays the noise bare, so the spectrum may correct the first estimate.
        bounds = (noise / e**2, noise * e**2) if level.is_white else (noise, noise)
        spectrum = Periodogram(y, psf, periodic).fit(bounds)
        mismatch = (
            mismatch_factor(middle(y, 2**18, psf.shape), psf, spectrum) if var_e is None else 1.0
        )
        allowed = spectrum._replace(var_e=spectrum.var_e * mismatch)
        x, p = deblur(padded, shape, psf, allowed, frame, tuning, max_iter, monitor)
        params = {"p": p, "var_e": spectrum.var_e * unit**2, "mismatch": mismatch}
    x = np.multiply(x[tuple(map(slice, shape))], unit / gain, dtype=float)
    converged = psf is None or max_iter >= STAGES
    return monitor.result(x, params=params, converged=converged, basis=BASIS)
