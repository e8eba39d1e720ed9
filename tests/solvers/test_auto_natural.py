import numpy as np
import pytest
import pywt
import pywt.data
from helpers import noisy, snr, spikes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import fft, ndimage, optimize
from skimage import restoration

import bgpipe
from bgpipe.fitting.noise import fit_noise
from bgpipe.fitting.spectrum import Periodogram
from bgpipe.model.problem import extend
from bgpipe.model.stationary import Stationary

CAMERA = pywt.data.camera()[60:316, 130:386].astype(float)


def bands_of(frame, x):
    levels = [np.full((n**x.ndim - 1, x.size), np.nan) for n in frame.taps]
    return frame.filter(
        x, lambda level, which, bands: levels[level].__setitem__(which, bands)
    ), levels


@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=3),
    st.lists(st.integers(2, 4), min_size=1, max_size=3),
)
def test_the_frame_rebuilds_any_signal(shape, taps):
    x = np.random.default_rng(0).standard_normal(shape)
    assert_allclose(bands_of(Stationary(tuple(shape), tuple(taps)), x)[0], x, atol=1e-5)


def test_two_taps_give_pywavelets_undecimated_haar_transform(rng):
    x = rng.standard_normal((16, 24))
    expected = pywt.swt2(x, "haar", 2, trim_approx=True, norm=True)[:0:-1]
    for ours, theirs in zip(bands_of(Stationary(x.shape, (2, 2)), x)[1], expected, strict=True):
        assert_allclose(np.sort(ours), np.sort(np.reshape(theirs, (3, -1))), atol=1e-5)


@pytest.mark.parametrize("shape", [(50,), (12, 15), (6, 7, 8)])
def test_band_variances_are_those_of_filtered_noise(rng, shape):
    frame, colouring = Stationary(shape, (3, 2)), rng.standard_normal(shape)
    predicted = frame.variances(np.abs(fft.rfftn(colouring)) ** 2)
    for variances, bands in zip(predicted, bands_of(frame, colouring)[1], strict=True):
        assert_allclose(variances, np.sum(bands**2, axis=1), rtol=1e-4)


@pytest.mark.parametrize("deviation", [3, 30])
def test_the_noise_level_is_found_beside_a_masked_area(rng, deviation):
    y = CAMERA + deviation * rng.standard_normal(CAMERA.shape)
    y[:, :100] = 0
    assert fit_noise(y).variance == pytest.approx(deviation**2, rel=0.2)


@pytest.mark.parametrize("isnr", [10, 20])
def test_denoising_beats_cycle_spun_bayes_shrink(rng, isnr):
    y = noisy(rng, CAMERA, isnr)
    options = {"wavelet": "db4", "wavelet_levels": 4}
    peer = restoration.cycle_spin(y, restoration.denoise_wavelet, 3, func_kw=options, workers=1)
    result = bgpipe.denoise(y, basis="stationary")
    assert snr(CAMERA, result.x) > snr(CAMERA, peer) + 1


@pytest.mark.parametrize(("eta", "isnr"), [(1, 10), (4, 30)])
def test_deblurring_beats_the_best_wiener_filter(rng, eta, isnr):
    psf = bgpipe.gaussian_psf(eta)
    y = noisy(rng, ndimage.convolve(CAMERA, psf, mode="wrap"), isnr)
    peer = max(
        snr(CAMERA, restoration.wiener(y, psf, b, clip=False)) for b in np.logspace(-3, 2, 21)
    )
    assert snr(CAMERA, bgpipe.deconvolve(y, psf, boundary="periodic").x) > peer + 1


def test_an_unknown_boundary_costs_little_against_seeing_the_whole_scene(rng):
    psf, frame = np.eye(9) / 9, np.s_[40:171, 50:207]
    y = noisy(rng, ndimage.convolve(CAMERA, psf, mode="wrap"), 30)
    whole = snr(CAMERA[frame], bgpipe.deconvolve(y, psf, boundary="periodic").x[frame])
    assert snr(CAMERA[frame], bgpipe.deconvolve(y[frame], psf).x) > whole - 1
    assert snr(CAMERA[frame], bgpipe.deconvolve(y[frame], psf, boundary="periodic").x) < whole - 5


def test_an_inexact_psf_is_noticed_and_allowed_for(rng):
    true = np.ones((7, 7)) / 49
    y = noisy(rng, ndimage.convolve(CAMERA, true), 50)
    gains = []
    for error in rng.standard_normal((4, 7, 7)):
        measured = true * (1 + 0.6 * (error - error.mean()))
        result = bgpipe.deconvolve(y, measured)
        trusting = bgpipe.deconvolve(y, measured, var_e=result.params["var_e"])
        gains.append(snr(CAMERA, result.x) - snr(CAMERA, trusting.x))
        assert snr(CAMERA, result.x) > snr(CAMERA, y) + 1.5
        assert (gains[-1] > 1) == any("corrected" in said for said in result.warnings)
    assert max(gains) > 1
    assert bgpipe.deconvolve(y, true).params["mismatch"] < 2


@pytest.mark.parametrize("name", ["Blocks", "Bumps", "Doppler", "HeaviSine"])
def test_traces_beat_cycle_spun_bayes_shrink(rng, name):
    x = pywt.data.demo_signal(name, 2048)
    y = noisy(rng, x, 15)
    peer = restoration.cycle_spin(
        y, restoration.denoise_wavelet, 15, func_kw={"wavelet": "db4"}, workers=1
    )
    assert snr(x, bgpipe.denoise(y).x) > snr(x, peer)


def test_correlated_noise_is_not_sharpened_as_if_it_were_detail(rng):
    galaxy, psf = 40 * np.exp(-np.hypot(*np.ogrid[-50:50, -50:50]) / 5), bgpipe.gaussian_psf(2)
    y = ndimage.convolve(galaxy, psf) + ndimage.gaussian_filter(
        rng.standard_normal((100, 100)), 0.6
    )
    assert bgpipe.deconvolve(y, psf).x[:20].std() < y[:20].std() / 2


def test_a_compact_source_in_correlated_noise_is_not_taken_for_spikes(rng):
    source, psf = 12 * np.exp(-np.hypot(*np.ogrid[-25:25, -24:24]) / 2), bgpipe.gaussian_psf(1)
    y = ndimage.convolve(source, psf) + ndimage.gaussian_filter(rng.standard_normal((50, 48)), 0.65)
    assert bgpipe.deconvolve(y, psf).x[:12].std() < y[:12].std()


def test_a_dense_gaussian_signal_is_sharpened(rng):
    x, psf = rng.standard_normal((80, 80)), bgpipe.gaussian_psf(0.4)
    y = noisy(rng, ndimage.convolve(x, psf), 30)
    assert snr(x, bgpipe.deconvolve(y, psf).x) > snr(x, y) + 1


def test_a_volume_is_restored(rng):
    x = 1.0 * (ndimage.gaussian_filter(rng.standard_normal((30, 33, 36)), 3) > 0)
    psf = bgpipe.gaussian_psf(1, 3)
    y = noisy(rng, x, 10)
    assert snr(x, bgpipe.denoise(y).x) > snr(x, y) + 2
    y = noisy(rng, ndimage.convolve(x, psf), 25)
    assert snr(x, bgpipe.deconvolve(y, psf).x) > snr(x, y) + 2


@pytest.mark.parametrize("psf", [None, bgpipe.gaussian_psf(2)])
@pytest.mark.parametrize("isnr", [5, 40])
def test_the_basis_is_chosen_from_the_data(rng, psf, isnr):
    for x, is_spikes in [(CAMERA, False), (spikes(rng, (100, 100), 0.02), True)]:
        y = noisy(rng, x if psf is None else ndimage.convolve(x, psf), isnr)
        result = bgpipe.denoise(y) if psf is None else bgpipe.deconvolve(y, psf)
        assert (result.basis == "identity") == is_spikes


def test_a_noiseless_picture_is_left_as_it_is():
    disk = 1.0 * (np.hypot(*np.ogrid[-50:50, -50:50]) < 30)
    assert snr(disk, bgpipe.denoise(disk).x) > 40
    assert snr(CAMERA, bgpipe.denoise(CAMERA).x) > 40


@pytest.mark.parametrize("ndim", [1, 2])
@pytest.mark.parametrize("isnr", [0, 20, 40])
def test_the_spectrum_reaches_scipys_maximum_of_the_likelihood(rng, ndim, isnr):
    psf = bgpipe.gaussian_psf(1.5, ndim)
    y = noisy(
        rng, ndimage.convolve(CAMERA if ndim == 2 else CAMERA.ravel(), psf, mode="wrap"), isnr
    )
    periodogram = Periodogram((y - y.mean()) / y.std(), psf, periodic=True)
    bounds = [(-60, 15), (0, 4), np.log([1e-6, 2])]
    best = optimize.differential_evolution(
        lambda t: periodogram._score(t)[0] / 2, bounds, tol=1e-6, rng=rng
    )
    assert periodogram.fit((1e-6, 2)).cost == pytest.approx(best.fun, abs=1e-6)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 15)), min_size=1, max_size=3))
def test_margins_mirror_the_nearer_edge(axes):
    shape, margins = zip(*axes, strict=True)
    x = np.arange(np.prod(shape)).reshape(shape)
    padded = np.pad(x, [(m // 2, m - m // 2) for m in margins], "symmetric")
    expected = np.roll(padded, [-(m // 2) for m in margins], range(x.ndim))
    assert np.array_equal(extend(x, padded.shape), expected)


@pytest.mark.parametrize("isnr", [0, 10])
def test_red_noise_comes_near_its_exact_posterior_mean(rng, isnr):
    density = 1 / np.abs(1 - 0.97 * np.exp(2j * np.pi * fft.rfftfreq(20_000))) ** 2
    x = fft.irfft(fft.rfft(rng.standard_normal(20_000)) * np.sqrt(density))
    y = noisy(rng, x, isnr)
    exact = fft.irfft(fft.rfft(y) * density / (density + np.var(y - x)))
    assert snr(x, bgpipe.denoise(y).x) > snr(x, exact) - 1
