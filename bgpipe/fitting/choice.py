"""The choice between spikes and the image model, from the data alone."""

from dataclasses import replace
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.fitting import gaps, outliers
from bgpipe.fitting.baseline import flattened, has_glow
from bgpipe.fitting.noise import noise_of
from bgpipe.fitting.spectrum import Periodogram, Spectrum, in_unit_power, middle, trimmed
from bgpipe.fitting.spike_width import width_factor
from bgpipe.kernels import threads
from bgpipe.model import psfs
from bgpipe.model.convolution import is_wavelet, peak_gain, transfer_function, transform_back
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem, extend
from bgpipe.model.result import Result
from bgpipe.priors.bernoulli_gaussian import Squares
from bgpipe.priors.em_step import em_step, method_of_moments

_VOTERS = 8
_CORRELATED, _FAINT = 0.2, 0.03  # between neighbours; and a share of the data's variance
_CANCELLING, _CROWDING = 0.5, 1.5  # the range of `_company` in which spikes are believed
_BLOB = 1.1  # features that are so many times as wide as the PSF are not points
# Spikes gain under 1% as much from a sloped spectrum as from heavy tails, and images over 12%.
_WHITE = 0.05
_HAZE = 0.01  # extra noise variance, so that leakage from the frame's edges cannot decide the test
_MIN_NOISE = 1e-3  # of the power, so that exact zeros do not outweigh everything else
_SURELY_COLOURED = _WHITE * -log(_MIN_NOISE) / 2  # more than heavy tails could ever offset


def choose_basis(channels: list[Problem]) -> str:
    """Return ``"identity"`` or ``"image"``, by the vote of a few of the channels."""
    voters = channels[:: -(-len(channels) // _VOTERS)]
    with threads.for_problem(channels[0].y.size):
        return "identity" if 2 * sum(map(_prefers_spikes, voters)) > len(voters) else "image"


def are_refuted(results: list[Result], psf: NDArray | None) -> bool:
    """Say whether most results belie the choice of spikes behind the PSF that was given.

    Independent spikes seldom stand within a PSF's width of each other. Those that crowd are drawing
    an extended source, those that cancel are fitting noise or a wrong PSF, and those that needed a
    wider PSF are blobs. Echoes and decays are not judged, since no image prior suits them.
    """
    voters = results[:: -(-len(results) // _VOTERS)]
    if results[0].basis != "identity" or psf is None or psfs.is_pulse(psf.squeeze()):
        return False

    def is_sound(result: Result) -> bool:
        assert result.psf is not None
        widening = (_area(result.psf) / _area(psf)) ** (1 / result.psf.ndim)
        return widening < _BLOB and _CANCELLING < _company(result) < _CROWDING

    return 2 * sum(map(is_sound, voters)) < len(voters)


def _area(psf: NDArray) -> float:
    """Return the number of samples that it spreads a point over."""
    return float(np.abs(psf).sum() ** 2 / np.sum(psf**2))


def _company(result: Result) -> float:
    """Return the median of ``(HᵀHx)ₙ/‖h‖²xₙ`` over the likely spikes; a lone one has 1."""
    assert result.coef is not None and result.inclusion is not None and result.psf is not None
    x, psf = result.coef, result.psf
    if not (likely := (result.inclusion > 0.5) & (x != 0)).any():
        return 1.0
    grid = tuple(fft.next_fast_len(n, real=True) for n in np.add(x.shape, psf.shape))
    gain = np.abs(transfer_function(psf, grid)) ** 2 / np.sum(psf**2)
    total = transform_back(fft.rfftn(x - x.mean(), grid) * gain, grid)[tuple(map(slice, x.shape))]
    return float(np.median(total[likely] / x[likely]))


def _prefers_spikes(problem: Problem) -> bool:
    """Say whether the signal itself is sparse.

    Independent spikes have a flat spectrum. Once sharpened, they also have heavy tails, and
    without blur, heavier than their wavelet coefficients'. Each trait is measured by the
    log-likelihood that it gains over a white Gaussian signal.
    """
    y, psf = gaps.filled(problem.y), problem.psf
    flat = flattened(problem.y, psf) if psf is not None else y
    if np.ptp(flat) and psf is not None and is_wavelet(psf):  # whose width the solver would mend
        problem = replace(problem, psf=psfs.rescaled(psf, width_factor(flat, psf)))
    if not (np.ptp(flat) and _is_spiky(replace(problem, y=flat))):
        return False
    noise = noise_of(problem)
    if psf is not None and not _are_points(problem, noise):
        return False
    # The sparse model would explain correlated noise behind a blur by a crowd of spikes. That does
    # no harm where the true ones are far stronger.
    is_faint = np.mean(noise.variance_at(y.mean())) < _FAINT * flat.var()
    if psf is not None and max(noise.correlation, default=0) > _CORRELATED and not is_faint:
        return False
    # It would do the same with single photons.
    steps = np.diff(np.unique(y.flat[:: 1 + y.size // 2**14]))
    is_counts = steps.size and np.median(steps) < 1.5 * steps.min()
    gain = noise.gain or np.mean(noise.variance) / (y.mean() - y.min())  # were the noise all shot
    return not (is_counts and 0.7 * gain < steps.min() < 1.4 * gain)


def _are_points(problem: Problem, noise: Noise) -> bool:
    """Say whether what looks like spikes is not hot pixels, blobs, or stars on a galaxy."""
    psf, (problem, count) = problem.psf, outliers.screened(problem, noise)
    assert psf is not None
    y = flattened(problem.y, psf)
    if count and not (np.ptp(y) and _is_spiky(replace(problem, y=y))):
        return False
    if y.ndim > 1 and has_glow(problem.y, psf):
        return False
    return is_wavelet(psf) or width_factor(y, psf) < _BLOB


def _is_spiky(problem: Problem) -> bool:
    y = problem.y
    psf = np.ones((1,) * y.ndim) if problem.psf is None else problem.psf / peak_gain(problem.psf)
    periodic = problem.psf is None or problem.boundary == "periodic"
    # Most pictures show their colour in a small part, which spares transforming the whole.
    for part in (middle(y, samples, psf.shape) for samples in (2**14, 2**18)):
        if 4 * part.size <= y.size and np.ptp(part):
            colour, _ = _colour(_standardised(part), psf, problem.psf is None)
            if colour > _SURELY_COLOURED:
                return False
    y = _standardised(y)
    colour, white = _colour(trimmed(y) if problem.psf is None else y, psf, periodic)
    chance = log(y.size) / y.size  # the log-likelihood that two needless parameters gain
    if (colour := colour - chance) > _SURELY_COLOURED:
        return False

    if problem.psf is not None:
        padded = (fft.next_fast_len(n, real=True) for n in y.shape + 2 * np.array(psf.shape))
        grid = y.shape if periodic else tuple(padded)
        transfer = transfer_function(psf.astype(np.float32), grid)
        wiener = transfer.conj() / (white.scale * np.abs(transfer) ** 2 + white.var_e)
        y = transform_back(wiener * fft.rfftn(extend(y, grid)), grid)[tuple(map(slice, y.shape))]
    y = np.subtract(y, np.median(y.flat[:: 1 + y.size // 2**14]), dtype=float)
    floor = _MIN_NOISE * np.vdot(y, y) / y.size
    spikes = _tail_gain(y.ravel(), floor)
    if spikes <= chance or colour > _WHITE * spikes:
        return False
    if problem.psf is not None:  # a blurred spike is itself much like a wavelet
        return True
    transformed = Problem(y, basis="db2")
    assert transformed.wavelet is not None
    coef = transformed.coefficients(y)
    bands = [coef[band.span] for band in transformed.wavelet.bands]
    wavelets = sum(_tail_gain(band, floor) * band.size for band in bands) / coef.size
    return spikes - chance > wavelets - chance * len(bands)


def _standardised(y: NDArray) -> NDArray:
    return in_unit_power(y - y.mean())[0]


def _colour(y: NDArray, psf: NDArray, periodic: bool) -> tuple[float, Spectrum]:
    """Return the mean log-likelihood ratio of a sloped spectrum to a flat one, and the flat one."""
    periodogram = Periodogram(y, psf, periodic, _HAZE)
    white = periodogram.fit((_HAZE, 2), max_slope=0)
    return white.cost - periodogram.fit((_HAZE, 2)).cost, white


def _tail_gain(samples: NDArray, floor: float) -> float:
    """Return the mean log-likelihood ratio of a Bernoulli-Gaussian law to a Gaussian one."""
    squares = Squares.of(samples)
    if squares.power <= 10 * floor:  # all but empty, so that its tails are the frame's edges
        return 0.0
    theta = method_of_moments(squares)
    for _ in range(20):
        floored = theta._replace(var_e=max(theta.var_e, floor))
        theta, likelihood = em_step(squares, floored)
    return likelihood - squares.gaussian_likelihood
