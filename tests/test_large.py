import os
import time
import tracemalloc
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import pywt.data
import tifffile
import xarray as xr
import zarr
from distributed import Client, LocalCluster
from helpers import snr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import bgpipe
from bgpipe import files
from bgpipe.api import large
from bgpipe.api.axes import Layout
from bgpipe.api.tiles import Tiling
from bgpipe.files.stored import Raw

PHOTO = pywt.data.ascent().astype(float)
SMALL = "--memory", "0.05", "--basis", "stationary"


def volume(shape):
    field = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal(shape), 3)
    return 100 + 200 / (1 + np.exp(-4 * field / field.std()))


def seam(difference, steps):
    """Return the root mean square beside the tiles' edges."""
    rows = [
        difference.take([k + side for k in range(step, n, step) for side in (-1, 0)], axis)
        for axis, (n, step) in enumerate(zip(difference.shape, steps, strict=True))
        if step < n
    ]
    return max(np.sqrt(np.mean(part**2)) for part in rows)


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(large, "TILE", 2**17)


@given(st.lists(st.integers(1, 150), min_size=1, max_size=4), st.integers(10, 10**5))
def test_tiles_cover_everything_once(shape, samples):
    layout = Layout.of(
        tuple(shape := [*(n % 9 + 1 for n in shape[:-2]), *shape[-2:]]), "TZYX"[-len(shape) :]
    )
    index, copy = np.arange(np.prod(shape)).reshape(shape), np.zeros(shape, int)
    for tile in Tiling.of(layout, (1,) * len(layout.signal), samples).tiles():
        copy[tile.place] += index[tile.outer][tile.kept] + 1
    assert_array_equal(copy, index + 1)


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=4))
def test_a_raw_part_is_what_numpy_slices(tmp_path_factory, sides):
    shape, index = [sum(s) + 1 for s in sides], tuple(slice(a, a + b + 1) for a, b, _ in sides)
    whole, path = (
        np.arange(np.prod(shape), dtype=">i4").reshape(shape),
        tmp_path_factory.mktemp("raw") / "a",
    )
    path.write_bytes(b"head" + whole.tobytes())
    raw = Raw(path, 4, whole.shape, whole.dtype)
    assert_array_equal(raw.read(index), whole[index])
    raw.write(index, -whole[index])
    whole[index] *= -1
    assert path.read_bytes() == b"head" + whole.tobytes()


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("gain", [0, 1])
@pytest.mark.parametrize("eta", [0, 1.5])
@pytest.mark.parametrize("ndim", [2, 3])
def test_tiled_and_whole_agree_without_a_seam(rng, ndim, eta, gain):
    x, psf = PHOTO + 20 if ndim == 2 else volume((40, 76, 80)), bgpipe.gaussian_psf(eta, ndim)
    y = bgpipe.Noise(4 if gain else 100, gain).sample(ndimage.convolve(x, psf), rng).astype("f4")
    whole, lazy = (
        bgpipe.deconvolve(v, psf) if eta else bgpipe.denoise(v) for v in (y, da.from_array(y, 37))
    )
    assert (type(lazy.x), lazy.x.dtype) == (da.Array, np.float32)
    tiled = lazy.x.compute()
    assert snr(x, tiled) == pytest.approx(snr(x, whole.x), abs=0.05)
    overall = np.sqrt(np.mean((tiled - whole.x) ** 2))
    assert seam(tiled - whole.x, lazy.x.chunksize) < max(1.3 * overall, 0.1 * (whole.x - x).std())


def test_nothing_but_a_sample_is_computed_until_it_is_asked_for(rng):
    seen = []

    def frame(block_id):
        seen.append(block_id)
        return np.random.default_rng(block_id).normal(PHOTO[:64, :64], 5 + 10 * block_id[1])[
            None, None
        ]

    y = da.map_blocks(frame, chunks=((1,) * 5000, (1, 1), 64, 64), meta=np.empty((0,) * 4))
    result = bgpipe.denoise(
        xr.DataArray(y, dims=list("tcyx")), axes="TCYX", mask=np.eye(64, dtype=bool)
    )
    assert len(seen) < 40
    assert_allclose(result.params["var_e"], [25, 225], rtol=0.25)
    assert_array_equal(np.isnan(result.to_xarray().x[7, 1]), np.eye(64))


def slowly(block):
    time.sleep(0.05)
    return block


@pytest.mark.usefixtures("small_tiles")
def test_a_cluster_gives_the_local_numbers_even_if_a_worker_dies(rng):
    y = da.from_array(rng.normal(volume((40, 76, 160)), 10), 40).map_blocks(slowly)
    local = bgpipe.denoise(y).x.compute()
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        x = bgpipe.denoise(y).x
        assert_allclose(x.compute(), local, rtol=1e-6)
        victim, future = min(client.run(os.getpid).values()), client.compute(x)
        time.sleep(0.2)
        assert not future.done()
        os.kill(victim, 9)
        assert_allclose(future.result(120), local, rtol=1e-6)


def test_a_volume_in_memory_needs_little_more_than_its_result(rng):
    y = rng.normal(volume((50, 256, 256)), 10).astype("f4")
    bgpipe.denoise(y[:20, :20, :20])
    tracemalloc.start()
    x = bgpipe.denoise(y).x
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.dtype == np.float32
    assert peak < 60 * y.size


def save_zarr(path, y, version):
    axes = [{"name": n, "type": "space", "unit": "micrometer"} for n in "zyx"]
    levels = [
        {
            "path": str(k),
            "coordinateTransformations": [{"type": "scale", "scale": [2, k + 1, k + 1]}],
        }
        for k in range(2)
    ]
    stated = {"multiscales": [{"axes": axes, "datasets": levels}]}
    group = zarr.open_group(
        path, zarr_format=version, attributes={"ome": stated} if version == 3 else stated
    )
    group["0"], group["1"] = y, y[:, ::2, ::2]


SAVE = {
    "npy": np.save,
    "fortran.npy": lambda path, y: np.save(path, np.asfortranarray(y)),
    "tif": lambda path, y: tifffile.imwrite(
        path, y, imagej=True, byteorder=">", metadata={"axes": "ZYX"}
    ),
    "packed.ome.tif": lambda path, y: tifffile.imwrite(
        path, y, compression="zlib", metadata={"axes": "ZYX"}
    ),
    "nc": lambda path, y: xr.Dataset(
        {"v": (list("zyx"), y)}, {"z": 2.0 * np.arange(len(y))}
    ).to_netcdf(path),
    "old.zarr": lambda path, y: save_zarr(path, y, 2),
    "ome.zarr": lambda path, y: save_zarr(path, y, 3),
}


@pytest.mark.parametrize("kind", SAVE)
def test_each_format_is_streamed_in_and_out(run, rng, kind):
    SAVE[kind](f"a.{kind}", y := rng.normal(x := volume((30, 80, 100)), 10).astype("u2"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("bgpipe.files.stored.Stored.whole")
        assert run("denoise", f"a.{kind}", "-o", f"b.{kind}", "--memory", "0.012")["tiles"] > 3
    before, after = (files.read(Path(f"{name}.{kind}")) for name in "ab")
    assert (after.spacing, after.axes) == (before.spacing, before.axes or after.axes)
    assert_array_equal(after.time, before.time)
    assert snr(x, after.data) == pytest.approx(snr(x, bgpipe.denoise(y).x), abs=0.1)


def test_an_interrupted_output_is_absent_and_an_old_one_is_kept(run, refusal, rng):
    y = rng.normal(volume((30, 80, 100)), 10)
    np.save("a.npy", y)
    for name in ("b.zarr", "b.zarr", "b.nii"):
        assert run("denoise", "a.npy", "--axes", "ZYX", "-o", name, "--plot", *SMALL)["tiles"] > 1
    y[-1, -1, -1] = np.nan
    np.save("a.npy", y)
    for name in ("b.zarr", "c.tif"):
        assert "--fill" in refusal("denoise", "a.npy", "-o", name, "--dtype", "uint16", *SMALL)


def test_a_streamed_result_warns_if_its_type_cannot_hold_it(run, rng):
    np.save("a.npy", rng.normal(volume((30, 80, 100)) - 1000, 10))
    summary = run("denoise", "a.npy", "--axes", "ZYX", "-o", "b.tif", "--dtype", "uint8", *SMALL)
    assert summary["tiles"] > 1
    assert "Write floats" in summary["warnings"][-1]


def test_a_store_is_never_written_over_other_data(refusal):
    Path("mine.zarr").mkdir()
    np.save("a.npy", PHOTO)
    assert "folder" in refusal("denoise", "a.npy", "-o", "mine.zarr")
    save_zarr("b.zarr", np.ones((4, 8, 8)), 3)
    assert "inside" in refusal("denoise", "b.zarr", "-o", "b.zarr/0/x.npy")
