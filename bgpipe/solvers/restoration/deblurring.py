"""Deblurring by turns of a regularised inverse and of shrinkage."""

from collections.abc import Callable
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from bgpipe.kernels import threads
from bgpipe.kernels.jit import kernel
from bgpipe.model.convolution import transfer_function, transform_back
from bgpipe.priors.tunings import Schedule
from bgpipe.solvers.monitor import Monitor

STAGES = 5
_MAX_FILL_ITER = 100


def deblur(
    y: NDArray,
    is_unseen: NDArray,
    psf: NDArray,
    signal: NDArray,
    noise: NDArray | float,
    prior: Callable[[NDArray, NDArray], tuple[NDArray, float]],
    plan: Schedule | None,
    max_iter: int,
    monitor: Monitor,
) -> tuple[NDArray, float]:
    """Restore y on its grid, given the densities of its signal and noise.

    `prior` removes noise of a given density. The share of its active terms is returned too.
    """
    assert plan is not None
    grid, unseen = y.shape, np.flatnonzero(is_unseen)
    transfer = transfer_function(psf.astype(np.float32), grid)
    ratio = (noise / signal).astype(np.float32) ** plan.flattening
    deviation, noises = sqrt(np.mean(noise)), np.full(signal.shape, noise, np.float32)

    x, guess, data = np.zeros_like(y), y, fft.rfftn(y)
    inverse, missed, density = np.empty_like(data), np.empty_like(ratio), np.empty_like(ratio)
    spectra = [
        values.ravel() for values in (transfer, signal, noises, ratio, inverse, missed, density)
    ]
    for stage in range(min(STAGES, max_iter)):
        damping, leak, threshold = plan.at(stage / (STAGES - 1))
        threads.elementwise(_invert, spectra, damping, threshold, leak)
        residual = data - transfer * fft.rfftn(guess) if stage else data.copy()
        if unseen.size:
            misfit = transform_back(residual, grid)
            if stage:  # what fills the margin and the gaps is only a first guess
                misfit.ravel()[unseen] = 0
            _fill(misfit, unseen, missed, deviation)
            residual = fft.rfftn(misfit)
        guess = transform_back(np.multiply(residual, inverse, out=residual), grid)
        guess += x
        previous, (x, p) = x, prior(guess, density)
        moved, size = threads.elementwise(
            _recoil, [values.ravel() for values in (guess, x, previous)], plan.memory
        )
        monitor.record(p=p, change=sqrt(moved / (size or 1)))
    return x, p


@kernel("void(c8[::1], f4[::1], f4[::1], f4[::1], c8[::1], f4[::1], f4[::1], f4, f4, f4)")
def _invert(
    transfer: NDArray,
    signal: NDArray,
    noise: NDArray,
    ratio: NDArray,
    inverse: NDArray,
    missed: NDArray,
    density: NDArray,
    damping: float,
    threshold: float,
    leak: float,
) -> None:
    """Fill in the regularised inverse, the share that it gives up, and its error's density."""
    for n in range(transfer.size):
        gain, ridge = transfer[n].real ** 2 + transfer[n].imag ** 2, damping * ratio[n]
        scale = np.float32(1) / (gain + ridge)
        inverse[n], missed[n] = transfer[n].conjugate() * scale, ridge * scale
        density[n] = threshold * (
            noise[n] * gain * scale * scale + leak * missed[n] * missed[n] * signal[n]
        )


@kernel("UniTuple(f8, 2)(f4[::1], f4[::1], f4[::1], f4)")
def _recoil(noisy: NDArray, x: NDArray, previous: NDArray, memory: float) -> tuple[float, float]:
    """Replace what was shrunk into x by the next guess; return ‖x − previous‖² and ‖x‖².

    Taking off again some of what was removed offsets the noise that x has absorbed.
    """
    moved = size = 0.0
    for n in range(x.size):
        noisy[n] = x[n] - memory * (noisy[n] - x[n])
        moved += (x[n] - previous[n]) ** 2
        size += x[n] ** 2
    return moved, size


def _fill(data: NDArray, unseen: NDArray, precision: NDArray, deviation: float) -> None:
    """Move the unseen samples to their most likely values, for data of this spectral precision."""
    precision, field = precision / precision.max(), np.zeros_like(data)

    def whitened(values: NDArray) -> NDArray:
        spectrum = fft.rfftn(values)
        spectrum *= precision
        return transform_back(spectrum, data.shape).ravel()[unseen]

    def product(values: NDArray) -> NDArray:
        field.ravel()[unseen] = values
        return whitened(field)

    system = LinearOperator((unseen.size,) * 2, product, dtype=np.float32)
    tolerance = 0.02 * deviation * sqrt(unseen.size)  # well below the noise
    data.ravel()[unseen] -= cg(system, whitened(data), maxiter=_MAX_FILL_ITER, atol=tolerance)[0]
