"""Tight frames made of orthonormal wavelet bases."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.wavelets import Wavelet


class Frame:
    """A union of ν periodised wavelet bases, whose synthesis F* and analysis F give ``F*F = νI``.

    Coefficients have shape (ν, size), each row stored as by `Wavelet`, and may be complex. A shape
    that ``2**levels`` does not divide is padded with zeros, which keeps the frame tight.

    Parameters
    ----------
    bases : sequence of str
        Orthogonal wavelets of PyWavelets.
    shape : tuple of int
        The signal's shape.
    levels : int
        The depth of each transform.
    """

    def __init__(self, bases: Sequence[str], shape: tuple[int, ...], levels: int) -> None:
        if isinstance(bases, str) or not len(bases):
            raise ValueError(f"bases must be a sequence of wavelets, such as ('db4',): {bases!r}")
        self.shape, self.grid = shape, tuple(n + -n % 2**levels for n in shape)
        self.wavelets = [Wavelet(name, self.grid, levels) for name in bases]
        self.bands, self.redundancy = self.wavelets[0].bands, len(bases)
        self._window = tuple(map(slice, shape))

    def analyse(self, signal: NDArray) -> NDArray:
        """Return Fz."""
        padded = np.zeros(self.grid, np.result_type(signal, float))
        padded[self._window] = signal
        return np.array([wavelet.rmatvec(padded.ravel()) for wavelet in self.wavelets])

    def synthesise(self, coef: NDArray) -> NDArray:
        """Return F*x, the sum of the bases' signals."""
        signals = [wavelet.matvec(row) for wavelet, row in zip(self.wavelets, coef, strict=True)]
        return sum(signals[1:], signals[0]).reshape(self.grid)[self._window]

    def split(self, coef: NDArray) -> tuple[NDArray, NDArray]:
        """Return the parts of x in the range of F, ``FF*x/ν``, and in the null space of F*."""
        in_range = self.analyse(self.synthesise(coef)) / self.redundancy
        return in_range, coef - in_range

    def per_band(self, values: Any, name: str) -> NDArray:
        """Return a user's one value, or one for each (basis, band), in that shape."""
        shape = self.redundancy, len(self.bands)
        try:
            return np.broadcast_to(np.asarray(values, float), shape).copy()
        except ValueError:
            raise ValueError(
                f"{name} must be one number or have shape (basis, band) = {shape}"
            ) from None

    def per_coefficient(self, values: NDArray | float) -> NDArray:
        """Spread one value for each (basis, band) over the coefficients."""
        sizes = [band.span.stop - band.span.start for band in self.bands]
        return np.repeat(np.broadcast_to(values, (self.redundancy, len(sizes))), sizes, axis=1)

    def band_means(self, values: NDArray) -> NDArray:
        """Return the mean of one value per coefficient over each (basis, band)."""
        return np.transpose([values[:, band.span].mean(axis=1) for band in self.bands])

    def arrange(self, coef: NDArray) -> NDArray:
        """Lay each basis's coefficients out as ``pywt.coeffs_to_array`` does."""
        return np.array([self.wavelets[0].arrange(row) for row in coef])

    def compose(
        self, prox: Callable[[NDArray, float], NDArray]
    ) -> Callable[[NDArray, float], NDArray]:
        """Turn the prox of f into that of f∘F*: ``x + F(prox_νf(F*x) − F*x)/ν``."""

        def composed(coef: NDArray, step: float) -> NDArray:
            signal = self.synthesise(coef)
            return coef + self.analyse(
                (prox(signal, step * self.redundancy) - signal) / self.redundancy
            )

        return composed
