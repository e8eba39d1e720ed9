"""Each job has a process, a log and one thread to itself, and fails alone."""

import json
import re

import pytest
from pipeline import Project, toy_config

import bgpipe

METHODS = """
import ctypes, json, os, signal, sys, threading, time

def report(problem):
    from threadpoolctl import threadpool_info
    from bgpipe.kernels import threads
    print(json.dumps([threads.count(), *(pool["num_threads"] for pool in threadpool_info())]))
    return 0.9 * problem.y

def parallel(problem):
    from joblib import Parallel, delayed
    threading.Thread(target=time.sleep, args=[1000]).start()
    return sum(Parallel(2)(delayed(abs)(gain) for gain in (0.25, 0.25))) * problem.y

def segfault(problem):
    ctypes.string_at(0)

def killed(problem):
    os.kill(os.getpid(), signal.SIGKILL)

def endless(problem):
    sum(range(10**15))  # which never lets Python's signal handlers run

def quitter(problem):
    sys.exit(0)
"""
CAUSES = {
    "segfault": "SIGSEGV",
    "killed": "SIGKILL",
    "endless": "timeout of 1 s",
    "quitter": "SystemExit",
}


def test_failed_methods_are_shown_and_the_others_ranked(tmp_path):
    methods = {name: {"call": f"mine:{name}"} for name in re.findall(r"def (\w+)", METHODS)}
    methods["endless"]["timeout"] = 1
    project = Project(tmp_path, toy_config(methods, metrics=["psnr"]), mine=METHODS)
    assert project.snakemake("toy", "--keep-going").returncode != 0
    board = project.read("results/leaderboards/toy.md")
    for method, cause in CAUSES.items():
        assert cause in project.read(f"results/logs/toy/n=8/seeds=0-1/{method}.log")
        assert re.search(rf"`{method}` failed.*{cause}", board)
    assert re.search(r"`report` \| 20.00 .* leader .*\n\| `parallel` \| 6.02", board)
    assert set(
        json.loads(project.read("results/logs/toy/n=8/seeds=0-1/report.log").split("\n")[0])
    ) == {1}
    with pytest.warns(UserWarning, match="lacks runs that failed"):
        bgpipe.open_study("toy", tmp_path / "results")

    project.config["studies"]["toy"]["methods"] = ["report", "parallel"]
    assert project.rerun("toy") == set()
    assert "failed" not in project.read("results/leaderboards/toy.md")


def test_a_simulation_that_ignores_its_rng_is_refused(tmp_path):
    project = Project(tmp_path, toy_config())
    project.write("toy.py", project.read("toy.py").replace("rng.", "np.random."))
    assert "every random number from its rng" in project.snakemake("results/toy.nc").stderr


def test_built_in_jobs_give_the_same_without_fork_or_the_default_profile(tmp_path):
    study = {"p": 0.1, "isnr": 10, "shape": [64], "methods": "auto"}
    scores = []
    for name, startup in {"warm": "", "plain": "import os\ndel os.fork"}.items():
        project = Project(tmp_path / name, {"studies": {"denoise": study}}, sitecustomize=startup)
        project.variables["PYTHONPATH"] = str(project.folder)
        project.build("results/denoise.nc", "--workflow-profile", "none")
        scores.append(project.study("denoise").osnr)
    assert scores[0].equals(scores[1])
