"""The data step of deblurring: a regularised inverse under each sample's own noise."""

from math import sqrt

import numpy as np
from numpy import float32
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from bgpipe.kernels import threads
from bgpipe.kernels.jit import kernel
from bgpipe.model.convolution import transfer_function, transform_back
from bgpipe.priors.tunings import Stage

_MAX_CG_ITER = 100
_CG_TOLERANCE = 0.02  # of the noise's deviation


class BlurStep:
    """Data on a periodic grid, whose noise is a stationary part plus an excess at some samples.

    The excess is infinite in the margin, in gaps and at outliers. A step estimates that part of the
    misfit, takes it out, and inverts the rest.

    Parameters
    ----------
    y, psf : numpy.ndarray
        The data, with a first guess where they were not seen, and a blur of peak gain 1.
    signal, noise : numpy.ndarray or float
        The densities of the scene and of the noise, on average over the samples.
    excess : numpy.ndarray
        Each sample's variance over the stationary part's, less 1.
    stationary : float
        The stationary part's share of `noise`.
    """

    def __init__(
        self,
        y: NDArray,
        psf: NDArray,
        signal: NDArray,
        noise: NDArray | float,
        excess: NDArray,
        stationary: float = 1.0,
    ) -> None:
        self.y, self.data, self.stationary = y, fft.rfftn(y), stationary
        self._where = np.flatnonzero(excess)
        self._stiffness = 1 / excess.ravel()[self._where]
        self.transfer = transfer_function(psf.astype(float32), y.shape)
        self.signal, self.noise = signal, np.full(signal.shape, noise, float32)
        self._flattening, self._ratio = np.nan, signal
        self._inverse = np.empty_like(self.data)
        self._precision, self._density = np.empty((2, *signal.shape), float32)

    def __call__(self, guess: NDArray | None, stage: Stage) -> tuple[NDArray, NDArray]:
        """Return the move, and the density of the error that it leaves."""
        if stage.flattening != self._flattening:
            self._flattening = stage.flattening
            self._ratio = (self.noise / self.signal) ** float32(stage.flattening)
        spectra = self.transfer, self.signal, self.noise, self._ratio
        found = self._inverse, self._precision, self._density
        threads.elementwise(
            _invert,
            [values.ravel() for values in spectra + found],
            *(stage.damping, stage.threshold, stage.leak, self.stationary),
        )
        misfit = self.data - (0 if guess is None else self.transfer * fft.rfftn(guess))
        if self._where.size:
            misfit = transform_back(misfit, self.y.shape)
            self._take_out(misfit, is_first=guess is None)
            misfit = fft.rfftn(misfit)
        misfit *= self._inverse
        return transform_back(misfit, self.y.shape), self._density

    def _take_out(self, misfit: NDArray, is_first: bool) -> None:
        """Subtract the e that minimises ``(r − e)ᵀQ(r − e) + Σ e²/excess`` from the misfit r."""
        where, flat, field = self._where, misfit.ravel(), np.zeros_like(misfit)
        variance = float(np.median(self.noise.flat[::17])) * self.stationary
        precision, stiffness = self._precision * float32(variance), self._stiffness
        scale = 1 / (precision.mean() + stiffness)
        # The first guess at unseen samples is better than a scene of zeros, but no later one.
        first = np.zeros_like(scale) if is_first else flat[where] * precision.mean() * scale
        flat[where] -= first

        def whitened(values: NDArray) -> NDArray:
            spectrum = fft.rfftn(values)
            spectrum *= precision
            return transform_back(spectrum, misfit.shape).ravel()[where]

        def product(values: NDArray) -> NDArray:
            field.ravel()[where] = values
            return whitened(field) + stiffness * values

        system, jacobi = (
            LinearOperator((where.size,) * 2, apply, dtype=float32)
            for apply in (product, scale.__mul__)
        )
        tolerance = _CG_TOLERANCE * precision.max() * sqrt(variance * where.size)
        pull = whitened(misfit) - stiffness * first
        flat[where] -= cg(system, pull, maxiter=_MAX_CG_ITER, atol=tolerance, M=jacobi)[0]


@kernel("void(c8[::1], f4[::1], f4[::1], f4[::1], c8[::1], f4[::1], f4[::1], f4, f4, f4, f4)")
def _invert(
    transfer: NDArray,
    signal: NDArray,
    noise: NDArray,
    ratio: NDArray,
    inverse: NDArray,
    precision: NDArray,
    density: NDArray,
    damping: float,
    threshold: float,
    leak: float,
    stationary: float,
) -> None:
    """Fill in the regularised inverse, the misfit's precision Q, and the error's density."""
    for n in range(transfer.size):
        gain, ridge = transfer[n].real ** 2 + transfer[n].imag ** 2, damping * ratio[n]
        scale, typical = float32(1) / (gain + stationary * ridge), float32(1) / (gain + ridge)
        inverse[n], precision[n] = transfer[n].conjugate() * scale, ridge * scale / noise[n]
        passed, missed = noise[n] * gain, ridge * ridge * signal[n]
        density[n] = (threshold * passed + leak * missed) * typical * typical
