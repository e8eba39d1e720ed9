"""Whatever stops the pipeline, resuming ends with a clean run's numbers."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
import xarray as xr
from pipeline import Checkout

RESUME = "results/deconvolve.nc", "--rerun-incomplete", "--nolock"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    study = {"p": 0.02, "isnr": 10, "eta": [0.2, 0.4], "shape": [64, 64], "block": 2}
    repo = Checkout(tmp_path_factory.mktemp("repo"), {"seeds": 4, "studies": {"deconvolve": study}})
    repo.build(*RESUME)
    return repo, repo.study("deconvolve").drop_vars("seconds")


@pytest.fixture
def repo(built):
    repo, clean = built
    shutil.rmtree(repo.folder / "results")
    yield repo
    repo.build(*RESUME)
    xr.testing.assert_equal(repo.study("deconvolve").drop_vars("seconds"), clean)


def test_twenty_kills_leave_only_whole_files(repo, rng):
    for moment in rng.uniform(0.8, 3.2, 20):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            repo.command(*RESUME), cwd=repo.folder, start_new_session=True, **quiet
        )
        time.sleep(moment)
        os.killpg(process.pid, signal.SIGKILL)
        if process.wait() == 0:  # it had finished, so give the next kill something to hit
            shutil.rmtree(repo.folder / "results")
        for path in (repo.folder / "results").rglob("*.nc"):
            assert xr.load_dataset(path)["y" if path.stem == "data" else "osnr"].notnull().all()


def test_a_failed_write_leaves_no_result(repo):
    output = "runs/deconvolve/p=0.02/isnr=10/eta=0.2/seeds=0-1/data.nc"
    repo.snakemake(*RESUME, "--dry-run")
    folder = (repo.folder / "results" / output).parent
    folder.mkdir(parents=True)
    done = subprocess.run(
        [sys.executable, "-m", "bgpipe.study.running.worker"],
        input=json.dumps([f"results/.jobs/{output}.json", "results/log"]),
        cwd=repo.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert done.stdout == "1\n"
    assert "NetCDF: HDF error" in (repo.folder / "results/log").read_text()
    assert not list(folder.iterdir())
