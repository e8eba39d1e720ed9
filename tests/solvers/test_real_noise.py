"""Noise as detectors have it, and data that only look like noise."""

import io

import numpy as np
import pytest
import pywt.data
from helpers import spikes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy import fft, ndimage, signal, stats
from skimage import data

import bgpipe
from bgpipe import Noise, methods
from bgpipe.fitting import gaps

PHOTO = pywt.data.camera()[::2, ::2].astype(float)
COLOUR = data.astronaut()[:256, 100:356].astype(float)


def snr(truth, estimate):
    return 10 * np.log10(np.var(truth) / np.mean((truth - estimate) ** 2))


def gain(x, y, **options):
    return snr(x, bgpipe.denoise(y, **options).x) - snr(x, y)


def cells(rng, shape):
    """Bright patches of varied brightness on a dark ground, from 0 to 1."""
    field = ndimage.gaussian_filter(rng.standard_normal(shape), 30 / len(shape) ** 2).clip(0)
    return field / field.max()


def smoothed(rng, shape, width=0.8):
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), width)
    return noise / noise.std()


def as_jpeg(y):
    Image.fromarray(y.round().clip(0, 255).astype("uint8")).save(
        file := io.BytesIO(), "jpeg", quality=75
    )
    return np.asarray(Image.open(file), float)


@given(st.floats(-2, 12), st.floats(0.3, 4))
def test_clipped_moments_agree_with_quadrature(x, deviation):
    noise, law = Noise(deviation**2, clip=(0, 10)), stats.norm(x, deviation)
    values = np.clip(law.ppf((np.arange(50_000) + 0.5) / 50_000), 0, 10)
    assert_allclose(noise.stored_moments(np.array(x)), (values.mean(), values.var()), atol=2e-3)
    assert noise.unclipped(np.array([values.mean()])) == pytest.approx(np.clip(x, 0, 10), abs=0.02)


def test_a_sample_has_the_variance_and_the_correlation_of_its_model(rng):
    rows = 1 + 0.8 * np.cos(np.linspace(0, np.pi, 33))
    noise = Noise(4, gain=2, dark=10, spectrum=np.outer(np.ones(5), rows))
    error = noise.sample(np.full((300, 300), 30.0), rng) - 30
    assert error.var() == pytest.approx(44, rel=0.03)
    measured = [np.mean(error * np.roll(error, 1, axis)) / error.var() for axis in (0, 1)]
    assert_allclose([measured, noise.correlation], [[0, 0.4]] * 2, atol=0.015)


@pytest.mark.parametrize("shape", [(30_000,), (250, 260), (40, 50, 60)])
def test_shot_noise_is_found_and_serves_as_well_as_when_it_is_given(rng, shape):
    x, law = 100 + 600 * cells(rng, shape), Noise(9, gain=3, dark=100)
    result = bgpipe.denoise(y := law.sample(x, rng))
    assert result.noise.gain == pytest.approx(3, rel=0.2)
    assert result.noise.variance_at(400) == pytest.approx(909, rel=0.2)
    assert snr(x, result.x) > snr(x, bgpipe.denoise(y, noise=law).x) - 0.3
    assert snr(x, result.x) > snr(x, bgpipe.denoise(y, noise="white").x) + 3


@pytest.mark.parametrize("photons", [0.05, 0.5, 5])
def test_light_is_kept(rng, photons):
    x = photons * np.where(np.arange(256) < 128, 0.3, 2.0) * np.ones((256, 1))
    counts = rng.poisson(x)
    result = bgpipe.denoise(counts)
    for half in np.s_[:, :120], np.s_[:, 136:]:
        assert result.x[half].mean() == pytest.approx(counts[half].mean(), rel=0.02)
    assert snr(x, result.x) > snr(x, counts) + 12


def test_shot_noise_is_allowed_for_under_blur(rng):
    psf, law = bgpipe.gaussian_psf(2), Noise(2, gain=1)
    stars = 3000 * np.abs(spikes(rng, (150, 150), 0.004))
    for x, lead in (300 * cells(rng, (200, 200)), 1), (stars, 0.5):
        y = law.sample(ndimage.convolve(x, psf, mode="constant"), rng)
        result = bgpipe.deconvolve(y, psf)
        assert result.noise.gain == pytest.approx(1, rel=0.5)
        assert snr(x, result.x) > snr(x, bgpipe.deconvolve(y, psf, noise="white").x) + lead


def test_small_stars_are_not_taken_for_photons(rng):
    stars = 30 * rng.pareto(1.2, (300, 300)) * (rng.random((300, 300)) < 0.03)
    x = ndimage.gaussian_filter(stars, 0.7)
    assert gain(x, rng.normal(x, 1), basis="stationary") > 0


@pytest.mark.parametrize("axis", [0, 1])
def test_noise_along_scan_lines_is_found_and_removed(rng, axis):
    filtered = ndimage.convolve1d(rng.standard_normal(PHOTO.shape), [0.5, 1, 0.5], axis)
    result = bgpipe.denoise(y := rng.normal(PHOTO + 15 * filtered, 4))
    expected = np.eye(2)[axis] * 15**2 / (1.5 * 15**2 + 4**2)
    assert_allclose(result.noise.correlation, expected, atol=0.06)
    assert snr(PHOTO, result.x) > snr(PHOTO, y) + 6


def test_separate_traces_in_rows_are_not_taken_for_scan_lines(rng):
    x = 30 * ndimage.gaussian_filter1d(rng.standard_normal((150, 200)), 2)
    assert gain(x, rng.normal(x, 2)) > 0


def test_correlated_noise_is_removed(rng):
    result = bgpipe.denoise(y := PHOTO + 20 * smoothed(rng, PHOTO.shape))
    assert_allclose(result.noise.correlation, np.exp(-1 / (4 * 0.8**2)), atol=0.1)
    assert snr(PHOTO, result.x) > snr(PHOTO, y) + 4
    assert gain(PHOTO, as_jpeg(rng.normal(PHOTO, 12))) > 4
    assert gain(COLOUR, as_jpeg(rng.normal(COLOUR, 20)), channel_axis=2) > 4


def test_shot_noise_may_be_correlated_too(rng):
    x = pywt.data.camera() + 5.0
    result = bgpipe.denoise(y := x + np.sqrt(x) * smoothed(rng, x.shape, 0.5))
    assert result.noise.gain == pytest.approx(1, rel=0.3)
    assert snr(x, result.x) > snr(x, y) + 3


def test_pink_hiss_is_taken_from_between_notes(rng):
    t = np.arange(60_000)
    x = np.sin(0.2 * t + np.sin(t / 300)) * np.sin(t / 2000).clip(0) ** 2
    hiss = fft.irfft(fft.rfft(rng.standard_normal(t.size))[1:] / np.sqrt(1 + t[:30_000]), t.size)
    assert gain(x, x + 0.1 * (hiss - hiss.mean()) / hiss.std()) > 4


@pytest.mark.parametrize("picture", ["camera", "grass", "gravel", "brick"])
@pytest.mark.parametrize("deviation", [5, 25])
def test_white_noise_is_found_white_whatever_the_texture(rng, picture, deviation):
    assert bgpipe.denoise(rng.normal(getattr(data, picture)(), deviation)).noise.is_white


def test_clipping_is_undone(rng):
    x = (PHOTO - 60).clip(0)
    y = rng.normal(x, 20)
    result = bgpipe.denoise(y.round().clip(0, 255).astype("uint8"))
    assert result.noise.clip[0] == 0
    assert snr(x, result.x) > snr(x, bgpipe.denoise(y).x) - 0.5
    assert "clipped" in result.warnings[0]


def test_colours_are_restored_together(rng):
    y = rng.normal(COLOUR, 25)
    apart = np.stack([bgpipe.denoise(y[..., c]).x for c in range(3)], axis=2)
    assert snr(COLOUR, bgpipe.denoise(y, channel_axis=2).x) > snr(COLOUR, apart) + 1.5


@pytest.mark.parametrize(
    ("shared", "law"), [(0, Noise(25)), (1, Noise(25)), (5, Noise(4, gain=0.5))]
)
def test_a_spot_stays_in_its_own_channel(rng, shared, law):
    x = np.array([60 * cells(rng, (200, 200)) for _ in range(3)]) + 60 * shared * cells(
        rng, (200, 200)
    )
    spots = np.zeros((200, 200))
    spots[20::40, 20::40] = 1
    spot = ndimage.gaussian_filter(spots, 1.5)
    y = law.sample(x, rng)
    before = bgpipe.denoise(y, channel_axis=0).x
    y[0] += 30 * spot / spot.max()
    change = (bgpipe.denoise(y, channel_axis=0).x - before)[:, spots > 0].mean(axis=1)
    assert change[0] > 10
    assert np.abs(change[1:]).max() < 0.05 * change[0]


@pytest.mark.parametrize("psf", [None, bgpipe.gaussian_psf(1)])
@pytest.mark.parametrize("scene", ["photo", "stars"])
def test_missing_samples_harm_no_neighbour(rng, psf, scene):
    x = PHOTO if scene == "photo" else 500 * np.abs(spikes(rng, PHOTO.shape, 0.003)) + 40
    y, bad = (
        rng.normal(x if psf is None else ndimage.convolve(x, psf), 5),
        rng.random(x.shape) < 0.01,
    )
    bad[:15] = bad[100:130, 90:140] = True

    def restore(y, **options):
        return (
            bgpipe.denoise(y, **options) if psf is None else bgpipe.deconvolve(y, psf, **options)
        ).x

    ours = restore(np.where(bad, np.nan, y))
    assert np.array_equal(np.isnan(ours), bad)
    assert np.abs(ours - x)[~bad].mean() < 1.1 * np.abs(restore(y) - x)[~bad].mean() + 0.02
    spoilt = np.where(bad, np.inf, y)
    np.testing.assert_array_equal(restore(np.ma.array(spoilt, mask=bad)), ours)
    filled = restore(spoilt, mask=bad, fill=True)
    assert np.array_equal(filled[~bad], ours[~bad])
    assert np.median(np.abs(filled - x)[bad]) < 10


def test_constant_fill_stays_and_harms_no_neighbour(rng):
    y = rng.normal(x := PHOTO + 300, 15)
    inside = np.hypot(*np.ogrid[-128:128, -128:128]) < 120
    result = bgpipe.denoise(y * inside)
    assert not result.x[~inside].any()
    assert snr(x[inside], result.x[inside]) > snr(x[inside], bgpipe.denoise(y).x[inside]) - 0.2


@given(st.lists(st.integers(1, 12), min_size=1, max_size=3), st.floats(0, 1))
def test_a_first_guess_keeps_what_was_seen_and_stays_within_it(shape, share):
    rng = np.random.default_rng(0)
    y = np.where(rng.random(shape) < share, np.nan, rng.random(shape))
    y.flat[0] = 0.5
    guess = gaps.filled(y)
    assert_allclose(guess[~np.isnan(y)], y[~np.isnan(y)])
    assert np.nanmin(y) - 1e-9 <= guess.min() <= guess.max() <= np.nanmax(y) + 1e-9


@pytest.mark.parametrize("basis", ["stationary", "identity", "db4"])
def test_a_variance_for_each_sample_beats_their_mean(rng, basis):
    x = 100 * spikes(rng, PHOTO.shape, 0.02) if basis == "identity" else PHOTO
    variance = np.where(np.arange(256) < 128, 4.0, 900.0) * np.ones((256, 1))
    y = rng.normal(x, np.sqrt(variance))
    assert (
        gain(x, y, var_e=variance, basis=basis) > gain(x, y, var_e=variance.mean(), basis=basis) + 1
    )


def test_a_matrix_weighs_its_rows_and_drops_missing_ones(rng):
    A, x = rng.standard_normal((120, 200)), spikes(rng, 200, 0.05)
    variance = np.where(np.arange(120) % 4, 1e-4, 4.0)
    y = rng.normal(A @ x, np.sqrt(variance))
    assert snr(x, bgpipe.solve(A, y, var_e=variance).x) > 35
    assert snr(x, bgpipe.solve(A, np.where(variance > 1, np.nan, y)).x) > 35


@pytest.mark.parametrize(
    "x",
    [
        np.sin(2.5 * np.arange(3000)),
        signal.chirp(np.arange(5000), 0.05, 5000, 0.48),
        np.repeat(np.random.default_rng(1).choice([-1.0, 1.0], 900), 4),
        np.sin(np.add.outer(2.2 * np.arange(150), 2.6 * np.arange(170))),
    ],
)
def test_a_signal_that_fills_the_top_band_is_not_noise(rng, x):
    assert min(gain(x, rng.normal(x, 0.05)) for _ in range(10)) > -0.1


def test_a_tone_that_is_faint_everywhere_is_given_back(rng):
    tone = np.sin(2 * np.pi * 0.3125 * np.arange(16_384))
    assert bgpipe.denoise(rng.normal(0.3 * tone, 1)).x @ tone / (tone @ tone) > 0.25


def test_what_cannot_be_told_from_noise_is_kept_or_named(rng):
    y = rng.standard_normal(300)
    for A in np.eye(300), 3 * stats.ortho_group.rvs(300, random_state=rng):
        result = bgpipe.solve(A, y)
        assert_allclose(A @ result.x, y, atol=1e-9)
        assert not result.converged
        assert "cannot be told from noise" in result.warnings[0]
    assert "Nothing stands out" in bgpipe.denoise(rng.standard_normal((99, 99))).warnings[0]


def test_a_fixed_schedule_has_not_converged(rng):
    psf = bgpipe.gaussian_psf(0.3)
    result = bgpipe.deconvolve(rng.normal(ndimage.convolve(PHOTO, psf), 5), psf)
    assert result.converged is None
    assert "converged" not in repr(result)
    assert not result.warnings


def negated(problem, lam, tol):
    return -problem.y


def test_one_function_gives_one_answer_and_keeps_its_own_options(rng, monkeypatch):
    y = rng.normal(PHOTO, 20)
    assert np.array_equal(bgpipe.denoise(y, method=methods.SPARSE["auto"]).x, bgpipe.denoise(y).x)
    monkeypatch.setattr(np, "negated", negated, raising=False)
    assert np.array_equal(bgpipe.denoise(y, method="numpy:negated", lam=-1, tol="any").x, -y)
    assert np.array_equal(bgpipe.Problem(y, basis="auto").operator @ y.ravel(), y.ravel())


def test_shot_noise_is_found_beside_saturation(rng):
    x = 600 * cells(rng, (300, 300))
    noise = bgpipe.denoise(Noise(4, gain=2, clip=(-np.inf, 255)).sample(x, rng)).noise
    assert (noise.gain, noise.clip[1]) == (pytest.approx(2, rel=0.2), 255)


@pytest.mark.parametrize("photons", [0.1, 0.3, 0.5])
def test_a_small_even_frame_of_few_photons_is_smoothed(rng, photons):
    result = bgpipe.denoise(rng.poisson(photons, (64, 64)))
    assert (result.x - photons).std() < 0.2 * photons**0.5


def test_a_spectrum_with_one_huge_peak_earns_no_warning(rng):
    t = np.arange(4096)
    counts = rng.poisson(30 + 1e6 * np.exp(-(((t - 100) / 8) ** 2)) + 20 * np.sin(t / 200))
    assert not bgpipe.denoise(counts).warnings
