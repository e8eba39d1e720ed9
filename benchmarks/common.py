"""What the benchmarks share. Import it first: it pins the libraries to one thread."""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import warnings  # noqa: E402
from time import perf_counter  # noqa: E402

import numpy as np  # noqa: E402
from scipy import linalg, optimize  # noqa: E402
from skimage import restoration  # noqa: E402

from bgpipe.pipeline.trial import snr  # noqa: E402
from bgpipe.studies.sense import experiment as mri  # noqa: E402

warnings.filterwarnings("ignore", module="sklearn|skimage|pywt")


def noisy(rng, clean, isnr):
    return clean + rng.standard_normal(clean.shape) * np.sqrt(np.mean(clean**2) / 10 ** (isnr / 10))


def psnr(truth, estimate):
    return 10 * np.log10(255**2 / np.mean((truth - estimate) ** 2))


def spikes(rng, shape, p):
    return rng.standard_normal(shape) * (rng.random(shape) < p)


def ricker(frequency):
    """The Ricker wavelet whose spectrum peaks at this many cycles per sample."""
    reach = int(1.6 / frequency)
    phase = (np.pi * frequency * np.arange(-reach, reach + 1)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def correlated_matrix(rng, shape, rho):
    """Gaussian rows whose neighbouring columns have correlation rho."""
    root = linalg.cholesky(linalg.toeplitz(rho ** np.arange(shape[1])))
    return rng.standard_normal(shape) @ root


def scan_trial(image, seed):
    return mri.simulate(np.random.default_rng(1000 + seed), image, 4, 31.9, 8, 0)


def bayes_shrink(y):
    options = {"wavelet": "db4", "wavelet_levels": 4, "method": "BayesShrink"}
    return restoration.cycle_spin(y, restoration.denoise_wavelet, 3, func_kw=options, workers=1)


def best_wiener(y, psf, score):
    def loss(log_balance):
        return -score(restoration.wiener(y, psf, 10**log_balance, clip=False))

    return -optimize.minimize_scalar(loss, bounds=(-4, 3), options={"xatol": 0.02}).fun


def timed(function, repeats=3):
    """Return the best of a few times, and the function's value."""
    best = np.inf
    for _ in range(repeats):
        started = perf_counter()
        value = function()
        best = min(best, perf_counter() - started)
    return best, value


def header(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


__all__ = ["snr"]
