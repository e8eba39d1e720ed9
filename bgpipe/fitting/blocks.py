"""A sample of the data's blocks, as cosine spectra. Every fit of the noise starts from one."""

from functools import cache, reduce
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from bgpipe.model.convolution import peak_gain, transfer_function

_ROUNDING = 1e-24  # of the greatest power; a block that varies by less is constant


class Blocks(NamedTuple):
    """Blocks of the data that hold no missing sample, one to a row.

    Attributes
    ----------
    shape : tuple of int
        A block's sides.
    samples : numpy.ndarray
        Their flat samples, less their `means`.
    """

    shape: tuple[int, ...]
    samples: NDArray
    means: NDArray

    @classmethod
    def of(cls, y: NDArray, side: int, most: int, aligned: bool = True) -> "Blocks":
        """Take about so many blocks at most, evenly, overlapping by no more than half.

        Unless they are `aligned`, their step is odd, so that they do not keep to JPEG's grid.
        """
        shape = tuple(min(n, side) for n in y.shape)
        step = max(1, round((y.size / most) ** (1 / y.ndim)))
        steps = tuple(slice(None, None, max(step, n // 2) | (not aligned)) for n in shape)
        samples = sliding_window_view(y, shape)[steps].reshape(-1, prod(shape))
        means = samples.mean(axis=1)
        if not (whole := np.isfinite(means)).all():
            samples, means = samples[whole], means[whole]
        samples = samples - means[:, None]
        power = np.einsum("ij,ij->i", samples, samples, dtype=float)
        samples[power < _ROUNDING * np.max(power + means**2, initial=0)] = 0
        return cls(shape, samples, means)

    def energies(self) -> NDArray:
        """Return the squared cosine transforms, in each block's own layout."""
        if prod(self.shape) <= 64:
            spectra = self.samples @ _cosines(self.shape)
        else:
            axes = range(1, len(self.shape) + 1)
            spectra = fft.dctn(self.samples.reshape(-1, *self.shape), axes=axes, norm="ortho")
        return np.square(spectra, out=spectra).reshape(len(spectra), prod(self.shape))

    def kurtosis(self, chosen: NDArray) -> float:
        """Return the kurtosis of second differences within some blocks, which is 3 if Gaussian."""
        bends = np.diff(self.samples[chosen].reshape(-1, *self.shape), 2).reshape(chosen.size, -1)
        squares = np.square(bends / (np.abs(bends).max(initial=0) or 1))
        power = squares.sum(axis=1) + 1e-300
        return float(squares.shape[1] * np.sum((squares**2).sum(axis=1) / power) / power.sum())


@cache
def frequencies(shape: tuple[int, ...]) -> NDArray:
    """Return the frequency of each of a block's cosines along each axis, in cycles a sample."""
    return np.array([k.ravel() / (2 * n) for k, n in zip(np.indices(shape), shape, strict=True)])


@cache
def radii(shape: tuple[int, ...]) -> NDArray:
    """Return the modulus of each of those frequencies."""
    return np.linalg.norm(frequencies(shape), axis=0)


def density_at(spectrum: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return a density that is given from frequency 0 to ½ at each of a block's cosines."""
    places = frequencies(shape) * 2 * (np.array(spectrum.shape)[:, None] - 1)
    return spectrum[tuple(places.round().astype(int))]


def gains(psf: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return the share of each cosine's energy that a blur passes."""
    transfer = transfer_function(psf / peak_gain(psf), tuple(2 * n for n in shape))
    return np.abs(transfer[tuple(map(slice, shape))]).ravel() ** 2


@cache
def chequerboard(shape: tuple[int, ...]) -> NDArray:
    """Return every other one of a block's cosines. Noise in these is independent of the rest."""
    return np.indices(shape).sum(axis=0).ravel() % 2 == 0


@cache
def _cosines(shape: tuple[int, ...]) -> NDArray:
    return reduce(np.kron, [fft.dct(np.eye(side), norm="ortho") for side in shape])
