"""Measure the two image priors: python benchmarks/image_priors.py DATA [SECTION ...].

DATA holds the folder set12 and levin09_kernels.npz. The package bm3d is timed if it is installed.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import common as bench  # isort: skip
import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage import restoration

import bgpipe

BASES = "stationary", "learned", "auto"


def set12(folder):
    return [iio.imread(path) * 1.0 for path in sorted(folder.glob("set12/*.png"))]


def denoising(folder):
    bench.header("Set12: mean PSNR in dB", "σ", *BASES)
    rng, pictures = np.random.default_rng(1000), set12(folder)
    for sigma in (15, 25, 50):
        pairs = [(x, rng.normal(x, sigma)) for x in pictures]
        scores = ([bench.psnr(x, bgpipe.denoise(y, basis=b).x) for x, y in pairs] for b in BASES)
        bench.row(sigma, *(f"{np.mean(each):.2f}" for each in scores))


def deblurring(folder):
    bench.header("Set12 under periodic blurs: mean PSNR in dB", "blur", "σ", *BASES)
    rng, pictures = np.random.default_rng(1000), set12(folder)
    shakes = list(np.load(folder / "levin09_kernels.npz").values())
    gaussians = [bgpipe.gaussian_psf(width**2) for width in (1, 1.6, 2)]
    for name, kernels in {"Levin's": shakes, "Gaussian": gaussians}.items():
        for sigma in (2.55, 7.65):
            scores = []
            for x, psf in zip(pictures, kernels * 4, strict=False):  # each picture has one
                y = rng.normal(ndimage.convolve(x, psf, mode="wrap"), sigma)
                results = (bgpipe.deconvolve(y, psf, boundary="periodic", basis=b) for b in BASES)
                scores.append([bench.psnr(x, result.x) for result in results])
            bench.row(name, sigma, *(f"{value:.2f}" for value in np.mean(scores, axis=0)))


def scenes(_):
    rng, (row, column) = np.random.default_rng(1000), np.mgrid[:320, :320]

    def stars():
        x = (rng.random(row.shape) < rng.uniform(5e-4, 1e-2)) * rng.lognormal(4, 1.5, row.shape)
        return ndimage.gaussian_filter(x, rng.uniform(1, 2))

    def smooth():
        x = ndimage.gaussian_filter(rng.standard_normal(row.shape), rng.uniform(2, 20))
        return x * rng.uniform(1, 30) / x.std()

    def lattice():
        first, second = (
            np.cos(np.tensordot(rng.uniform(-1, 1, 2), [row, column], 1)) for _ in "12"
        )
        return rng.uniform(0.5, 6) * np.exp(rng.uniform(0.2, 1) * (first + second))

    def flat():
        return np.zeros(row.shape)

    bench.header("Gain over the wavelets in dB, 8 draws", "scene", "denoising", "deblurring")
    for scene in (stars, smooth, lattice, flat):
        cells = []
        for psf in (None, bgpipe.gaussian_psf(1.5)):
            gains = []
            for x in (scene() for _ in range(8)):
                y = rng.normal(x if psf is None else ndimage.convolve(x, psf), 1)
                mixed, wavelets = (
                    bgpipe.denoise(y, basis=b)
                    if psf is None
                    else bgpipe.deconvolve(y, psf, basis=b)
                    for b in ("image", "stationary")
                )
                gains.append(bench.psnr(x, mixed.x) - bench.psnr(x, wavelets.x))
            cells.append(f"{min(gains):+.2f} to {max(gains):+.2f}")
        bench.row(scene.__name__, *cells)


def speed(folder):
    rng, psf = np.random.default_rng(1000), bgpipe.gaussian_psf(2.56)
    large = [x for x in set12(folder) if len(x) == 512]
    noisy = [rng.normal(x, 25) for x in large]
    blurred = [rng.normal(ndimage.convolve(x, psf), 2.55) for x in large]
    jobs = {
        "`denoise`": (noisy, lambda y: bgpipe.denoise(y).x),
        "`denoise`, learned": (noisy, lambda y: bgpipe.denoise(y, basis="learned").x),
        "non-local means": (
            noisy,
            lambda y: restoration.denoise_nl_means(y.astype("f4"), 7, 6, 15, sigma=25),
        ),
        "`deconvolve`": (blurred, lambda y: bgpipe.deconvolve(y, psf).x),
    }
    if find_spec("bm3d"):
        import bm3d

        jobs["bm3d"] = noisy, lambda y: 255 * bm3d.bm3d(y / 255, 25 / 255)
    bench.header("512×512, five pictures", "job", "mean (ms)", "range", "PSNR (dB)")
    for name, (inputs, job) in jobs.items():
        runs = [
            bench.timed(lambda y=y, job=job: job(y), 1 if name == "bm3d" else 3) for y in inputs
        ]
        times = 1e3 * np.array([seconds for seconds, _ in runs])
        score = np.mean([bench.psnr(x, run[1]) for x, run in zip(large, runs, strict=True)])
        bench.row(
            name,
            f"{times.mean():,.0f}",
            f"{times.min():,.0f} to {times.max():,.0f}",
            f"{score:.2f}",
        )


if __name__ == "__main__":
    sections = {f.__name__: f for f in (denoising, deblurring, scenes, speed)}
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]))
