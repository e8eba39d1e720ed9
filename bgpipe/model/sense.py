"""Parallel MRI: the model ``y = Sz + n``, where S weights by each coil, transforms and samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

_MAX_ALIASES = 16  # pixels folded together, up to which each group is solved directly


@dataclass(frozen=True, eq=False)
class SenseProblem:
    """A Cartesian multi-coil scan.

    Attributes
    ----------
    kspace : numpy.ndarray
        (coil, y, x); centred, orthonormal, and zero where not sampled.
    maps : numpy.ndarray
        The coils' sensitivities, of the same shape.
    noise_cov : numpy.ndarray or None
        Ψ, the coils' covariance ``E[n·nᴴ]`` of one sample, if it is known.
    """

    kspace: NDArray
    maps: NDArray
    noise_cov: NDArray | None = None

    @cached_property
    def mask(self) -> NDArray:
        """Where k-space was sampled."""
        return np.asarray(self.kspace.any(axis=0))


def centred_fft(images: NDArray, inverse: bool = False) -> NDArray:
    """Return the orthonormal FFT over the last two axes, with both origins at ``n // 2``."""
    transform = fft.ifft2 if inverse else fft.fft2
    return fft.fftshift(transform(fft.ifftshift(images, (-2, -1)), norm="ortho"), (-2, -1))


class Encoding:
    """S for noise that is white between coils, and the solves with its normal operator N = SᴴS.

    It works in the precision of `maps`.
    """

    def __init__(self, maps: NDArray, mask: NDArray) -> None:
        self.maps, self.mask, self._conjugates = maps, mask, maps.conj()
        self.diagonal = np.sum(np.abs(maps) ** 2, axis=0) * float(mask.mean())
        self.support = self.diagonal > 0
        # FᴴMF is a circular convolution, so it needs no centring and no FFT along a full axis.
        self._axes = [a + 1 for a in (0, 1) if np.any(mask != mask.take([0], a))]
        kept = tuple(slice(None if a in self._axes else 1) for a in (1, 2))
        self._response = fft.ifftshift(mask)[kept].astype(maps.real.dtype)
        self._periods = [_period(mask, axis) for axis in (0, 1)]
        self.is_regular = np.prod(self._periods) <= _MAX_ALIASES
        self._inverse: tuple[float, NDArray] | None = None

    def forward(self, image: NDArray) -> NDArray:
        """Return Sz."""
        return centred_fft(self.maps * image) * self.mask

    def adjoint(self, kspace: NDArray) -> NDArray:
        """Return Sᴴy."""
        return np.sum(self._conjugates * centred_fft(kspace * self.mask, inverse=True), axis=0)

    def normal(self, image: NDArray) -> NDArray:
        """Return SᴴSz."""
        total = np.zeros(self.mask.shape, self.maps.dtype)
        axes = [axis - 1 for axis in self._axes]
        for coil, conjugate in zip(self.maps, self._conjugates, strict=True):  # each fits the cache
            spectrum = fft.fftn(coil * image, axes=axes, overwrite_x=True)
            spectrum *= self._response
            folded = fft.ifftn(spectrum, axes=axes, overwrite_x=True)
            folded *= conjugate
            total += folded
        return total

    def solve(
        self,
        rhs: NDArray,
        ridge: float,
        n_iter: int,
        tol: float = 1e-6,
        start: NDArray | None = None,
    ) -> tuple[NDArray, bool]:
        """Return ``(N + ridge·I)⁺ rhs``, and whether it is accurate to `tol`.

        Regular undersampling takes one small solve for each group of aliased pixels. Any other
        mask takes up to `n_iter` steps of conjugate gradients from `start`.
        """
        rhs = rhs.astype(self.maps.dtype, copy=False)
        if self.is_regular:
            return self._solve_groups(rhs, ridge), True
        shape, dtype = (rhs.size, rhs.size), rhs.dtype
        scale = np.where(self.support | (ridge > 0), self.diagonal + ridge, np.inf).ravel()
        system = LinearOperator(
            shape, lambda z: self.normal(z.reshape(rhs.shape)).ravel() + ridge * z, dtype=dtype
        )
        jacobi = LinearOperator(shape, lambda z: z / scale, dtype=dtype)
        first = None if start is None else start.ravel()
        z, unfinished = cg(system, rhs.ravel(), first, rtol=tol, maxiter=n_iter, M=jacobi)
        return z.reshape(rhs.shape), not unfinished

    def _solve_groups(self, rhs: NDArray, ridge: float) -> NDArray:
        if self._inverse is None or self._inverse[0] != ridge:
            values, vectors = self._eigen
            usable = values + ridge > 10 * np.finfo(values.dtype).eps * values[:, -1:]
            gains = usable / np.where(usable, values + ridge, 1)
            inverse = (vectors * gains[:, None]) @ vectors.conj().mT
            self._inverse = ridge, np.ascontiguousarray(np.moveaxis(inverse, 0, -1))
        solved = np.sum(self._inverse[1] * self._grouped(rhs), axis=1)
        (ry, rx), (ny, nx) = self._periods, rhs.shape
        return solved.reshape(ry, rx, ny // ry, nx // rx).swapaxes(1, 2).reshape(ny, nx)

    def _grouped(self, image: NDArray) -> NDArray:
        """Return (alias, group): pixels a whole fraction of the field apart fold together."""
        (ry, rx), (ny, nx) = self._periods, image.shape
        return image.reshape(ry, ny // ry, rx, nx // rx).swapaxes(1, 2).reshape(ry * rx, -1)

    @cached_property
    def _eigen(self) -> tuple[NDArray, NDArray]:
        """Diagonalise each group's block of N, whose columns are N applied to one alias of all."""
        (ry, rx), (ny, nx) = self._periods, self.mask.shape
        units = (
            np.kron(unit.reshape(ry, rx), np.ones((ny // ry, nx // rx))) for unit in np.eye(ry * rx)
        )
        blocks = np.array(
            [self._grouped(self.normal(unit.astype(self.maps.dtype))) for unit in units]
        )
        return np.linalg.eigh(blocks.T)


def _period(mask: NDArray, axis: int) -> int:
    n = mask.shape[axis]
    divisors = (r for r in range(1, n + 1) if n % r == 0)
    return next(r for r in divisors if np.array_equal(mask, np.roll(mask, r, axis)))
