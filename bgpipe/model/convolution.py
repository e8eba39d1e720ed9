"""Periodic convolution in any dimension, and the paper's Gaussian kernel."""

from functools import cached_property, reduce
from math import ceil, erf, isfinite, prod, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.model.filters import FilterBank
from bgpipe.model.operators import Operator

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
    wrapped = np.zeros(shape, psf.dtype)
    places = [(np.arange(k) - k // 2) % n for k, n in zip(psf.shape, shape, strict=True)]
    np.add.at(wrapped, np.ix_(*places), psf)
    return fft.rfftn(wrapped)


def peak_gain(psf: NDArray) -> float:
    """Return the largest gain of a PSF over all frequencies: its sum, if it is non-negative."""
    if psf.min() >= 0:
        return float(psf.sum())
    return float(np.abs(fft.rfftn(psf, [4 * n for n in psf.shape])).max())


def _factors(psf: NDArray) -> list[NDArray] | None:
    """Return the 1-D kernels whose outer product is `psf`, if there are any."""
    peak: tuple = np.unravel_index(np.argmax(np.abs(psf)), psf.shape)
    lines = [psf[(*peak[:axis], slice(None), *peak[axis + 1 :])] for axis in range(psf.ndim)]
    factors = [lines[0], *(line / psf[peak] for line in lines[1:])]
    error = np.abs(reduce(np.multiply.outer, factors) - psf).max()
    return factors if error <= 1e-14 * abs(psf[peak]) else None


class Convolution(Operator):
    """Periodic convolution, ``(Hx)[i] = Σₖ psf[k] · x[i − k + n // 2]`` with n the PSF's size.

    A short separable PSF is applied directly and any other by FFT.
    """

    def __init__(self, psf: NDArray, grid: tuple[int, ...]) -> None:
        super().__init__(prod(grid), prod(grid))
        self.psf, self.grid = psf, grid
        factors = _factors(psf) if sum(psf.shape) <= _MAX_DIRECT_TAPS else None
        self._forward: list[FilterBank] | NDArray
        self._backward: list[FilterBank] | NDArray
        self._normal: list[FilterBank] | NDArray
        if factors is None:
            self._forward, self._backward = self.transfer, self.transfer.conj()
            self._normal = np.abs(self.transfer) ** 2
        else:
            self._forward = [_centred(taps) for taps in factors]
            self._backward = [bank.transposed() for bank in self._forward]
            self._normal = [_centred(np.correlate(taps, taps, "full")) for taps in factors]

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
        self._filter(self._forward, x, out)

    def apply_adjoint(self, y: NDArray, out: NDArray) -> None:
        """Set `out` to Hᵀy."""
        self._filter(self._backward, y, out)

    def apply_normal(self, x: NDArray, out: NDArray) -> None:
        """Set `out` to HᵀHx, as one convolution."""
        self._filter(self._normal, x, out)

    def _filter(self, response: list[FilterBank] | NDArray, x: NDArray, out: NDArray) -> None:
        if isinstance(response, np.ndarray):
            spectrum = fft.rfftn(x.reshape(self.grid))
            spectrum *= response
            out[:] = fft.irfftn(spectrum, self.grid, overwrite_x=True).ravel()
            return
        for axis, bank in enumerate(response):
            target = out if (len(response) - axis) % 2 else self._image
            bank.run(x, target, self.grid, axis)
            x = target


def _centred(taps: NDArray) -> FilterBank:
    return FilterBank.of(taps, taps.size // 2 - np.arange(taps.size))
