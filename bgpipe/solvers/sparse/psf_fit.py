"""The blur on spikes, as one more parameter for EM: a given one's width, or an unknown pulse.

Each round estimates the spikes, and then the PSF that best turns them into the data. The noise that
the spikes are estimated under starts high, so that they cannot crowd to hide the PSF's error.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, optimize

from bgpipe.fitting import gaps
from bgpipe.fitting.baseline import flattened
from bgpipe.fitting.spectrum import busiest
from bgpipe.fitting.spike_width import spectral_cost, width_factor
from bgpipe.model import psfs
from bgpipe.model.convolution import is_wavelet, transfer_function
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.sparse import overlap, weighing

_SAMPLES = 2**13  # that the PSF is fitted on
# Of each estimate of the spikes, by the number of axes. A trace's sampler needs longer rounds, and
# without it a spike is smeared, which makes the PSF come out narrow.
_MAX_ITER = {1: 400, 2: 200, 3: 200}
_FIRST_LEVEL, _COOLING, _ROUNDS = 0.3, 0.5, 8
_STARTS = 5  # of an unknown pulse, each from the data around a large peak
_REACH = 2.5  # of an unknown pulse to either side, times its bandwidth

Refit = Callable[[NDArray, NDArray], NDArray]  # from spikes and their data to a PSF


def checked(problem: Problem) -> tuple[Problem, str | None]:
    """Change the PSF's width if the spectrum asks for that and the spikes bear it out; say how."""
    psf = problem.psf
    assert psf is not None
    part = _busiest(problem, psf.shape)
    if not np.ptp(y := flattened(part.y, psf)) or (factor := width_factor(y, psf)) == 1:
        return problem, None
    family = _Family(lambda factor: psfs.rescaled(psf, factor), [factor])
    cost, mended = _alternate(part, family.psf, family.refit)
    factor = float(family.parameters[0])
    if abs(factor - 1) < 0.01 or cost >= _cost(_spikes(part, psf), psf):
        return problem, None
    is_decay = psfs.is_pulse(psf) and not is_wavelet(psf)
    # Bursts look like a slower decay.
    if is_decay and overlap.is_crowded(_spikes(part, mended), mended):
        return problem, None
    return replace(
        problem, psf=mended
    ), f"does not match the data, so its width was scaled to {factor:.0%}"


def unknown(problem: Problem, kind: str) -> NDArray:
    """Return the PSF of this family under which the spikes are likeliest."""
    ones = (1,) * problem.y.ndim
    part = _busiest(problem, ones)
    y, longest = gaps.filled(part.y), min(part.shape) / 16
    if kind == "pulse":
        starts = _pulses_in(y)
        return min(
            (_alternate(part, start, _any_pulse(start.size)) for start in starts),
            key=lambda fit: fit[0],
        )[1]

    def make(*scales: float) -> NDArray:
        capped = np.clip(scales, 0.1, longest)
        return psfs.exponential(*capped) if kind == "exponential" else psfs.gaussian(capped)

    def spread(scale: float) -> list[float]:
        return [0.5, scale] if kind == "exponential" else [scale] * y.ndim

    scales = np.geomspace(0.5, max(longest, 1), 24)
    for _ in range(2):  # the first width only tells the baseline from the peaks
        cost = spectral_cost(y, ones)
        scale = min(scales, key=lambda scale: cost(make(*spread(scale))))
        y = flattened(part.y, make(*spread(min(scale, longest / 8))))
    families = (_Family(make, spread(scale * factor)) for factor in (1, 0.5))
    return min((_alternate(part, f.psf, f.refit) for f in families), key=lambda fit: fit[0])[1]


class _Family:
    """PSFs that depend on a few positive parameters."""

    def __init__(self, make: Callable[..., NDArray], parameters: list[float]) -> None:
        self.make, self.parameters = make, np.array(parameters)
        self.psf = make(*parameters)

    def refit(self, x: NDArray, y: NDArray) -> NDArray:
        grid = tuple(
            fft.next_fast_len(n + k, real=True)
            for n, k in zip(x.shape, self.psf.shape, strict=True)
        )
        inner = tuple(
            slice(min(k // 2, n // 4), n - min(k // 2, n // 4))
            for n, k in zip(x.shape, self.psf.shape, strict=True)
        )
        spikes, data = fft.rfftn(x, grid), (y[inner] - y[inner].mean()).ravel()

        def misfit(steps: NDArray) -> float:
            blur = transfer_function(self.make(*self.parameters * np.exp(steps)), grid)
            model = fft.irfftn(spikes * blur, grid)[inner].ravel()
            model -= model.mean()
            return float(1 - (model @ data) ** 2 / ((model @ model) * (data @ data) or 1))

        size = self.parameters.size
        simplex = np.vstack([np.zeros(size), -0.1 * np.eye(size)])
        search = {"initial_simplex": simplex, "xatol": 2e-3, "fatol": 1.0, "maxfev": 40 * size}
        bounds = [(-1, 1)] * size
        steps = optimize.minimize(
            misfit, simplex[0], method="Nelder-Mead", bounds=bounds, options=search
        ).x
        self.parameters = self.parameters * np.exp(steps)
        self.psf = self.make(*self.parameters)
        return self.psf


def _any_pulse(size: int) -> Refit:
    """Return the least-squares fit of so many taps, centred and with a peak of 1."""

    def refit(x: NDArray, y: NDArray) -> NDArray:
        n, lags = fft.next_fast_len(x.size + 2 * size, real=True), np.arange(size) - size // 2
        spikes = fft.rfft(x, n)
        pull = fft.irfft(fft.rfft(y, n) * spikes.conj(), n)
        normal = fft.irfft(np.abs(spikes) ** 2, n)[:size] + 1e-3 * (x @ x) * (np.arange(size) == 0)
        pulse = linalg.solve_toeplitz(normal, pull[lags])
        pulse = linalg.solve_toeplitz(
            normal, pull[lags + round(np.average(lags, weights=pulse**2))]
        )
        return pulse / pulse[np.abs(pulse).argmax()]

    return refit


def _pulses_in(y: NDArray) -> list[NDArray]:
    """Return the data around the largest peaks, over a length that suits their bandwidth."""
    y = y - np.median(y)
    power = np.abs(fft.rfft(y)) ** 2
    power = np.array([part.mean() for part in np.array_split(power, min(128, power.size // 8 + 1))])
    power = np.maximum(power - np.quantile(power, 0.2), 1e-300 + 1e-9 * power.max())
    power /= power.max()
    half = int(
        np.clip(_REACH * 2 * power.size * (power @ power) / power.sum() ** 2, 4, y.size // 8)
    )
    left, padded, starts = np.abs(y), np.pad(y, half), []
    for _ in range(_STARTS):
        peak = int(left.argmax())
        if left[peak]:
            starts.append(
                padded[peak : peak + 2 * half + 1] * np.hanning(2 * half + 1) ** 2 / y[peak]
            )
        left[max(peak - half, 0) : peak + half] = 0
    return starts


def _alternate(part: Problem, psf: NDArray, refit: Refit) -> tuple[float, NDArray]:
    """Return the cost that the PSF ends with, and that PSF."""
    y = gaps.filled(part.y)
    level = _FIRST_LEVEL * float(flattened(y, psf).var())
    for _ in range(_ROUNDS):
        result = _spikes(part, psf, level)
        assert result.coef is not None
        if not result.coef.any():
            break
        posed = replace(part, psf=psf)
        model = posed.operator.matvec(posed.coefficients(result.coef)).reshape(y.shape)
        level = max(_COOLING * level, 1.5 * float(np.var(y - result.baseline - model)))
        psf = refit(result.coef, y - result.baseline)
    return _cost(_spikes(part, psf), psf), psf


def _spikes(part: Problem, psf: NDArray, level: float | None = None) -> Result:
    noise = "white" if level is None else Noise(level)
    posed = replace(part, psf=psf, noise=noise)
    return weighing.restore(posed, _MAX_ITER[psf.ndim], 1e-3, Monitor())


def _cost(result: Result, psf: NDArray) -> float:
    """Return the nats a sample that describe the residual, and the spikes' places and heights."""
    p, var_x, var_e = (result.params[name] for name in ("p", "var_x", "var_e"))
    heights = np.log1p(var_x * np.sum(psf**2) / var_e) / 2
    return float(np.log(var_e) / 2 + p * (1 - np.log(p) + heights))


def _busiest(problem: Problem, reach: tuple[int, ...]) -> Problem:
    """Return the problem of the part that a PSF is fitted on."""
    where = busiest(gaps.filled(problem.y), _SAMPLES, reach)
    return replace(
        problem, y=np.ascontiguousarray(problem.y[where]), basis="identity", boundary="unknown"
    )
