"""Whatever stops the pipeline, resuming ends with a clean run's numbers."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest
import xarray as xr
from pipeline import Project

RESUME = ("results/deconvolve.nc",)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    study = {"p": 0.02, "isnr": 10, "eta": [0.2, 0.4], "shape": [64, 64], "block": 2}
    repo = Project(tmp_path_factory.mktemp("repo"), {"seeds": 4, "studies": {"deconvolve": study}})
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
        process = repo.start(*RESUME)
        time.sleep(moment)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        if process.returncode == 0:  # it had finished, so give the next kill something to hit
            shutil.rmtree(repo.folder / "results")
        for path in (repo.folder / "results").rglob("*.nc"):
            assert xr.load_dataset(path)["y" if path.stem == "data" else "osnr"].notnull().all()


def test_a_printed_command_runs_by_hand_and_a_failed_write_leaves_no_result(repo):
    output = "results/runs/deconvolve/p=0.02/isnr=10/eta=0.2/seeds=0-1/data.nc"
    printed = repo.snakemake(output, "--dry-run", "--printshellcmds").stdout
    command = re.search(r"Shell command: (.*) > ", printed)[1]
    (folder := (repo.folder / output).parent).mkdir(parents=True)

    def run(limit):
        def cap():
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        options = {"cwd": repo.folder, "capture_output": True, "text": True, "preexec_fn": cap}
        return subprocess.run(command, shell=True, **options)

    assert "NetCDF: HDF error" in run(20_000).stderr
    assert not list(folder.iterdir())
    assert run(10**9).returncode == 0
    assert output.removeprefix("results/") not in repo.build(*RESUME)
