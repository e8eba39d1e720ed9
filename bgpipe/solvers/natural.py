"""Restoration of natural images, volumes and smooth signals."""

from math import e, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from bgpipe.model.convolution import peak_gain, transfer_function
from bgpipe.model.problem import Problem, extend
from bgpipe.model.result import Result
from bgpipe.model.stationary import Stationary
from bgpipe.solvers.mismatch import mismatch_factor
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.noise import Noise, noise_level
from bgpipe.solvers.shrinkage import Rule, shrink
from bgpipe.solvers.spectrum import Periodogram, Spectrum, middle

BASIS = "stationary"
_STAGES = 5
_MARGIN = {1: 24, 2: 24, 3: 6}  # samples between the mirrored edges, by the number of axes
_MIN_NOISE = 1e-10  # relative to the data's variance, for float32's sake
_MAX_FILL_ITER = 100


class Schedule(NamedTuple):
    """How deblurring goes from a bold inverse and a high threshold to a mild and a low one.

    Each pair holds the first and the last stage's value; those between are geometric.
    """

    first_damping: float
    last_damping: float
    first_threshold: float
    first_leak: float
    last_leak: float
    memory: float
    flattening: float


class Tuning(NamedTuple):
    """The frame and the constants for one job; benchmarks/fit_shrinkage.py fits them."""

    taps: tuple[int, ...]
    rule: Rule
    schedule: Schedule | None = None


# By (number of axes, whether there is blur). Volumes borrow the constants of images.
TUNINGS = {
    (1, False): Tuning((4,) * 8, Rule(7.76, 1.08, 28.6, 5.84, 1.18, 0.132)),
    (2, False): Tuning((4, 3, 3, 3), Rule(4.01, 1.01, 1.39, 2.2, 0.747, 0.0924)),
    (1, True): Tuning(
        (4,) * 8,
        Rule(33.2, 1.1, 100.0, 5.9, 1.59, 3.78e-05),
        Schedule(0.0115, 5.67, 3.75, 12.6, 0.258, 0.598, 0.94),
    ),
    (2, True): Tuning(
        (2, 2, 2, 2),
        Rule(20.5, 0.641, 0.000756, 0.712, 2.42, 0.00141),
        Schedule(0.0235, 3.7, 1.04, 3.27, 0.00905, 0.402, 0.719),
    ),
}
TUNINGS[3, False] = TUNINGS[2, False]._replace(taps=(3, 2, 2))
TUNINGS[3, True] = TUNINGS[2, True]._replace(taps=(2, 2, 2))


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
    unit, psf, shape = float(problem.y.std()) or 1.0, problem.psf, problem.shape
    y = problem.y / unit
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
    padded = extend(y.astype(np.float32), grid)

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
        x, p = _deblur(padded, shape, psf, allowed, frame, tuning, max_iter, monitor)
        params = {"p": p, "var_e": spectrum.var_e * unit**2, "mismatch": mismatch}
    x = x[tuple(map(slice, shape))].astype(float) * (unit / gain)
    converged = psf is None or max_iter >= _STAGES
    return monitor.result(x, params=params, converged=converged, basis=BASIS)


def _deblur(
    y: NDArray,
    shape: tuple[int, ...],
    psf: NDArray,
    spectrum: Spectrum,
    frame: Stationary,
    tuning: Tuning,
    max_iter: int,
    monitor: Monitor,
) -> tuple[NDArray, float]:
    grid, plan, noise = y.shape, tuning.schedule, spectrum.var_e
    assert plan is not None
    transfer = transfer_function(psf.astype(np.float32), grid)
    gain, signal = np.abs(transfer) ** 2, spectrum.signal(grid)
    ratio = (noise / signal) ** plan.flattening
    in_frame = np.zeros(grid, bool)
    in_frame[tuple(map(slice, shape))] = True
    unseen = np.flatnonzero(~in_frame)

    x, removed, data = np.zeros_like(y), np.zeros_like(y), fft.rfftn(y)
    for stage in range(min(_STAGES, max_iter)):
        late = stage / (_STAGES - 1)
        damping = plan.first_damping ** (1 - late) * plan.last_damping**late
        leak = plan.first_leak ** (1 - late) * plan.last_leak**late
        inverse = 1 / (gain + damping * ratio)
        missed = damping * ratio * inverse  # the share of each frequency that the inverse gives up

        # Taking off again some of what was removed offsets the noise that x has absorbed.
        residual = data - transfer * fft.rfftn(x - plan.memory * removed) if stage else data
        if unseen.size:
            misfit = fft.irfftn(residual, grid)
            if stage:  # the mirrored margin is only a first guess
                misfit.ravel()[unseen] = 0
            _fill(misfit, unseen, missed, sqrt(noise))
            residual = fft.rfftn(misfit)
        z = x + fft.irfftn(transfer.conj() * inverse * residual, grid)
        density = noise * gain * inverse**2 + leak * missed**2 * signal
        previous = x
        x, p = shrink(frame, z, plan.first_threshold ** (1 - late) * density, tuning.rule)
        removed = z - x
        monitor.record(p=p, change=sqrt(np.sum((x - previous) ** 2) / (np.sum(x**2) or 1)))
    return x, p


def _fill(data: NDArray, unseen: NDArray, precision: NDArray, deviation: float) -> None:
    """Move the unseen samples to their most likely values, for data of this spectral precision."""
    precision, field = precision / precision.max(), np.zeros_like(data)

    def whitened(values: NDArray) -> NDArray:
        return fft.irfftn(fft.rfftn(values) * precision, data.shape).ravel()[unseen]

    def product(values: NDArray) -> NDArray:
        field.ravel()[unseen] = values
        return whitened(field)

    system = LinearOperator((unseen.size,) * 2, product, dtype=np.float32)
    tolerance = 0.02 * deviation * sqrt(unseen.size)  # well below the noise
    data.ravel()[unseen] -= cg(system, whitened(data), maxiter=_MAX_FILL_ITER, atol=tolerance)[0]
