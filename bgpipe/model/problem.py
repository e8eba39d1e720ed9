"""What a method is given: a measurement and how it was made, never the truth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from bgpipe.model.convolution import Convolution
from bgpipe.model.noise import Noise
from bgpipe.model.operators import Crop, Matrix, Operator, Product
from bgpipe.model.wavelets import BlurredWavelet, Wavelet, default_levels

IMAGE_BASES = "image", "stationary", "learned"  # auto's image priors; the first is either of them


class Shared(NamedTuple):
    """What an image's tiles take from the whole: the mix of priors and, under blur, the rest.

    Those are the dark level, the noise's mean variance and the scene's spectrum, in y's units.
    """

    learned_share: float
    dark: float | None = None
    variance: float = 0.0
    scale: float = 0.0
    slope: float = 0.0


@dataclass(frozen=True, eq=False)
class Problem:
    """The inverse problem ``y = Hc + e``, for sparse coefficients c and noise e.

    H is the synthesis of `basis` followed by the blur or the matrix, if there is one.

    Attributes
    ----------
    y : numpy.ndarray
        The measurement, as contiguous float64. A sample that is missing is NaN.
    psf : numpy.ndarray or None
        The blur, with as many axes as `y` and its centre at ``n // 2``.
    matrix : array, sparse array, LinearOperator or None
        H itself, for a flat `y`.
    basis : str
        ``"identity"``, an orthogonal wavelet's name, or ``"auto"`` to leave it to the method.
        Under ``"auto"`` and the image priors, H acts on the samples themselves.
    levels : int or None
        The wavelet's depth; None chooses it from the shape.
    boundary : str
        ``"periodic"``, or ``"unknown"`` if the scene goes on outside the frame.
    noise : Noise or str
        The noise if it is known; or ``"auto"`` or ``"white"``, for what a method may take it to be.
    weights : numpy.ndarray or None
        Each sample's relative precision, from 0 to 1, once a method has weighed them.
    nonnegative : bool or "auto"
        Whether a blurred signal is light, which cannot fall below its dark level.
    is_psf_fitted : bool
        Whether the PSF was estimated from the whole measurement.
    drift : callable or None
        The projection on the baselines that y may have, once a method has found that it has one.
    shared : Shared or None
        If y is a tile, what was fitted for the whole.
    """

    y: NDArray
    psf: NDArray | None = None
    matrix: Any = None
    basis: str = "identity"
    levels: int | None = None
    boundary: str = "periodic"
    noise: Noise | str = "auto"
    weights: NDArray | None = None
    nonnegative: bool | str = "auto"
    is_psf_fitted: bool = False
    drift: Callable[[NDArray], NDArray] | None = None
    shared: Shared | None = None

    @property
    def may_mend_psf(self) -> bool:
        """Whether the PSF is in doubt. A user who knows the noise is taken to know it too."""
        return not (self.psf is None or self.is_psf_fitted or isinstance(self.noise, Noise))

    @property
    def is_denoising(self) -> bool:
        """Whether y is the signal plus noise."""
        return self.psf is None and self.matrix is None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the signal to return."""
        return self.y.shape if self.matrix is None else (self.matrix.shape[1],)

    def require_white_noise(self, method: str) -> None:
        """Refuse missing samples, and noise that is not white, on behalf of a method."""
        if np.isnan(self.y).any() or (isinstance(self.noise, Noise) and not self.noise.is_white):
            raise ValueError(f"{method} needs white noise and every sample; auto does not")

    @cached_property
    def grid(self) -> tuple[int, ...]:
        """The signal's shape plus a margin for the unseen scene and for the wavelet's halvings.

        The grid is periodic, so one margin after the end of each axis serves both of its edges.
        """
        unit = 2**self._depth
        if self.psf is None or self.boundary == "periodic":
            return tuple(unit * -(-n // unit) for n in self.shape)
        return tuple(
            unit * (next_fast_len(-(-(n + k - 1) // unit), real=True) if k > 1 else -(-n // unit))
            for n, k in zip(self.shape, self.psf.shape, strict=True)
        )

    @cached_property
    def wavelet(self) -> Wavelet | None:
        """The synthesis W on the grid, or None for spikes."""
        return Wavelet(self.basis, self.grid, self._depth) if self._depth else None

    @cached_property
    def operator(self) -> Operator:
        """H, from flat coefficients to flat data."""
        if self.matrix is not None:
            return Matrix(self.matrix)
        crop = Crop(self.grid, self.shape)
        framing: list[Operator] = [crop] if self.grid != self.shape else []
        synthesis: list[Operator] = [self.wavelet] if self.wavelet else []
        if self.psf is None:
            factors = framing + synthesis or [crop]
        elif framing and self.boundary == "periodic":  # the blur wraps at the frame, not the grid
            factors = [Convolution(self.psf, self.shape), crop, *synthesis]
        elif (blur := Convolution(self.psf, self.grid)).factors and self.wavelet:
            factors = [*framing, BlurredWavelet(self.wavelet, blur)]
        else:
            factors = [*framing, blur, *synthesis]
        return reduce(Product, factors)

    def coefficients(self, signal: NDArray) -> NDArray:
        """Return the flat coefficients of a signal, mirrored into the margin."""
        padded = extend(signal, self.grid).ravel()
        return padded if self.wavelet is None else self.wavelet.rmatvec(padded)

    def signal(self, coef: NDArray) -> NDArray:
        """Return the signal that flat coefficients describe, within the frame."""
        return self._framed(coef.copy() if self.wavelet is None else self.wavelet.matvec(coef))

    def arrange(self, values: NDArray) -> NDArray:
        """Lay out one value per coefficient: as the signal, or as ``pywt.coeffs_to_array``.

        The result may be a view.
        """
        return self._framed(values) if self.wavelet is None else self.wavelet.arrange(values)

    @property
    def _depth(self) -> int:
        if self.basis in ("identity", "auto", *IMAGE_BASES):
            return 0
        return default_levels(self.shape) if self.levels is None else self.levels

    def _framed(self, flat: NDArray) -> NDArray:
        return np.ascontiguousarray(flat.reshape(self.grid)[tuple(map(slice, self.shape))])


def extend(signal: NDArray, grid: tuple[int, ...]) -> NDArray:
    """Return a copy of `signal` grown to a periodic `grid` by mirroring each of its edges."""
    grown = np.empty(grid, signal.dtype)
    grown[tuple(map(slice, signal.shape))] = signal
    for axis, (n, size) in enumerate(zip(signal.shape, grid, strict=True)):
        margin, slices = size - n, grown.swapaxes(0, axis)
        beyond = np.r_[n : size - margin // 2, -(margin // 2) : 0] % (2 * n)
        slices[n:] = slices[np.minimum(beyond, 2 * n - 1 - beyond)]
    return grown
