from dataclasses import replace

import numpy as np
import pytest
import pywt.data
from helpers import snr, spikes
from numpy.testing import assert_allclose
from scipy import fft, linalg, ndimage, special

import bgpipe
from bgpipe.fitting.choice import are_refuted, choose_basis
from bgpipe.model import psfs
from bgpipe.model.optics import microscope_psf
from bgpipe.priors.tunings import Stage
from bgpipe.solvers.auto import auto
from bgpipe.solvers.restoration import blur
from bgpipe.solvers.sparse import overlap
from bgpipe.solvers.sparse.sign import common_sign
from bgpipe.studies.misspecified.experiment import simulate

PHOTO = pywt.data.ascent()[100:260, 200:360].astype(float)
PSF = bgpipe.gaussian_psf(2)


def ricker(frequency):
    phase = (np.pi * frequency * np.arange(-25, 26)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def transients(rng, decay=12.0):
    x, pulse = (rng.random(2500) < 0.01) * rng.uniform(0.8, 1.5, 2500), psfs.exponential(1, decay)
    return x, rng.normal(ndimage.convolve(x, pulse, mode="constant"), 0.08), pulse


def test_the_weighted_step_is_the_regularised_least_squares(rng, monkeypatch):
    monkeypatch.setattr(blur, "_CG_TOLERANCE", 1e-5)
    n, psf = 40, np.array([0.2, 0.5, 0.3])
    y, excess = rng.standard_normal(n).astype("f4"), rng.choice([0, 3, np.inf], n).astype("f4")
    scene = (1 / (0.05 + fft.rfftfreq(n))).astype("f4")
    step = blur.BlurStep(y, psf, scene, 0.4, excess, stationary=0.5)
    H, weights = ndimage.convolve1d(np.eye(n), psf, 0, mode="wrap"), 1 / (0.2 * (1 + excess))
    precision = linalg.circulant(fft.irfft(1 / scene, n))
    expected = linalg.solve(H.T * weights @ H + precision, H.T @ (weights * y))
    assert_allclose(step(None, Stage(1, 1, 1, 1))[0], expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["hot", "dead", "track"])
def test_samples_that_no_blur_could_give_are_left_out_and_counted(rng, kind):
    y, bad = rng.normal(ndimage.convolve(PHOTO + 60, PSF), 1), rng.random(PHOTO.shape) < 1e-3
    if kind == "track":
        bad = np.zeros_like(bad)
        bad[np.arange(40, 44), np.arange(70, 74)] = True
    spoilt = np.where(bad, 0 if kind == "dead" else rng.uniform(400, 900, y.shape), y)
    result, clean = (bgpipe.deconvolve(data, PSF) for data in (spoilt, y))
    assert (result.params["outliers"], clean.params["outliers"]) == (bad.sum(), 0)
    assert snr(PHOTO, result.x - 60) > snr(PHOTO, clean.x - 60) - 0.3


def test_a_saturated_star_spoils_no_other(rng):
    x = (rng.random((80, 80)) < 0.003) * rng.uniform(2e3, 2e4, (80, 80))
    far = np.hypot(*np.ogrid[-40:40, -40:40]) > 12
    x = x * far
    x[40, 40] = 1.5e6
    y = rng.normal(ndimage.convolve(x, PSF, mode="constant") + 200, 5).clip(0, 65535)
    assert snr(x[far], bgpipe.deconvolve(y, PSF).x[far] - 200) > 30


def test_data_without_noise_do_no_worse_than_with_a_little(rng):
    y = ndimage.convolve(PHOTO, wide := bgpipe.gaussian_psf(9))
    exact, noisy = (bgpipe.deconvolve(data, wide).x for data in (y, rng.normal(y, 0.3)))
    assert snr(PHOTO, exact) > snr(PHOTO, noisy) - 0.3


def test_light_stays_above_its_dark_level_and_is_conserved(rng):
    x = 3000 * ndimage.gaussian_filter(1.0 * (rng.random((128, 128)) < 0.002), 1.2)
    y = rng.normal(rng.poisson(ndimage.convolve(x, PSF)) + 100.0, 2)
    light, free = (bgpipe.deconvolve(y, PSF, nonnegative=n).x for n in ("auto", False))
    assert light.min() > 97 > free.min()
    assert light.mean() - 100 == pytest.approx(x.mean(), rel=0.02)


def test_signed_data_are_left_free(rng):
    x = PHOTO - PHOTO.mean()
    y = rng.normal(ndimage.convolve(x, PSF), 3)
    assert_allclose(bgpipe.deconvolve(y, PSF).x, bgpipe.deconvolve(y, PSF, nonnegative=False).x)


@pytest.mark.parametrize("sign", [1, -1])
def test_spikes_learn_their_sign_but_a_true_exception_stays(rng, sign):
    x, y, pulse = transients(rng)
    assert (sign * bgpipe.deconvolve(sign * y, pulse).coef).min() == 0
    place = np.flatnonzero(ndimage.maximum_filter(x, 121) == 0)[50]
    y -= ndimage.convolve(np.eye(1, y.size, place)[0], pulse)
    assert sign * bgpipe.deconvolve(sign * y, pulse).coef[place] == pytest.approx(-1, abs=0.2)


def test_a_drifting_baseline_is_returned_and_stored(rng):
    x, y, pulse = transients(rng)
    drift = 3 + np.sin(np.arange(y.size) / 400)
    result = bgpipe.deconvolve(np.array([y + drift, y]), pulse, channel_axis=0)
    assert_allclose(result.baseline, [drift, 0 * drift], atol=0.08)
    assert snr(x, result.coef[0]) > snr(x, result.coef[1]) - 2
    assert result.to_xarray().baseline.shape == (2, y.size)


@pytest.mark.parametrize("scene", ["blobs", "galaxy", "hot pixels"])
def test_what_is_not_a_point_is_not_taken_for_spikes(rng, scene):
    points = (rng.random((96, 96)) < 0.004) * 1e4
    x = {
        "blobs": ndimage.gaussian_filter(points, 0.9),
        "galaxy": points + 300 * np.exp(-np.hypot(*np.ogrid[-40:56, -50:46]) / 6),
        "hot pixels": PHOTO[:96, :96] / 8,
    }[scene]
    y = rng.normal(ndimage.convolve(x, PSF), 2) + (scene == "hot pixels") * points
    assert bgpipe.deconvolve(y, PSF).basis != "identity"


def test_too_wide_a_psf_is_narrowed_unless_it_is_to_be_trusted(rng):
    y, wide = rng.normal(ndimage.convolve(PHOTO, PSF), 1), bgpipe.gaussian_psf(3.2)
    result = bgpipe.deconvolve(y, wide)
    assert "narrowed" in result.warnings[0]
    assert snr(PHOTO, result.x) > snr(PHOTO, bgpipe.deconvolve(y, PSF).x) - 1.5
    for options in ({"var_e": 1}, {"method": "em", "max_iter": 3}):
        assert np.array_equal(bgpipe.deconvolve(y, wide, **options).psf, wide)
    assert np.array_equal(bgpipe.deconvolve(y, PSF).psf, PSF)


@pytest.mark.parametrize("frequency", [0.085, 0.115])
def test_a_wrong_wavelet_is_corrected(rng, frequency):
    x = spikes(rng, 2500, 0.02)
    y = rng.normal(ndimage.convolve(x, ricker(0.1), mode="constant"), 0.02)
    result = bgpipe.deconvolve(y, ricker(frequency))
    assert "width was scaled" in result.warnings[0]
    assert snr(x, result.x) > 15


@pytest.mark.parametrize("factor", [0.7, 1.3])
def test_rescaling_a_gaussian_gives_a_gaussian(factor):
    def profile(width, n):
        values = np.exp(-((np.arange(n) - n // 2) ** 2) / (2 * width**2))
        return values / values.sum()

    scaled = psfs.rescaled(profile(3, 41), factor)
    assert_allclose(scaled, profile(3 * factor, scaled.size), atol=1e-5)


def test_an_unknown_gaussian_has_a_width_for_each_axis(rng):
    true = psfs.gaussian([1.1, 2.2])
    y = rng.normal(ndimage.convolve(PHOTO, true), 2)
    found, told = (bgpipe.deconvolve(y, psf) for psf in ("gaussian", true))
    assert snr(PHOTO, found.x) > snr(PHOTO, told.x) - 1.5
    assert found.psf.shape[1] > 1.4 * found.psf.shape[0]


def test_an_unknown_decay_is_found(rng):
    x, y, pulse = transients(rng)
    result = bgpipe.deconvolve(y, "exponential")
    assert result.psf.sum() == pytest.approx(pulse.sum(), rel=0.05)
    assert snr(x, result.x) > snr(x, bgpipe.deconvolve(y, pulse).x) - 3
    assert result.x.min() >= 0


def test_an_unknown_pulse_is_found(rng):
    pulse = np.gradient(ricker(0.08)) + 0.3 * ricker(0.08)
    y = rng.normal(ndimage.convolve(spikes(rng, 3000, 0.02), pulse), 0.01)
    found = bgpipe.deconvolve(y, "pulse").psf
    likeness = np.correlate(found, pulse, "full") / np.linalg.norm(found) / np.linalg.norm(pulse)
    assert np.abs(likeness).max() > 0.995


@pytest.mark.parametrize(
    ("y", "psf", "cause"),
    [
        (PHOTO, "pulse", "for traces"),
        (PHOTO, "airy", "one of"),
        (np.ones(99), "gaussian", "constant data"),
    ],
)
def test_a_psf_that_cannot_be_estimated_is_refused(y, psf, cause):
    with pytest.raises(ValueError, match=cause):
        bgpipe.deconvolve(y, psf)


@pytest.mark.parametrize("place", [(30, 30), (12.4, 47.7), "corners"])
def test_a_bead_becomes_its_psf(rng, place):
    def spot(row, column, n):
        return np.exp(-np.add.outer((np.arange(n) - row) ** 2, (np.arange(n) - column) ** 2) / 8)

    bead = (
        fft.ifftshift(spot(30, 30, 61))
        if place == "corners"
        else spot(*place, 61) + 0.3 * spot(50, 8, 61)
    )
    picture = rng.normal(2000 * bead + 100, 3)
    psf = bgpipe.prepare_psf(picture)
    rim = (41 - np.array(psf.shape)) // 2
    expected = spot(20, 20, 41) / spot(20, 20, 41).sum()
    assert np.abs(np.pad(psf, np.c_[rim, rim]) - expected).sum() < 0.04
    assert bgpipe.prepare_psf(picture, (9, 200)).shape[0] == 9
    warnings = bgpipe.deconvolve(PHOTO[:70, :70], picture, basis="stationary").warnings
    assert "prepare_psf" in warnings[-1]


@pytest.mark.parametrize("psf", [PSF, np.eye(9) / 9, np.ones((7, 7)) / 49, np.ones((3, 3)) / 9])
def test_a_clean_kernel_needs_no_preparing(rng, psf):
    rim = (np.array(psf.shape) - (prepared := bgpipe.prepare_psf(psf)).shape) // 2
    assert_allclose(np.pad(prepared, np.c_[rim, rim]), psf, atol=1e-5)
    y = rng.normal(ndimage.convolve(PHOTO, psf), 5)
    assert not bgpipe.deconvolve(y, psf, basis="stationary").warnings


def test_a_slow_lens_gives_airys_pattern_and_the_axial_sinc():
    psf = microscope_psf(0.1, 0.5, [4.0, 0.2, 0.2], 1.0, False, (61, 61, 61))
    radius, depth = (np.arange(30) + 1e-9) * 0.2, np.arange(30) * 4.0
    v = 2 * np.pi * 0.1 * radius / 0.5
    assert_allclose(psf[30, 30, 30:60] / psf.max(), (2 * special.j1(v) / v) ** 2, atol=0.01)
    assert_allclose(psf[30:60, 30, 30] / psf.max(), np.sinc(depth * 0.01 / 1.0) ** 2, atol=0.01)


def test_a_neighbour_is_no_part_of_a_star(rng):
    row, column = np.mgrid[-12:13, -12:13]
    star = (1 + (row**2 + column**2) / 6) ** -2.5
    neighbour = 0.02 * np.exp(-((row - 8) ** 2 + column**2) / 12)
    psf = bgpipe.prepare_psf(rng.normal(1e4 * (star + neighbour) + 80, 5))
    assert psf[len(psf) // 2 + 1 :].sum() == pytest.approx(psf[: len(psf) // 2].sum(), abs=0.04)


@pytest.mark.parametrize("basis", ["stationary", "learned"])
def test_bright_stars_on_a_galaxy_are_sharpened_and_keep_their_flux(rng, basis):
    row, column = np.mgrid[-64:64, -64:64]
    points = (row % 40 == 15) & (column % 40 == 15)
    stars = ndimage.gaussian_filter(points * rng.uniform(1e5, 2e6, points.shape), 0.6)
    x = 2000 * np.exp(-np.hypot(row, column) / 15) + 200 + stars
    found = bgpipe.deconvolve(rng.poisson(ndimage.convolve(x, PSF)), PSF, basis=basis).x
    apertures = ndimage.label(ndimage.maximum_filter(points, 11))[0]
    assert_allclose(*(ndimage.sum_labels(v, apertures, range(1, 10)) for v in (found, x)), 0.03)
    assert snr(x, found) > 10


def test_stars_that_are_sharper_than_the_psf_are_not_outliers(rng):
    x = ndimage.gaussian_filter((rng.random((160, 160)) < 0.004) * 5e3, 0.6) + PHOTO / 10 + 50
    result = bgpipe.deconvolve(rng.normal(x, 1), bgpipe.gaussian_psf(0.8))
    assert result.params["outliers"] == 0
    assert result.x.sum() == pytest.approx(x.sum(), rel=0.01)


@pytest.mark.parametrize("basis", ["stationary", "learned"])
def test_nothing_is_invented_where_photons_are_few(rng, basis):
    radius = np.hypot(*np.ogrid[-80:80, -80:80])
    x = np.where(radius < 40, 12, 0.4)
    found = bgpipe.deconvolve(rng.poisson(ndimage.convolve(x, PSF)), PSF, basis=basis).x
    assert found[radius > 55].std() < 0.12
    assert found[radius > 55].mean() == pytest.approx(0.4, rel=0.05)


def test_a_crowd_of_stars_is_not_taken_for_correlated_noise():
    for seed in range(12):
        trial = simulate(
            np.random.default_rng(seed), scene="stars", error=0, eta=2, isnr=30, side=128
        )
        assert choose_basis([trial.problem]) == "identity"


def test_a_blank_frame_is_left_to_the_wavelets(rng):
    result = bgpipe.deconvolve(rng.normal(5, 1, (200, 200)), PSF, basis="image")
    assert result.params["learned_share"] == 0
    assert result.x.std() < 0.05


def test_hot_pixels_do_not_hide_an_unknown_blur(rng):
    y = rng.normal(ndimage.gaussian_filter(pywt.data.camera()[100:300, 150:350] * 1.0, 2), 1.5)
    psf = bgpipe.deconvolve(np.where(rng.random(y.shape) < 1e-3, 500, y), "gaussian").psf
    assert psf.max() == pytest.approx(1 / (2 * np.pi * 2**2), rel=0.35)


def test_opposite_spikes_under_a_decay_are_not_taken_for_a_glitch(rng):
    x, pulse = spikes(rng, 3000, 0.01), 0.9 ** np.arange(60)
    x[1500:1502] = 2, -1.8
    y = rng.normal(np.convolve(x, pulse)[: x.size], 0.02)
    result = bgpipe.deconvolve(y, np.r_[np.zeros(59), pulse])
    assert result.x[1500:1502] == pytest.approx([2, -1.8], abs=0.1)


def test_a_bead_that_fills_a_picture_of_the_datas_size_still_fits_the_data():
    radius = np.hypot(*np.ogrid[-16:16, -16:16])
    assert max(bgpipe.prepare_psf(np.exp(-radius / 4)).shape) <= 32


@pytest.mark.parametrize("axis", [0, 1])
def test_a_bad_line_of_the_sensor_is_left_out(rng, axis):
    x, psf = pywt.data.camera()[100:300, 150:350] * 1.0, bgpipe.gaussian_psf(2)
    y = rng.normal(ndimage.convolve(x, psf), 1)
    bad = bgpipe.deconvolve(y - 12 * (np.indices(y.shape)[axis] == 70), psf, basis="stationary")
    assert 200 <= bad.params["outliers"] < 220
    assert snr(x, bad.x) > snr(x, bgpipe.deconvolve(y, psf, basis="stationary").x) - 0.2


def test_stars_are_not_ringed_below_a_sloping_sky(rng):
    row, column = np.mgrid[:150, :150]
    sky = 500.0 + row + column**2 / 100
    stars = np.abs(spikes(rng, sky.shape, 0.001)) * 1e5
    y = rng.normal(sky + ndimage.gaussian_filter(stars, (1.5, 1.3)), 3)
    x = bgpipe.deconvolve(y, bgpipe.gaussian_psf(1.45**2), basis="image").x
    assert (x - sky)[20:-20, 20:-20].min() > -15
    assert (x - sky).sum() == pytest.approx((y - sky).sum(), rel=0.02)


def test_a_line_of_the_scene_that_wraps_round_the_frame_is_kept(rng):
    x, psf = pywt.data.camera()[:200, :200] * 1.0, np.outer(*[[1, 0, 0, 2, 3, 0, 1]] * 2) / 49
    x[0] = 0
    y = rng.normal(ndimage.convolve(x, psf, mode="wrap"), 5)
    assert (
        bgpipe.deconvolve(y, psf, boundary="periodic", basis="stationary").params["outliers"] == 0
    )


def test_spikes_that_ring_keep_the_sign_of_one_sided_data():
    x, psf = np.zeros(200), bgpipe.gaussian_psf(1, 1)
    x[100] = 1000
    ringing = x + 2000 * (-1.0) ** np.arange(200) * np.exp(-np.abs(np.arange(200) - 100) / 3)
    y = ndimage.convolve(x, psf)
    assert common_sign(bgpipe.Problem(y, psf), ringing, 1.0) == 1
    assert common_sign(bgpipe.Problem(y - np.roll(y, 40) / 20, psf), ringing, 1.0) == 0


def test_spikes_that_crowd_to_draw_a_filament_give_way_to_the_image_prior(rng):
    x, psf = np.zeros((72, 72)), bgpipe.gaussian_psf(9)
    x[20, 15:21] = x[45:51, 50] = x[np.arange(52, 57), np.arange(14, 19)] = 1
    y = rng.normal(ndimage.convolve(x, psf), 1e-3)
    assert choose_basis([bgpipe.Problem(y, psf)]) == "identity"
    for result in bgpipe.deconvolve(y, psf), auto(bgpipe.Problem(y, psf, basis="auto")):
        assert result.basis != "identity"
        assert snr(x, result.x) > snr(x, y) + 1


def test_spikes_through_a_sharp_psf_are_not_hot_pixels(rng):
    x, psf = spikes(rng, (48, 56), 0.02), np.array([[0.02], [0.1], [0.8], [0], [0.08]])
    result = bgpipe.deconvolve(rng.normal(ndimage.convolve(x, psf), 1e-3), psf)
    assert result.params["outliers"] == 0


def test_a_kernels_wings_are_no_background(rng):
    psf = (1 + np.hypot(*np.ogrid[-4:5, -4:5]) ** 2 / 4) ** -1.5
    y = rng.normal(ndimage.convolve(PHOTO, psf / psf.sum()), 2)
    warned = (bgpipe.deconvolve(y, k, var_e=4, basis="stationary") for k in (psf, psf + 0.3))
    assert [any("background" in w for w in each.warnings) for each in warned] == [False, True]


def test_an_estimated_pulse_is_allowed_an_error_that_a_crowd_of_spikes_would_fit(rng):
    x, t = (rng.random(4000) < 0.01) * rng.uniform(0.5, 2, 4000), np.arange(120)
    pulse = psfs.causal(0.7 * np.exp(-t / 8) + 0.3 * np.exp(-t / 30))  # outside the family
    y = rng.normal(ndimage.convolve(x, pulse, mode="constant"), 0.002)
    result = bgpipe.deconvolve(y, "exponential")
    assert result.params["mismatch"] > 10
    assert result.params["var_e"] < 0.005**2
    assert result.params["p"] < bgpipe.deconvolve(y, result.psf, var_e=0.002**2).params["p"] / 2


@pytest.mark.parametrize("told", [12, 20, 40])
def test_peaks_of_their_own_widths_neither_split_nor_ring_under_too_wide_a_psf(rng, told):
    t = np.arange(4000)
    peaks = [(1500, 9, 6e4), (1800, 24, 5e4), (1890, 14, 7e4), (2100, 22, 2e4), (1600, 9, -400)]
    x = sum(height * np.exp(-(((t - at) / width) ** 2) / 2) for at, width, height in peaks)
    y = rng.normal(ndimage.gaussian_filter(x, 7), 2)
    assert snr(x, bgpipe.deconvolve(y, bgpipe.gaussian_psf(told**2, 1)).x) > snr(x, y) - 0.5


def test_bursts_are_not_drawn_as_a_few_large_spikes(rng, monkeypatch):
    x = rng.poisson(0.6 * (np.arange(2000) % 200 < 35))
    pulse = psfs.exponential(2, 20)
    y = rng.normal(clean := ndimage.convolve(1.0 * x, pulse), 0.2 * clean.std())
    result = bgpipe.deconvolve(y, pulse, basis="identity")
    monkeypatch.setattr(overlap, "_CROWDED", np.inf)
    assert snr(x, result.coef) > snr(x, bgpipe.deconvolve(y, pulse, basis="identity").coef) + 1
    assert result.coef.min() == 0
    assert result.coef.sum() == pytest.approx(x.sum(), rel=0.05)


def test_overlapping_echoes_under_an_unknown_pulse_do_not_depend_on_the_noise(rng):
    fading = np.exp(-np.arange(800) / 200)  # as a seismic trace does
    clean = ndimage.convolve(fading * rng.standard_t(4, 800), ricker(0.08))
    result = bgpipe.deconvolve(rng.normal([clean, clean], 0.03), "pulse", channel_axis=0)
    assert "overlap" in result.warnings[0]
    assert np.corrcoef(result.x)[0, 1] > 0.95


def test_a_psf_that_fills_a_stack_of_even_depth_keeps_every_plane():
    psf = psfs.gaussian([6, 1, 1])[16:32]
    assert bgpipe.prepare_psf(psf, (16, 64, 64)).shape[0] == 16


def test_peaks_under_too_wide_a_psf_come_back_as_single_spikes(rng):
    x = np.zeros(2000)
    x[100:1900:130] = rng.uniform(100, 1000, 14)
    y = rng.normal(ndimage.convolve(x, bgpipe.gaussian_psf(25, 1)), 0.5)
    assert snr(x, bgpipe.deconvolve(y, bgpipe.gaussian_psf(36, 1)).x) > 20


def test_a_psf_is_read_where_the_signal_is_and_not_from_an_empty_middle(rng):
    y = rng.normal(ndimage.convolve(np.pad(PHOTO[:90, :90], [(10, 420)] * 2), PSF), 1)
    assert bgpipe.deconvolve(y, "gaussian", basis="stationary").psf.max() == pytest.approx(
        PSF.max(), rel=0.4
    )


def test_no_blur_is_read_into_pure_noise(rng):
    assert bgpipe.deconvolve(rng.normal(size=(96, 96)), "gaussian").psf.max() > 0.3


def test_only_a_lens_that_had_to_be_widened_refutes_spikes(rng):
    _, y, pulse = transients(rng)
    result = bgpipe.deconvolve(y, pulse, basis="identity", var_e=0.08**2)
    for given, expected in ((pulse, False), (bgpipe.gaussian_psf(4, 1), True)):
        assert are_refuted([replace(result, psf=psfs.rescaled(given, 1.2))], given) == expected
