"""Periodic convolution in any dimension, and the Gaussian kernel."""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from math import ceil, erf, isfinite, prod, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.kernels.filters import FilterBank, Separable
from bgpipe.model.operators import Operator

_Filter = Callable[[NDArray, NDArray], None]
_MAX_DIRECT_TAPS = 128  # summed over the axes; an FFT is cheaper beyond


def gaussian_psf(eta: float, ndim: int = 2) -> NDArray:
    """Return the Gaussian kernel of variance η, integrated over each pixel.

    Along each axis, ``k[i] = Φ((i + ½)/√η) − Φ((i − ½)/√η)`` for ``|i| ≤ ⌈4√η⌉``, scaled to sum
    to 1.

    Parameters
    ----------
    eta : float
        The variance in pixels², not the standard deviation. 0 gives the identity.
    ndim : int
        The number of axes.

    Returns
    -------
    numpy.ndarray
        The separable kernel, of odd size.
    """
    if not (isfinite(eta) and eta >= 0):
        raise ValueError(f"eta is a variance and must be finite and at least 0, not {eta}")
    if eta == 0:
        return np.ones((1,) * ndim)
    radius = ceil(4 * sqrt(eta))
    taps = np.diff([erf((i - 0.5) / sqrt(2 * eta)) for i in range(-radius, radius + 2)])
    return reduce(np.multiply.outer, [taps / taps.sum()] * ndim)


def transfer_function(psf: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return the real FFT of `psf` on a periodic grid, its centre ``n // 2`` at the origin."""
    for axis in reversed(range(psf.ndim)):  # an axis at a time, so that no empty row is transformed
        k, n = psf.shape[axis], shape[axis]
        wrapped = np.zeros((*psf.shape[:axis], n, *psf.shape[axis + 1 :]), psf.dtype)
        np.add.at(wrapped.swapaxes(0, axis), (np.arange(k) - k // 2) % n, psf.swapaxes(0, axis))
        psf = (fft.rfft if axis == psf.ndim - 1 else fft.fft)(wrapped, axis=axis, overwrite_x=True)
    return psf


def transform_back(spectrum: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return the inverse real FFT, using up `spectrum`; SciPy's own would first copy it."""
    return fft.irfft(fft.ifftn(spectrum, axes=range(len(shape) - 1), overwrite_x=True), shape[-1])


def peak_gain(psf: NDArray) -> float:
    """Return the largest gain of a PSF over all frequencies: its sum, if it is non-negative."""
    if psf.min() >= 0:
        return float(psf.sum())
    return float(np.abs(fft.rfftn(psf, [4 * n for n in psf.shape])).max())


def is_wavelet(psf: NDArray) -> bool:
    """Say whether a PSF swings negative, as no spread of light does."""
    return bool(psf.min() < -0.05 * psf.max())


def _factors(psf: NDArray) -> list[NDArray] | None:
    """Return the 1-D kernels whose outer product is `psf`, if there are any and they are short."""
    if sum(psf.shape) > _MAX_DIRECT_TAPS:
        return None
    peak: tuple = np.unravel_index(np.argmax(np.abs(psf)), psf.shape)
    lines = [psf[(*peak[:axis], slice(None), *peak[axis + 1 :])] for axis in range(psf.ndim)]
    factors = [lines[0], *(line / psf[peak] for line in lines[1:])]
    error = np.abs(reduce(np.multiply.outer, factors) - psf).max()
    return factors if error <= 1e-14 * abs(psf[peak]) else None


class Convolution(Operator):
    """Periodic convolution, ``(Hx)[i] = Σₖ psf[k] · x[i − k + n // 2]`` with n the PSF's size.

    A short separable PSF, which has `factors`, is applied directly and any other by FFT.
    """

    _forward: _Filter
    _backward: _Filter
    _normal: _Filter

    def __init__(self, psf: NDArray, grid: tuple[int, ...]) -> None:
        super().__init__(prod(grid), prod(grid))
        self.psf, self.grid = psf, grid
        self.factors = _factors(psf)
        if self.factors is None:
            responses = self.transfer, self.transfer.conj(), np.abs(self.transfer) ** 2
            self._forward, self._backward, self._normal = (
                partial(_multiply_spectrum, response, grid) for response in responses
            )
        else:
            banks = [FilterBank.of(f, f.size // 2 - np.arange(f.size)) for f in self.factors]
            self._forward = Separable(banks, grid)
            self._backward = Separable([bank.transposed() for bank in banks], grid)
            self._normal = Separable([bank.gram() for bank in banks], grid)

    @cached_property
    def transfer(self) -> NDArray:
        """The eigenvalues of H, laid out as by ``scipy.fft.rfftn``."""
        return transfer_function(self.psf, self.grid)

    @cached_property
    def squared_norm(self) -> float:
        """‖H‖², the peak of the squared transfer function."""
        peak = self.psf.sum() if self.psf.min() >= 0 else np.abs(self.transfer).max()
        return float(peak) ** 2

    def apply(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to Hx."""
        self._forward(x, out)

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to Hᵀy."""
        self._backward(y, out)

    def apply_normal(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to HᵀHx, as one convolution."""
        self._normal(x, out)


def _multiply_spectrum(response: NDArray, grid: tuple[int, ...], x: NDArray, out: NDArray) -> None:
    spectrum = fft.rfftn(x.reshape(grid))
    spectrum *= response
    out[:] = transform_back(spectrum, grid).ravel()
