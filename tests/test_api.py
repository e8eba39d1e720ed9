"""Input that trips up other tools, through the Python interface."""

import multiprocessing
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from helpers import noisy, snr, spikes
from hypothesis import given
from hypothesis import strategies as st
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose
from scipy import ndimage
from threadpoolctl import threadpool_info, threadpool_limits

import bgpipe
from bgpipe.priors import shrinkage
from bgpipe.priors.tunings import WAVELETS

METHODS = [{}, {"method": "em"}, {"method": "em", "basis": "db4"}, {"method": "fista", "lam": 0.1}]


def scene(shape):
    """A bright box on a slope, off centre."""
    grids = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")
    inside = np.all([(g > 0.3) & (g < 0.8) for g in grids if np.ptp(g)], axis=0)
    return 100.0 * inside + 40 * grids[-1] + 30


@pytest.mark.parametrize(
    "shape", [(45, 45), (129, 255), (17, 19), (1, 211), (211, 1), (97,), (11, 13, 17)]
)
def test_odd_shapes_come_back_restored_and_in_place(rng, shape):
    x = scene(shape)
    y = noisy(rng, x, 18)
    assert snr(x, bgpipe.denoise(y).x) > snr(x, y) + 2
    psf = bgpipe.gaussian_psf(1, sum(n > 1 for n in shape))
    y = noisy(rng, ndimage.convolve(x.squeeze(), psf), 45).reshape(shape)
    assert snr(x, bgpipe.deconvolve(y, psf).x) > snr(x, y) + 2


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=3).filter(
        lambda s: len(s) < 3 or s[2] not in (3, 4)
    ),
    st.sampled_from([*METHODS, {"basis": "identity"}, {"basis": "haar"}]),
    st.sampled_from(["unknown", "periodic"]),
)
def test_tiny_arrays_keep_their_shape_and_stay_finite(shape, options, boundary):
    y, psf = np.random.default_rng(1).standard_normal(shape), np.ones(np.minimum(shape, 2))
    for result in (
        bgpipe.denoise(y, **options),
        bgpipe.deconvolve(y, psf, boundary=boundary, **options),
    ):
        assert result.x.shape == y.shape
        assert np.abs(result.x).max() < 1e3


@pytest.mark.parametrize("size", [(4, 4), (3, 6), (5, 1)])
def test_a_psf_is_centred_at_half_its_size_and_convolved(rng, size):
    psf = rng.random(size) ** 4
    for x in scene((48, 56)), spikes(rng, (48, 56), 0.02):
        y = noisy(rng, ndimage.convolve(x, psf), 50)
        assert snr(x, bgpipe.deconvolve(y, psf).x) > 28


@pytest.fixture(params=["image", "spikes"])
def counts(request, rng):
    x = scene((40, 50)) if request.param == "image" else 60 + 150 * (rng.random((40, 50)) < 0.02)
    return np.rint(ndimage.gaussian_filter(1.0 * x, 0.7) + 2 * rng.standard_normal(x.shape))


@pytest.mark.parametrize("psf", [None, 2 * bgpipe.gaussian_psf(0.4)])
def test_units_and_offsets_do_not_matter(counts, psf):
    def restore(y):
        return (bgpipe.denoise(y) if psf is None else bgpipe.deconvolve(y, psf)).x

    expected = restore(counts)
    for scale in (1e-12, 1e9):
        assert_allclose(restore(counts * scale) / scale, expected, atol=1e-2)
    assert_allclose(
        restore(counts + 30_000) - 30_000 / (1 if psf is None else 2), expected, atol=1e-2
    )


@pytest.mark.parametrize("options", METHODS)
def test_storage_does_not_matter_and_the_input_is_untouched(counts, options):
    expected = bgpipe.denoise(counts, **options).x
    stored = [counts.astype(kind) for kind in ("u1", "u2", ">u2", ">f8", "f4")]
    stored += [np.asfortranarray(counts), np.repeat(counts, 2, axis=1)[:, ::2], np.ma.array(counts)]
    for y in stored:
        y.flags.writeable = False
        assert np.array_equal(bgpipe.denoise(y, **options).x, expected)


@pytest.mark.parametrize("value", [0.0, 0.1, 30_000.0])
@pytest.mark.parametrize("basis", ["auto", "identity", "db4"])
def test_a_constant_comes_back(value, basis):
    y = np.full((20, 30), value)
    assert_allclose(bgpipe.denoise(y, basis=basis).x, y)
    assert_allclose(bgpipe.deconvolve(y, np.ones((3, 3)), basis=basis).x, y / 9)


def test_an_object_on_exact_zeros_is_denoised(rng):
    x = np.pad(scene((50, 50)), 30)
    y = x + 10 * rng.standard_normal(x.shape) * (x > 0)
    assert snr(x, bgpipe.denoise(y).x) > snr(x, y) + 4


def holes(value):
    y = np.ones((9, 9))
    y[2, 3] = y[5, 1] = value
    return y


@pytest.mark.parametrize(
    ("y", "options", "error", "message"),
    [
        (
            holes(-np.inf),
            {},
            ValueError,
            r"y has 2 infinite samples, at index \[2, 3\], \[5, 1\]",
        ),
        (holes(np.nan), {"method": "em"}, ValueError, "EM needs white noise and every sample"),
        (
            holes(2),
            {"method": "iht", "lam": 1, "noise": bgpipe.Noise(1, 1)},
            ValueError,
            "white noise",
        ),
        (holes(2) * np.nan, {}, ValueError, "every sample of y is missing"),
        (holes(2), {"psf": holes(np.nan)}, ValueError, "psf has 2 NaN"),
        (holes(2), {"mask": np.ones(4, bool)}, ValueError, "mask has shape"),
        (holes(2), {"noise": "pink"}, ValueError, "noise must be one of"),
        (holes(2), {"var_e": holes(0)}, ValueError, "var_e must be above 0"),
        (np.ones((20, 20, 3)), {}, ValueError, "channel_axis"),
        (np.ones(9) * 1j, {}, TypeError, "complex"),
        (np.ones((0, 4)), {}, ValueError, "empty"),
        (["a", "b"], {}, TypeError, "numbers"),
        (np.ones((2,) * 4), {}, ValueError, "at most 3 axes"),
        (holes(2), {"psf": np.zeros((3, 3))}, ValueError, "psf is all zero"),
        (holes(2), {"psf": np.ones((3, 11))}, ValueError, "larger than the data"),
        (holes(2), {"psf": np.ones(3)}, ValueError, "psf has 1 dimensions"),
        (holes(2), {"psf": np.ones((3, 3)), "boundary": "wrap"}, ValueError, "boundary"),
        (holes(2), {"method": "best"}, ValueError, "method must be one of"),
        (holes(2), {"method": "iht"}, TypeError, "lam"),
        (holes(2), {"method": "iht", "lam": -1}, ValueError, "lam"),
        (holes(2), {"method": "iht", "lam": 1, "x0": np.ones(4)}, ValueError, "x0"),
        (holes(2), {"lam": 1}, TypeError, "lam"),
        (holes(2), {"basis": "db99"}, ValueError, "basis"),
        (holes(2), {"basis": "db2", "levels": 40}, ValueError, "levels"),
        (holes(2), {"var_e": 0}, ValueError, "var_e"),
        (holes(2), {"channel_axis": 2}, ValueError, "channel_axis"),
    ],
)
def test_bad_input_is_refused_with_its_cause(y, options, error, message):
    with pytest.raises(error, match=message):
        (bgpipe.deconvolve if "psf" in options else bgpipe.denoise)(y, **options)


@pytest.mark.parametrize(
    ("A", "message"), [(np.ones((4, 3)), "one row for each"), (np.zeros((5, 3)), "A is all zero")]
)
def test_a_bad_matrix_is_refused(A, message):
    with pytest.raises(ValueError, match=message):
        bgpipe.solve(A, np.ones(5))


def test_channels_are_restored_one_by_one(rng):
    y = np.stack([noisy(rng, scene((30, 40)), isnr) for isnr in (10, 20, 30, 40)], axis=-1)
    result = bgpipe.denoise(y, channel_axis=-1)
    for channel in range(4):
        alone = bgpipe.denoise(y[..., channel])
        assert np.array_equal(result.x[..., channel], alone.x)
        assert result.params["var_e"][channel] == alone.params["var_e"]


@pytest.mark.parametrize("options", [*METHODS, {"basis": "identity", "channel_axis": 0}])
def test_a_data_arrays_labels_survive_a_round_trip(rng, tmp_path, options):
    coords = {"y": np.arange(6) * 2.0, "t": np.arange(45) / 10}
    y = xr.DataArray(rng.standard_normal((6, 45)), coords, attrs={"units": "V"})
    result = bgpipe.denoise(y, **options)
    result.to_xarray().to_netcdf(tmp_path / "result.nc")
    stored = xr.load_dataset(tmp_path / "result.nc")
    xr.testing.assert_identical(stored.x, y.copy(data=result.x).rename("x"))
    assert stored.format_version == 2
    assert stored.status == result.status
    assert (
        np.isnan(stored.converged)
        if result.converged is None
        else stored.converged == result.converged
    )


def test_an_axis_called_x_keeps_its_coordinate(rng):
    y = xr.DataArray(rng.standard_normal((8, 9)), {"y": np.arange(8), "x": np.arange(9) / 2})
    stored = bgpipe.denoise(y).to_xarray()
    assert stored.x.dims == ("y", "x_coordinate")
    assert np.array_equal(stored.x_coordinate, y.x)


def test_a_lambda_path_gets_denser(rng):
    psf = bgpipe.gaussian_psf(0.5, 1)
    y = noisy(rng, np.convolve(spikes(rng, 300, 0.05), psf, "same"), 20)
    path = bgpipe.lambda_path(y, psf=psf, method="fista")
    assert len(path) == 25
    assert (
        np.count_nonzero(path[0].x)
        == 0
        < np.count_nonzero(path[8].x)
        < np.count_nonzero(path[-1].x)
    )
    assert [r.params["lam"] for r in bgpipe.lambda_path(y, [1, 0.1], A=np.eye(300))] == [1, 0.1]


def test_solving_loads_no_plotting_or_pipeline_library():
    heavy = "{'xarray', 'matplotlib', 'snakemake'} & {*sys.modules}"
    script = f"import sys, bgpipe; bgpipe.denoise([1, 5, 2, 8]); sys.exit(len({heavy}))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_blas_threads_change_no_number_and_are_given_back(rng):
    psf = bgpipe.gaussian_psf(1, 1)
    y = noisy(rng, np.convolve(rng.standard_normal(30_000) * (rng.random(30_000) < 0.02), psf), 20)
    with threadpool_limits(1):
        alone = bgpipe.deconvolve(y, psf).x
    with threadpool_limits(2):
        assert np.array_equal(bgpipe.deconvolve(y, psf).x, alone)
        assert {library["num_threads"] for library in threadpool_info()} == {2}


def test_results_share_no_memory(rng):
    y = rng.standard_normal(64)
    results = [*bgpipe.lambda_path(y, [1, 0.1]), bgpipe.denoise(y, method="em", basis="identity")]
    arrays = [y, *(array for result in results for array in (result.x, result.coef))]
    assert not any(np.shares_memory(*pair) for pair in combinations(arrays, 2))


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"basis": "learned"}, 0.003),
        ({"basis": "stationary"}, 0.01),
        ({"method": "fista", "lam": 9, "basis": "db2", "max_iter": 3}, 1e-12),
    ],
)
def test_threads_change_nothing_and_tiles_next_to_nothing(rng, monkeypatch, options, share):
    y, results = noisy(rng, scene((1100, 1000)), 15), []
    # By design, a tile's thresholds follow its own bands' energy; that is switched off here.
    wavelets = WAVELETS[2, "denoise"]
    monkeypatch.setitem(
        WAVELETS, (2, "denoise"), wavelets._replace(rule=wavelets.rule._replace(pull=0.0))
    )
    for count in (1, 2):
        monkeypatch.setattr("bgpipe.kernels.threads.count", lambda count=count: count)
        results.append(bgpipe.denoise(y, **options).x)
    assert np.array_equal(*results)
    monkeypatch.setattr("bgpipe.kernels.threads.LARGE", 10**9)
    monkeypatch.setattr("bgpipe.priors.learned._TILE", 10**4)
    monkeypatch.setitem(shrinkage._TILE_SIDE, 2, 10**4)
    untiled = bgpipe.denoise(y, **options).x
    assert np.std(untiled - results[0]) < share * np.std(scene(y.shape) - results[0])


def test_a_batch_is_the_same_from_other_processes(rng, monkeypatch):
    psf = bgpipe.gaussian_psf(2, 1)
    y = noisy(rng, ndimage.convolve1d(spikes(rng, (8, 300), 0.02), psf), 25)
    here, rows = bgpipe.deconvolve(y, psf, channel_axis=0, basis="identity"), []
    monkeypatch.setattr("bgpipe.kernels.processes._WORTHWHILE", 0)
    monkeypatch.setattr("bgpipe.kernels.threads.count", lambda: 2)
    there = bgpipe.deconvolve(y, psf, channel_axis=0, basis="identity", callback=rows.append)
    assert multiprocessing.active_children()
    get_reusable_executor(reuse=True).shutdown()
    assert np.array_equal(here.x, there.x)
    assert [row["p"] for row in rows] == [p for p in there.history["p"].flat if not np.isnan(p)]


def test_a_long_call_says_that_it_is_still_working(rng, monkeypatch, caplog):
    bgpipe.denoise(y := rng.standard_normal(99))
    monkeypatch.setattr("bgpipe.solvers.notice._FIRST_WAIT", 0)
    bgpipe.denoise(y, callback=len)
    assert not caplog.text
    bgpipe.denoise(y)
    assert "bgpipe.denoise is still working" in caplog.text
