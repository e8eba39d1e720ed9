"""Jobs share warm workers, and yet each has a process, a log and one thread to itself."""

import json
import re

import pytest
from pipeline import Checkout

METHODS = """
import json, os, signal
import numpy as np
from threadpoolctl import threadpool_info
from bgpipe.model import threads

def report(problem):
    pools = [threads.count(), *(pool["num_threads"] for pool in threadpool_info())]
    facts = {"pools": pools, "fresh": not hasattr(np, "mark"), "draw": np.random.random()}
    print(json.dumps(facts | {"worker": os.getppid()}))
    np.mark = True
    return problem.y

def crash(problem):
    os.kill(os.getpid(), signal.SIGKILL)

def kill_worker(problem):
    os.kill(os.getppid(), signal.SIGKILL)
    crash(problem)
"""


@pytest.fixture
def repo(tmp_path):
    study = {"p": 0.1, "isnr": 10, "shape": [16], "block": 1, "methods": ["report"]}
    methods = {name: {"call": f"mine:{name}"} for name in re.findall(r"def (\w+)", METHODS)}
    checkout = Checkout(tmp_path, {"seeds": 4, "studies": {"denoise": study}, "methods": methods})
    (tmp_path / "mine.py").write_text(METHODS)
    return checkout


def reports(repo):
    return [json.loads(log.read_text()) for log in repo.folder.rglob("report.log")]


def test_jobs_share_a_worker_but_no_state(repo):
    repo.build("results/denoise.nc")
    facts = reports(repo)
    assert len({fact["worker"] for fact in facts}) <= 2
    assert len({fact["draw"] for fact in facts}) == 4
    assert all(fact["fresh"] and set(fact["pools"]) == {1} for fact in facts)


def test_jobs_run_without_the_default_profile(repo):
    repo.config["seeds"] = 1
    assert "denoise.nc" in repo.build("results/denoise.nc", "--workflow-profile", "none")


@pytest.mark.parametrize("method", ["crash", "kill_worker"])
def test_a_killed_job_fails_alone(repo, method):
    repo.config["studies"]["denoise"]["methods"] += [method]
    done = repo.snakemake("results/denoise.nc", "--keep-going")
    assert done.returncode != 0
    assert "ended with status -9" in done.stderr
    assert sum(name.endswith("report.nc") for name in repo.outputs()) == 4
