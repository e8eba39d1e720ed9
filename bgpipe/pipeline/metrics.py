"""The built-in metrics. Each is a function of a trial and a result, as a user's is."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from bgpipe.model.problem import IMAGE_BASES
from bgpipe.model.result import Result
from bgpipe.pipeline.trial import Trial, snr

_ROUNDING = 1e-9  # of the largest coefficient; a transform leaves less than this of a zero


def psnr(trial: Trial, result: Result, peak: float | None = None) -> float:
    """Return ``10·log₁₀(peak²/mean|x − x̂|²)``.

    The peak is by default the trial's ``data["peak"]``, or else the range of the truth.
    """
    power = np.mean(np.abs(trial.signal) ** 2)
    return snr(trial.signal, result.x) + float(10 * np.log10(_peak(trial, peak) ** 2 / power))


def ssim(trial: Trial, result: Result, peak: float | None = None) -> float:
    """Return the mean structural similarity of Wang, Bovik, Sheikh and Simoncelli (2004).

    That is ``(2μₓμᵧ + c₁)(2σₓᵧ + c₂)/((μₓ² + μᵧ² + c₁)(σₓ² + σᵧ² + c₂))``, with moments under a
    Gaussian window of standard deviation 1.5, ``c₁ = (0.01·peak)²`` and ``c₂ = (0.03·peak)²``,
    averaged where the window's 11 samples fit. Complex images are compared by modulus.
    """
    x, y = _real(trial.signal), _real(result.x)
    axes = [axis for axis, n in enumerate(x.shape) if n >= 11]  # shorter ones hold channels
    if not axes:
        raise ValueError(f"SSIM needs at least 11 samples along an axis, not shape {x.shape}")
    inner = tuple(slice(5, -5) if axis in axes else slice(None) for axis in range(x.ndim))
    mx, my, mxx, myy, mxy = (
        ndimage.gaussian_filter(values, 1.5, radius=5, axes=axes)[inner]
        for values in (x, y, x * x, y * y, x * y)
    )
    c1, c2 = (np.array([0.01, 0.03]) * _peak(trial, peak)) ** 2
    luminance = (2 * mx * my + c1) / (mx**2 + my**2 + c1)
    return float(np.mean(luminance * (2 * (mxy - mx * my) + c2) / (mxx - mx**2 + myy - my**2 + c2)))


def precision(trial: Trial, result: Result) -> float:
    """Return the share of the estimated support that is in the true one; 1 if it is empty."""
    true, found = _supports(trial, result)
    return float(true[found].mean()) if found.any() else 1.0


def recall(trial: Trial, result: Result) -> float:
    """Return the share of the true support that is in the estimated one; 1 if it is empty."""
    true, found = _supports(trial, result)
    return float(found[true].mean()) if true.any() else 1.0


def _supports(trial: Trial, result: Result) -> tuple[NDArray, NDArray]:
    """Return where coefficients are not zero; for a posterior, where that is likelier than not."""
    problem = trial.problem

    def support(signal: NDArray) -> NDArray:
        if getattr(problem, "basis", "identity") not in ("identity", "auto", *IMAGE_BASES):
            signal = problem.arrange(problem.coefficients(signal))
        return np.abs(signal) > _ROUNDING * np.abs(signal).max()

    true = support(trial.signal)
    if result.inclusion is not None and result.inclusion.shape == true.shape:
        return true, result.inclusion > 0.5
    if result.coef is not None and result.coef.shape == true.shape:
        return true, result.coef != 0
    return true, support(result.x)


def _peak(trial: Trial, peak: float | None) -> float:
    return float(peak or trial.data.get("peak") or np.ptp(_real(trial.signal)))


def _real(values: NDArray) -> NDArray:
    return np.abs(values) if np.iscomplexobj(values) else values.astype(float)
