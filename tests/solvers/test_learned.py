import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pywt.data
from helpers import snr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

import bgpipe
from bgpipe.priors import learned

CAMERA = pywt.data.camera()[60:316, 130:386].astype(float)
ROW, COLUMN = np.mgrid[:256, :256]


def python(code, **environment):
    clean = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"} | environment
    return subprocess.check_output([sys.executable, "-c", code], env=clean, text=True)


def test_the_weights_are_small_and_named_by_their_hash():
    files = {path.name: path.read_bytes() for path in Path(learned.__file__).parent.glob("*.onnx")}
    assert sum(map(len, files.values())) <= 2e6
    assert set(files) == set(learned.WEIGHTS.values())
    assert all(hashlib.sha256(contents).hexdigest()[:8] in name for name, contents in files.items())


def test_it_needs_no_pytorch_reports_to_nobody_and_ignores_the_threads(tmp_path):
    code = """if True:
        import hashlib, sys, numpy as np, bgpipe
        y = np.random.default_rng(0).normal(np.tri(700, 900), 0.3)
        x = bgpipe.denoise(y).x
        print(hashlib.sha256(x).hexdigest(), "torch" in sys.modules, "onnxruntime" in sys.modules)
    """
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    one, four = (python(code, OMP_NUM_THREADS=n, NUMBA_NUM_THREADS=n, **home) for n in "14")
    assert one == four
    assert one.split()[1:] == ["False", "True"]
    assert not list(tmp_path.rglob("*onnxruntime*"))  # where its telemetry would be queued


@given(st.floats(-20, 20), st.floats(-1e4, 1e4))
def test_the_result_follows_any_scale_and_offset(exponent, offset):
    y, scale = np.random.default_rng(0).normal(CAMERA[:45, :70], 20), 10**exponent
    moved = bgpipe.denoise(scale * (y + offset), basis="learned").x / scale - offset
    assert_allclose(moved, bgpipe.denoise(y, basis="learned").x, atol=0.01)


def test_tiles_leave_no_seam(rng, monkeypatch):
    y = rng.normal(np.tile(CAMERA, (1, 2)), 25).astype("f4")
    whole = learned.denoised(y, 625)
    monkeypatch.setattr(learned, "_TILE", 160)
    assert np.abs(learned.denoised(y, 625) - whole).max() < 0.02 * 25


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_plane_is_told_its_turned_noise(rng, turns):
    x, stripes = CAMERA[:, :200], np.exp(-((np.linspace(0, 4, 33)[:, None] * [1, 1]) ** 2)) + 0.01
    noise = bgpipe.Noise(100, spectrum=stripes)
    y = noise.sample(x, rng)
    told = learned.denoised(y, 100 * noise.density(x.shape), turns=turns)
    assert snr(x, told) > snr(x, learned.denoised(y, 100, turns=turns)) + 1


@pytest.mark.parametrize(
    ("psf", "deviation", "gain"), [(None, 25, 0.5), (bgpipe.gaussian_psf(2), 3, 0.2)]
)
def test_it_beats_the_wavelets_on_a_photograph(rng, psf, deviation, gain):
    y = rng.normal(CAMERA if psf is None else ndimage.convolve(CAMERA, psf), deviation)
    results = [
        bgpipe.denoise(y, basis=b) if psf is None else bgpipe.deconvolve(y, psf, basis=b)
        for b in ("auto", "stationary")
    ]
    assert results[0].basis == "learned"
    assert snr(CAMERA, results[0].x) > snr(CAMERA, results[1].x) + gain


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_found_in_pure_noise(seed):
    y = np.random.default_rng(seed).standard_normal((256, 256))
    x = bgpipe.denoise(y, basis="learned").x
    assert x.std() < 0.04
    assert np.abs(x).max() < 1


@pytest.mark.parametrize(("peak", "tolerance"), [(3, 0.15), (10, 0.06), (1e4, 1e-3)])
def test_faint_and_bright_sources_keep_their_flux(rng, peak, tolerance):
    points = 1.0 * ((ROW % 32 == 16) & (COLUMN % 32 == 16))
    x = ndimage.gaussian_filter(points, 1.5)
    x *= peak / x.max()
    aperture = ndimage.distance_transform_edt(points == 0) <= 6
    found = bgpipe.denoise(rng.normal(x, 1), basis="learned").x
    assert found[aperture].sum() == pytest.approx(x.sum(), rel=tolerance)


UNFAMILIAR = {
    "zone plate": 4 * np.cos((ROW**2 + COLUMN**2) / 400),
    "bar code": 5.0 * np.kron(np.random.default_rng(0).random((64, 64)) < 0.5, np.ones((4, 4))),
    "fractal": 6.0 * (ROW & COLUMN == 0),
    "weave": 3 * np.cos(0.9 * ROW + 0.2 * COLUMN) + 3 * np.cos(1.1 * COLUMN),
    "bowl": 0.5 * ROW + 0.002 * COLUMN**2,
}


@pytest.mark.parametrize("name", UNFAMILIAR)
def test_unfamiliar_structure_is_no_worse_than_with_the_wavelets(rng, name):
    x = UNFAMILIAR[name]
    y = rng.normal(x, 1)
    mixed, wavelets, network = (
        bgpipe.denoise(y, basis=basis, var_e=1).x for basis in ("image", "stationary", "learned")
    )
    assert snr(x, mixed) > snr(x, wavelets) - 0.2
    assert np.abs(network - y).max() < 6


def test_the_mix_follows_whichever_prior_is_better(rng, monkeypatch):
    y = rng.normal(CAMERA, 20)
    assert bgpipe.denoise(y).params["learned_share"] > 0.5
    monkeypatch.setattr(learned, "denoised", lambda y, *_: ndimage.uniform_filter(y, 9))
    spoilt = bgpipe.denoise(y)
    assert (spoilt.basis, spoilt.params["learned_share"]) == ("stationary", 0)


def test_a_volume_is_refused_with_the_way_out():
    with pytest.raises(ValueError, match=r"for planes.*channel_axis"):
        bgpipe.denoise(np.ones((9, 9, 9)), basis="learned")
