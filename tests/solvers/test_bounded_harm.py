"""Whatever is wrong with a measurement, the default does not make it worse."""

import numpy as np
import pytest
import pywt.data
from helpers import snr
from scipy import ndimage

import bgpipe
from bgpipe import Noise

SIDE = 112
AMBIGUOUS = pytest.mark.xfail(
    reason="blobs that are blurred to just the stated width are the same data as stars"
)


def photograph(rng):
    picture = rng.choice([pywt.data.camera, pywt.data.ascent, pywt.data.aero])()
    row, column = rng.integers(60, 300, 2)
    return picture[row : row + SIDE, column : column + SIDE] / 255


def blobs(rng):
    x = ndimage.gaussian_filter(1.0 * (rng.random((SIDE, SIDE)) < 0.004), rng.uniform(0.8, 3))
    return x / x.max()


def stars(rng):
    return (rng.random((SIDE, SIDE)) < 0.003) * rng.lognormal(1, 0.7, (SIDE, SIDE))


def galaxy(rng):
    radius = np.hypot(*(np.indices((SIDE, SIDE)) - rng.uniform(30, 80, (2, 1, 1))))
    return np.exp(-radius / rng.uniform(4, 12)) + stars(rng)


def cells(rng):
    field = ndimage.gaussian_filter(rng.standard_normal((SIDE, SIDE)), 6)
    return (field > 0) * rng.uniform(0.3, 1) + np.exp(-((field / field.std() / 0.2) ** 2)) / 2


def peaks(rng):
    x = (rng.random(2000) < 0.006) * rng.uniform(1, 5, 2000)
    return x + rng.choice([0, 0.3]) * np.linspace(0, 1, x.size) ** 2


def steps(rng):
    x = np.cumsum((rng.random(2000) < 0.01) * rng.standard_normal(2000))
    return (x - x.min()) / np.ptp(x)


def measured(rng, clean):
    deviation = clean.std() / 10 ** (rng.uniform(12, 38) / 20)
    smooth = np.exp(-((2 * np.pi * 0.6 * np.linspace(0, 0.5, 17)) ** 2))
    laws = [
        Noise(deviation**2),
        Noise(0.1 * deviation**2, gain=deviation**2 / clean.mean()),
        Noise(deviation**2, spectrum=np.outer(smooth, smooth) if clean.ndim == 2 else smooth),
    ]
    y = laws[rng.integers(3)].sample(clean, rng)
    return np.where(rng.random(y.shape) < rng.choice([0, 1e-3]), 1.5 * y.max(), y)


@pytest.mark.parametrize(
    "seed", [pytest.param(29, marks=AMBIGUOUS), *range(29), *range(30, 42), 1058, 1079, 3064]
)
def test_the_default_is_never_half_a_decibel_worse_than_its_input(seed):
    rng = np.random.default_rng(seed)
    x = [photograph, blobs, stars, galaxy, cells, peaks, steps][seed % 7](rng)
    width = rng.uniform(1, 2.5)
    y = measured(rng, ndimage.convolve(x, bgpipe.gaussian_psf(width**2, x.ndim)))
    told = bgpipe.gaussian_psf((width * rng.uniform(0.75, 1.25)) ** 2, x.ndim)
    assert snr(x, bgpipe.deconvolve(y, told).x) > snr(x, y) - 0.5
