import csv

import numpy as np
import tifffile
import zarr
from helpers import noisy
from numpy.testing import assert_allclose
from pipeline import Project

import bgpipe


def test_files_are_restored_and_tabulated_incrementally(tmp_path, rng):
    groups = {"cells": {"files": "raw data/*.tif", "psf": "my psf.npy"}}
    repo = Project(tmp_path, {"seeds": 1, "studies": {}, "measurements": groups})
    frames = noisy(rng, np.cumsum(np.ones((3, 24, 24)), axis=1), 20)
    names = ["l'été $HOME; `x`.tif", 'b, "{2}" <a> [1].tif', "c.tif"]
    (tmp_path / "raw data").mkdir()
    np.save(tmp_path / "my psf.npy", psf := bgpipe.gaussian_psf(0.5))
    for name, frame in zip(names[:2], frames, strict=False):
        tifffile.imwrite(tmp_path / "raw data" / name, frame)

    assert len(repo.build("measurements")) == 5
    restored = tifffile.imread(tmp_path / "results/measurements/cells" / names[0])
    assert_allclose(restored, bgpipe.deconvolve(frames[0], psf).x, rtol=1e-5)

    tifffile.imwrite(tmp_path / "raw data/c.tif", frames[2])
    new = {"measurements/cells/c.tif", "measurements/cells/c.tif.plot.png", "measurements.csv"}
    assert repo.build("measurements") == new
    with (tmp_path / "results/measurements.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["input"] for row in rows} == {f"raw data/{name}" for name in names}
    assert all(float(row["var_e"]) > 0 for row in rows)

    np.save(tmp_path / "my psf.npy", bgpipe.gaussian_psf(0.3))
    assert len(repo.build("measurements")) == 7


def test_a_psf_may_be_a_width_or_a_family_to_estimate(tmp_path, rng):
    spikes = (rng.random(1500) < 0.02) * rng.uniform(1, 2, 1500)
    np.save(tmp_path / "y.npy", y := rng.normal(np.convolve(spikes, 0.9 ** np.arange(70)), 0.05))
    groups = {"a": {"files": "y.npy", "psf": "exponential"}, "b": {"files": "y.npy", "fwhm": 3}}
    Project(tmp_path, {"seeds": 1, "studies": {}, "measurements": groups}).build("measurements")
    for group, psf in {"a": "exponential", "b": bgpipe.gaussian_psf(9 / np.log(256), 1)}.items():
        restored = np.load(tmp_path / f"results/measurements/{group}/y.npy")
        assert_allclose(restored, bgpipe.deconvolve(y, psf).x, atol=1e-6)


def test_every_slice_is_tabulated_and_leftovers_are_reported(tmp_path, rng):
    movie = rng.normal(100, np.arange(1, 7).reshape(3, 2, 1, 1), (3, 2, 48, 48)).astype("f4")
    for name in ("a.ome.tif", "b.ome.tif"):
        tifffile.imwrite(tmp_path / name, movie, metadata={"axes": "TCYX"})
    repo = Project(tmp_path, {"seeds": 1, "studies": {}, "measurements": {"m": {"files": "*.tif"}}})
    repo.build("measurements")
    (tmp_path / "b.ome.tif").unlink()
    assert "measurements/m/b.ome.tif has no input" in repo.snakemake("measurements").stdout
    with (tmp_path / "results/measurements.csv").open() as file:
        found = {row["slice"]: float(row["var_e"]) ** 0.5 for row in csv.DictReader(file)}
    assert list(found) == [f"T={t} C={c}" for t in range(3) for c in range(2)]
    assert_allclose(list(found.values()), range(1, 7), rtol=0.1)


def test_a_zarr_store_is_streamed_and_redone_when_a_chunk_changes(tmp_path, rng):
    stack = zarr.create_array(tmp_path / "a.zarr", data=rng.normal(100, 5, (30, 80, 100)))
    groups = {"m": {"files": "*.zarr", "axes": "ZYX", "memory": 0.02}}
    repo = Project(tmp_path, {"seeds": 1, "studies": {}, "measurements": groups})
    repo.build("measurements")
    assert '"tiles"' in repo.read("results/measurements/m/a.ome.tif.json")
    assert not repo.build("measurements")
    stack[:] += 50
    repo.build("measurements")
    assert_allclose(
        tifffile.imread(tmp_path / "results/measurements/m/a.ome.tif").mean(), 150, atol=0.1
    )
