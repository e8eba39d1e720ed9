"""The work that benchmarks/speed.py times: ours, and the same by a peer."""

from collections.abc import Callable
from typing import NamedTuple

import common as bench  # isort: skip
import lucy
import numpy as np
import pylops
import pywt.data
from pylops.optimization import sparsity
from scipy import ndimage, signal
from sigpy.mri import app
from skimage import restoration
from sklearn.linear_model import LassoCV
from sklearn.mixture import GaussianMixture

import bgpipe

RNG = np.random.default_rng(1000)


class Job(NamedTuple):
    name: str
    peer_name: str
    truth: np.ndarray
    ours: Callable
    peer: Callable
    count: int = 1  # iterations, where the time of one is wanted


def picture(shape):
    """A photograph, tiled or cut to any shape; in 3-D it drifts from slice to slice."""
    base = pywt.data.ascent().astype(float)
    if len(shape) == 1:
        return np.resize(np.hstack([base, base[:, ::-1]]), shape)
    if len(shape) == 3:
        return np.array([np.roll(base, k, 1)[: shape[1], : shape[2]] for k in range(shape[0])])
    return np.pad(base, [(0, max(0, n - 512)) for n in shape], "symmetric")[: shape[0], : shape[1]]


def size(shape):
    return "×".join(f"{n:,}" for n in shape)


def mixture(n):
    x = bench.spikes(RNG, n, 0.05)
    y = bench.noisy(RNG, x, 10)

    def peer():
        # Its random start would take longer; the median and the largest samples give a good one.
        quiet, loud = np.median(y**2) / 0.455, np.mean(y**4) / np.mean(y**2) / 3
        start = {
            "means_init": [[0], [0]],
            "weights_init": [0.9, 0.1],
            "init_params": "random_from_data",
        }
        model = GaussianMixture(
            2, covariance_type="spherical", tol=1e-7, precisions_init=[1 / quiet, 1 / loud], **start
        )
        noise, total = model.fit(y[:, None]).covariances_
        return model.predict_proba(y[:, None])[:, 1] * (1 - noise / total) * y

    return Job(
        f"Denoising EM, {n:,}",
        "GaussianMixture",
        x,
        lambda: bgpipe.denoise(y, method="em", basis="identity").x,
        peer,
    )


def thresholding(method, shape, n_iter, lams=(1e-4,)):
    psf = bgpipe.gaussian_psf(0.5, len(shape))
    model = bgpipe.Problem(np.zeros(shape), psf, basis="db4")
    coef = bench.spikes(RNG, model.operator.shape[1], 0.01)
    y = bench.noisy(RNG, model.operator @ coef, 10).reshape(shape)
    options = {
        "psf": psf,
        "method": method,
        "basis": "db4",
        "boundary": "periodic",
        "max_iter": n_iter,
        "tol": 0,
    }
    filters, wavelet = pylops.signalprocessing, {"wavelet": "db4", "level": model.wavelet.levels}
    if len(shape) == 1:
        W, blur = filters.DWT(shape, **wavelet), filters.Convolve1D(shape, psf, len(psf) // 2)
    else:
        axes, centre = tuple(range(len(shape))), (len(psf) // 2,) * len(shape)
        W = (filters.DWT2D if len(shape) == 2 else filters.DWTND)(shape, axes, **wavelet)
        blur = filters.ConvolveND(shape, psf, centre, axes)

    def peer():
        solver, kind = (sparsity.ista, "hard") if method == "iht" else (sparsity.fista, "soft")
        c, H, fixed = None, blur @ W.H, {"niter": n_iter, "alpha": 1, "threshkind": kind, "tol": 0}
        for lam in lams:
            c, *_ = solver(H, y.ravel(), c, eps=2 * lam, **fixed)
        return W.H @ c

    name, count = (
        (f"{method.upper()} iteration", n_iter) if len(lams) == 1 else (f"Path of {len(lams)} λ", 1)
    )
    return Job(
        f"{name}, {size(shape)}",
        "PyLops",
        model.signal(coef),
        lambda: bgpipe.lambda_path(y, lams, **options)[-1].x,
        peer,
        count,
    )


def denoising(shape, basis="auto"):
    x = picture(shape)
    y = bench.noisy(RNG, x, 15)
    options = {"wavelet": "db4", "wavelet_levels": 4 if len(shape) < 3 else 3}
    shifts = {1: 15, 2: 3, 3: (3, 1, 1)}[len(shape)]

    def peer():
        return restoration.cycle_spin(
            y, restoration.denoise_wavelet, shifts, func_kw=options, workers=1
        )

    return Job(
        f"Denoising, {basis}, {size(shape)}",
        "BayesShrink, 16 shifts",
        x,
        lambda: bgpipe.denoise(y, basis=basis).x,
        peer,
    )


def richardson_lucy(y, psf, truth):
    """Return the best of a few of 100 steps, by the truth."""
    every = enumerate(lucy.steps(y, psf, 100), 1)
    kept = (x for step, x in every if step in (1, 2, 4, 7, 12, 20, 35, 60, 100))
    return max(kept, key=lambda estimate: bench.snr(truth, estimate))


def deblurring(shape, boundary, basis="auto"):
    x, psf = picture(shape), bgpipe.gaussian_psf(2, len(shape))
    y = bench.noisy(
        RNG,
        ndimage.gaussian_filter(x, 1.443, mode="wrap" if boundary == "periodic" else "reflect"),
        25,
    )
    peers = {
        "periodic": (
            "unsupervised_wiener",
            lambda: restoration.unsupervised_wiener(y, psf, clip=False, rng=0)[0],
        ),
        "unknown": (
            "Richardson-Lucy, best of 100",
            lambda: richardson_lucy(y, psf, x),
        ),
    }
    name, peer = peers[boundary]
    return Job(
        f"Deconvolution, {boundary}, {basis}, {size(shape)}",
        name,
        x,
        lambda: bgpipe.deconvolve(y, psf, boundary=boundary, basis=basis).x,
        peer,
    )


def dense(shape, rho):
    A, x = bench.correlated_matrix(RNG, shape, rho), bench.spikes(RNG, shape[1], 0.05)
    y = bench.noisy(RNG, A @ x, 20)
    return Job(
        f"`solve`, {size(shape)}, ρ = {rho}",
        "LassoCV",
        x,
        lambda: bgpipe.solve(A, y).x,
        lambda: LassoCV(fit_intercept=False).fit(A, y).coef_,
    )


def sense(image):
    trial = bench.scan_trial(image, 0)
    scan = trial.problem.kspace, trial.problem.maps

    start = bgpipe.sense(*scan, method="ml").x.astype("c8")

    def peer():
        # SigPy needs this scaling and start to converge; its λ is a sweep's best on the brain.
        scaled = (30 * array.astype("c8") for array in scan)
        return app.TotalVariationRecon(
            *scaled, 30, x=start.copy(), max_iter=300, show_pbar=False
        ).run()

    return Job(
        f"SENSE, {size(scan[0].shape)}",
        "SigPy TV, 300 iterations",
        trial.signal,
        lambda: bgpipe.sense(*scan).x,
        peer,
    )


def every_job():
    yield from map(mixture, (40_000, 1_000_000))
    grids = {(200, 200): 200, (512, 512): 50, (2048, 2048): 8}
    for shape, n_iter in (grids | {(333, 251): 50, (65_536,): 50, (64, 64, 64): 20}).items():
        yield thresholding("iht", shape, n_iter)
    yield from (thresholding("fista", shape, n_iter) for shape, n_iter in grids.items())
    for shape in [(200, 200), (512, 512)]:
        yield thresholding("iht", shape, 30, np.logspace(-1, -4.5, 22))
    shapes = [(64, 64), (129, 255), (512, 512), (1619, 1621), (1001,), (100_003,), (64, 65, 67)]
    planes = [shape for shape in shapes if len(shape) == 2]
    yield from map(denoising, shapes)
    yield from (denoising(shape, "stationary") for shape in planes)
    yield from (deblurring(shape, "periodic", "stationary") for shape in planes)  # as the peer
    yield from (deblurring(shape, "unknown") for shape in shapes if shape != (1619, 1621))
    yield from (deblurring(shape, "unknown", "stationary") for shape in planes)
    yield deblurring((30, 200, 210), "unknown")
    for shape, rho in [((100, 200), 0), ((450, 900), 0), ((450, 900), 0.9), ((1423, 2846), 0)]:
        yield dense(shape, rho)
    yield sense("brain")


def scalable():
    """Yield a name, a usual and a ten-times shape, and what makes the call for a shape."""

    def on_picture(function, *arguments, **options):
        def make(shape):
            y = bench.noisy(RNG, ndimage.gaussian_filter(picture(shape), 1.443), 25)
            return lambda: function(y, *arguments, **options)

        return make

    def train(shape):
        psf = bench.ricker(0.1)
        y = bench.noisy(RNG, signal.convolve(bench.spikes(RNG, shape, 0.02), psf, "same"), 20)
        return lambda: bgpipe.deconvolve(y, psf)

    planes, psf = [(512, 512), (1620, 1620)], bgpipe.gaussian_psf(2)
    line = bgpipe.gaussian_psf(2, 1)
    iht = {
        "method": "iht",
        "lam": 50,
        "basis": "db4",
        "boundary": "periodic",
        "max_iter": 50,
        "tol": 0,
    }
    yield "Denoising, 2-D", planes, on_picture(bgpipe.denoise)
    yield "Denoising, 3-D", [(64, 64, 64), (138, 138, 138)], on_picture(bgpipe.denoise)
    yield "Deconvolution, 1-D", [(100_000,), (1_000_000,)], on_picture(bgpipe.deconvolve, line)
    yield "Deconvolution, 2-D", [(320, 320), (1012, 1012)], on_picture(bgpipe.deconvolve, psf)
    yield (
        "50 iterations of IHT, 2-D",
        [(512, 512), (1616, 1616)],
        on_picture(bgpipe.deconvolve, psf, **iht),
    )
    yield "Denoising EM", [(1_000_000,), (10_000_000,)], lambda shape: mixture(*shape).ours
    yield "Ricker spike train", [(100_000,), (1_000_000,)], train
