"""Telling the noise's spectrum from the signal's."""

import hashlib

import numpy as np
import pytest
import pywt.data
from helpers import snr, spikes
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, ndimage, signal

import bgpipe
from bgpipe import Noise
from bgpipe.fitting import noise_spectrum
from bgpipe.fitting.noise import fit_noise
from bgpipe.fitting.spectrum import Periodogram

PHOTO = pywt.data.ascent()[100:300, 200:400].astype(float)


def smoothed(variance, width, ndim):
    """White noise through a Gaussian filter, whose neighbours correlate by exp(−1/4·width²)."""
    along = np.exp(-((2 * np.pi * width * np.linspace(0, 0.5, 33)) ** 2))
    return Noise(variance, spectrum=np.outer(along, along) if ndim == 2 else along)


def test_the_weights_are_named_by_their_hash():
    digest = hashlib.sha256(noise_spectrum.WEIGHTS.read_bytes()).hexdigest()
    assert noise_spectrum.WEIGHTS.stem.endswith(digest[:8])


@given(st.floats(-12, 12), st.floats(-1e3, 1e3))
def test_the_reading_follows_any_scale_and_offset(exponent, offset):
    y, scale = smoothed(200, 0.7, 2).sample(PHOTO[:96], np.random.default_rng(0)), 10**exponent
    plain, moved = fit_noise(y), fit_noise(scale * (y + offset))
    assert moved.variance / scale**2 == pytest.approx(plain.variance, rel=1e-3)
    assert moved.correlation == pytest.approx(plain.correlation, abs=1e-3)


@pytest.mark.parametrize("width", [0.6, 0.8, 1])
@pytest.mark.parametrize("blur", [1.5, 2.5])
def test_correlated_noise_is_found_behind_a_blur(rng, width, blur):
    psf, true = bgpipe.gaussian_psf(blur**2), smoothed(36, width, 2)
    y = true.sample(ndimage.convolve(PHOTO, psf), rng)
    result = bgpipe.deconvolve(y, psf, basis="stationary")
    assert result.noise.correlation == pytest.approx(true.correlation, abs=0.12)
    assert result.noise.variance == pytest.approx(36, rel=0.4)
    assert snr(PHOTO, result.x) > snr(PHOTO, y) + 0.5


def test_filtered_noise_is_taken_from_a_trace(rng):
    x = pywt.data.demo_signal("Bumps", 8192)
    y = smoothed(0.05, 1.0, 1).sample(x, rng)
    assert snr(x, bgpipe.denoise(y).x) > snr(x, y) + 5


def test_whittles_fit_allows_for_the_noises_colour(rng):
    psf, noise, f = bgpipe.gaussian_psf(2, 1), smoothed(0.3, 1.0, 1), fft.rfftfreq(2**15)
    density = 0.01 / np.maximum(2 * np.sin(np.pi * f), 1e-3) ** 2
    x = fft.irfft(fft.rfft(rng.standard_normal(2**15)) * np.sqrt(density))
    y = noise.sample(ndimage.convolve(x, psf, mode="wrap"), rng)
    found = Periodogram(y - y.mean(), psf, True, noise=noise).fit((0.01, 10))
    assert found[:3] == pytest.approx((0.01, 1, 0.3), rel=0.25)


@pytest.mark.parametrize("shape", [(8192,), (160, 160)])
def test_a_nearly_clean_texture_is_kept(rng, shape):
    radius = np.sqrt(sum(f**2 for f in np.ix_(*map(fft.fftfreq, shape))))
    x = fft.ifftn(fft.fftn(rng.standard_normal(shape)) / (radius + 0.01) ** 1.2).real
    result = bgpipe.denoise(rng.normal(x, x.std() / 100))
    assert snr(x, result.x) > 30
    assert any("mostly kept" in warning for warning in result.warnings)


def test_stripes_are_not_taken_for_scan_lines(rng):
    x = np.tile(signal.sawtooth(np.arange(120) / 1.1), (120, 1))
    x = x + 0.3 * ndimage.gaussian_filter(rng.standard_normal(x.shape), 3)
    y = rng.normal(x, 0.01)
    assert snr(x, bgpipe.denoise(y).x) > snr(x, y) - 1


def test_a_source_with_no_counts_around_it_is_smoothed(rng):
    x = 5 * np.exp(-((np.hypot(*np.ogrid[-60:60, -60:60]) / 12) ** 4))
    y = 0.1 * rng.poisson(x) - 0.7  # the mean of a constant block is then rounded
    assert snr(0.1 * x - 0.7, bgpipe.denoise(y).x) > snr(0.1 * x - 0.7, y) + 3


@pytest.mark.parametrize("psf", [None, bgpipe.gaussian_psf(1, 1)])
def test_strong_spikes_stay_spikes_in_correlated_noise(rng, psf):
    x = spikes(rng, (6000,), 0.01)
    y = smoothed(1e-5, 0.7, 1).sample(x if psf is None else ndimage.convolve(x, psf), rng)
    result = bgpipe.denoise(y) if psf is None else bgpipe.deconvolve(y, psf)
    assert result.basis == "identity"
    assert snr(x, result.x) > 25


def test_a_photomultipliers_noise_is_found_where_it_saturates_too(rng):
    x = 3 * ndimage.gaussian_filter(PHOTO / PHOTO.mean(), 1.5)
    y = signal.lfilter([0.8], [1, -0.2], rng.gamma(3 * rng.poisson(x), 1 / 3))
    y = np.minimum(y, np.quantile(y, 0.998))
    best = max(snr(x, ndimage.gaussian_filter(y, width)) for width in (1, 1.5, 2, 3, 4))
    assert snr(x, bgpipe.denoise(y).x) > best - 0.3


def test_white_noise_on_short_rough_traces_is_seldom_taken_for_correlated(rng):
    rows = pywt.data.ascent().reshape(-1, 1024)[::8] * 1.0
    assert sum(fit_noise(rng.normal(row, 15)).spectrum is not None for row in rows) <= 2
