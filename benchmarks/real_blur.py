"""Measure auto on real blur: python benchmarks/real_blur.py DATA [SECTION ...].

docs/accuracy.md names DATA's files. The calcium trace's peer needs the package oasis-deconv.
"""

import sys
from itertools import product
from pathlib import Path

import common as bench  # isort: skip
import imageio.v3 as iio
import numpy as np
import tifffile
from astropy.io import fits
from scipy import ndimage, optimize

import bgpipe


def shake(folder):
    sharp = iio.imread(folder / "levin_im1_sharp.png") * 1.0
    kernels, inner = np.load(folder / "levin09_kernels.npz"), np.s_[15:-15, 15:-15]

    def whole(estimate):
        """The PSNR at the best whole shift within 5 pixels, and that shift."""
        shifts = product(range(-5, 6), repeat=2)
        return max(
            (bench.psnr(sharp[inner], np.roll(estimate, s, (0, 1))[inner]), s) for s in shifts
        )

    def registered(estimate):
        def loss(shift):
            return -bench.psnr(sharp[inner], ndimage.shift(estimate, shift)[inner])

        return -optimize.minimize(loss, whole(estimate)[1], method="Powell", tol=1e-3).fun

    columns = "kernel", "blurred", "padded Wiener, best balance", "auto", "auto, registered"
    bench.header("Real camera shake: PSNR in dB", *columns)
    for name in ("k1", "k3", "k5"):
        y, psf = (
            iio.imread(folder / f"levin_im1_{name}_blurred.png") * 1.0,
            kernels[name][::-1, ::-1],
        )
        wiener = bench.best_wiener(
            np.pad(y, 40, "symmetric"), psf, lambda e: whole(e[40:-40, 40:-40])[0]
        )
        x = bgpipe.deconvolve(y, psf).x
        bench.row(name, *(f"{v:.2f}" for v in (whole(y)[0], wiener, whole(x)[0], registered(x))))


def bars(folder):
    y, psf, x = (
        tifffile.imread(folder / f"microscopy/bars_{n}.tif") for n in ("data", "kernel", "actual")
    )
    bench.header("Bars: correlation with the truth", "input", "the PSF as it is", "prepared")
    kernels = psf / psf.sum(), bgpipe.prepare_psf(psf, y.shape)
    estimates = y, *(bgpipe.deconvolve(y, kernel).x for kernel in kernels)
    bench.row(*(f"{np.corrcoef(e.ravel(), x.ravel())[0, 1]:.3f}" for e in estimates))


def stars(folder):
    y = fits.getdata(folder / "M51.fits") * 1.0
    x = bgpipe.deconvolve(y, bgpipe.prepare_psf(y[58:75, 370:387])).x
    radius = np.hypot(*np.ogrid[-16:17, -16:17])
    peaks = (y == ndimage.maximum_filter(y, 33)) & (y > 6 * ndimage.percentile_filter(y, 30, 15))
    peaks &= ndimage.median_filter(y, 3) > y / 4  # or it is a cosmic ray
    errors = []
    for row, column in np.argwhere(peaks[16:-16, 16:-16]):
        before, after = (frame[row : row + 33, column : column + 33] for frame in (y, x))
        fluxes = [np.sum(f[radius <= 9] - np.median(f[radius > 12])) for f in (before, after)]
        errors.append(fluxes[1] / fluxes[0] - 1)
    bench.header("M51: change in flux within 9 pixels", "stars", "median", "within 3%", "largest")
    bench.row(
        len(errors),
        f"{np.median(np.abs(errors)):.1%}",
        np.sum(np.abs(errors) <= 0.03),
        f"{np.abs(errors).max():.1%}",
    )


def calcium(folder):
    from oasis.functions import deconvolve

    y, times, spikes = (
        np.loadtxt(folder / f"calcium_{n}.csv") for n in ("gcamp_dff", "cam_times", "spiketimes")
    )
    counts, bins = np.histogram(spikes, np.r_[2 * times[0] - times[1], times])[0], (1, 2, 4, 8)
    bench.header("Calcium: correlation with the spikes", "frames to a bin", *bins, "least value")
    for name, x in {
        "OASIS": deconvolve(y)[1],
        "auto": bgpipe.deconvolve(y, "exponential").x,
    }.items():
        scores = (
            np.corrcoef(*(v.reshape(-1, n).sum(axis=1) for v in (x, counts)))[0, 1] for n in bins
        )
        bench.row(name, *(f"{score:.3f}" for score in scores), f"{x.min():.2g}")


if __name__ == "__main__":
    sections = {f.__name__: f for f in (shake, bars, stars, calcium)}
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]))
