"""Blur and noise as the paper applies them, and noise as detectors have it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.convolution import gaussian_psf
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem


def gaussian(eta: float, ndim: int) -> NDArray | None:
    """Return the Gaussian kernel of variance η, or None for no blur."""
    return gaussian_psf(eta, ndim) if eta else None


def blurred(signal: NDArray, psf: NDArray | None) -> NDArray:
    """Convolve periodically."""
    return Problem(signal, psf).operator.matvec(signal.ravel()).reshape(signal.shape)


def noisy(clean: NDArray, isnr: float, rng: np.random.Generator) -> tuple[NDArray, dict[str, Any]]:
    """Add noise of variance ``‖Hx‖²/(N·10^(iSNR/10))``; also return that, and the draw's own."""
    var_e = np.mean(clean**2) / 10 ** (isnr / 10)
    noise = np.sqrt(var_e) * rng.standard_normal(clean.shape)
    return clean + noise, {"var_e": var_e, "var_e_real": np.mean(noise**2)}


def detected(
    clean: NDArray,
    isnr: float,
    rng: np.random.Generator,
    shot: float,
    smoothing: float,
    clip: list[float] | None = None,
) -> tuple[NDArray, dict[str, Any]]:
    """Add as much noise as `noisy` does, with this share of shot noise, smoothed and clipped."""
    var_e, dark = np.mean(clean**2) / 10 ** (isnr / 10), min(clean.min(), 0)
    gaussian = np.exp(-((2 * np.pi * smoothing * np.linspace(0, 0.5, 65)) ** 2))
    spectrum = np.outer(gaussian, gaussian) if smoothing else None
    low, high = clip or (-np.inf, np.inf)
    noise = Noise(
        (1 - shot) * var_e, shot * var_e / np.mean(clean - dark), dark, spectrum, (low, high)
    )
    y = noise.sample(clean, rng)
    return y, {"var_e": var_e, "var_e_real": np.mean((y - clean) ** 2)}
