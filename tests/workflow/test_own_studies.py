"""The manual's studies, and the ways to deploy one."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import snr
from pipeline import ROOT, Project, toy_config

import bgpipe
from bgpipe.cli import main


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


STUDY, RIVALS = examples("studies.md", "python")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    first, second = map(yaml.safe_load, examples("studies.md", "yaml"))
    config = {key: first[key] | second[key] for key in first} | {"seeds": 3}
    project = Project(tmp_path_factory.mktemp("project"), config, my_study=STUDY, rivals=RIVALS)
    project.build("cs", "rivals")
    return project


def test_the_manuals_study_is_short_and_makes_what_it_promises(project):
    assert len(STUDY.splitlines()) <= 30
    study = project.study("cs")
    assert study.hits.dims == study.osnr.dims == ("m", "kind", "seed", "method")
    assert study.method.values.tolist() == ["auto", "ridge(alpha=0.1)", "ridge(alpha=10)"]
    assert study.hits.sel({"method": "auto"}).mean() > 4
    assert {"figures/cs.png", "figures/phase.png", "leaderboards/cs.csv"} < set(project.outputs())
    assert re.search(
        r"auto & \$\\mathbf.*\n(.*\n)?ridge\(best\)\$\^\\dagger",
        project.read("results/leaderboards/cs.tex"),
    )


def test_auto_is_compared_with_scikit_learn(project):
    study = project.study("rivals")
    means = study.osnr.mean("seed").to_series()
    assert means.min() > 10
    assert means.idxmax() == "auto"
    steps = study.progress_osnr.count("checkpoint").min("seed").to_series()
    assert (steps["omp"], steps["lasso(alpha=0.03)"]) == (1, 11)
    assert "figures/rivals_time.png" in project.outputs()


def test_its_runs_can_be_rebuilt_and_compared(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)
    key = {"m": 50, "kind": "sign", "seed": 2}
    run = bgpipe.rebuild_run("cs", "ridge(alpha=10)", **key)
    stored = project.study("cs").osnr.sel(key | {"method": "ridge(alpha=10)"}).item()
    assert snr(run.signal, run.estimate.x) == pytest.approx(stored)
    assert main(["compare", "results", "results", "--tolerance", "0"]) == 0
    assert Path("comparison/phase.png").exists()


def test_a_new_metric_or_figure_in_the_same_file_reruns_no_method(project):
    added = "\nfrom scipy import linalg\nORDER = 1\n"
    added += "def gap(trial, result): return linalg.norm(trial.signal - result.x, ORDER)\n"
    project.append("my_study.py", added + "def blank(dataset): return Figure()\n")
    project.config["studies"]["cs"]["metrics"]["gap"] = "my_study:gap"
    project.config["studies"]["cs"]["figures"]["blank"] = "my_study:blank"
    assert project.rerun("cs") == set()
    assert (project.study("cs").gap > 0).all()
    assert "figures/blank.png" in project.outputs()


def test_an_edit_to_a_simulation_reruns_only_its_study(tmp_path):
    project = Project(tmp_path, toy_config())
    project.append("toy.py", "def other(rng, n): return simulate(rng, n)\n")
    project.config["studies"]["two"] = project.config["studies"]["toy"] | {"call": "toy:other"}
    project.build("results/toy.nc", "results/two.nc")
    project.write(
        "toy.py",
        project.read("toy.py").replace("return simulate(rng, n", "return simulate(rng, 2 * n"),
    )
    written = project.build("results/toy.nc", "results/two.nc")
    assert written == {
        "two.nc",
        *(f"runs/two/n=8/seeds=0-1/{name}.nc" for name in ("data", "scale")),
    }


def test_a_method_that_takes_an_oracles_lambda_is_marked(tmp_path):
    methods = {"heir": {"call": "bgpipe.solvers.paper.thresholding:iht", "lam_from": "iht"}}
    project = Project(tmp_path, toy_config(methods))
    project.build("results/leaderboards/toy.md")
    assert "`heir` †" in project.read("results/leaderboards/toy.md")


def test_a_method_runs_in_an_environment_that_has_only_numpy(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (site,) = tmp_path.glob("env/lib/python*/site-packages")
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    (site / "scipy.py").write_text("GAIN = 0.5")  # it clashes with the pipeline's own
    rival = (
        "import types, scipy\ndef sweep(problem):\n  print('noise')\n  for lam in (1, 0.5, 0.1):\n"
        "    yield types.SimpleNamespace(x=scipy.GAIN * lam * problem.y, params={'lam': lam})"
    )
    methods = {"rival": {"call": "rival:sweep", "conda": "env", "sweep": True}}
    project = Project(tmp_path, toy_config(methods), rival=rival)
    project.build("results/toy.nc")
    assert project.score("rival") == 6.02
    project.write(site / "scipy-9.dist-info/METADATA", "Name: scipy\nVersion: 9")
    assert project.rerun() == {"rival"}
    assert json.loads(project.study("toy").runs)["rival"]["versions"][0]["scipy"] == "9"

    project.write("env.yaml", "dependencies: [numpy]")
    methods["rival"]["conda"] = "env.yaml"
    assert "run with --sdm conda" in project.snakemake("results/toy.nc").stderr


def test_the_manuals_module_and_rule_run_under_a_prefix(tmp_path):
    project = Project(tmp_path, {})
    project.snakefile, (text,) = "Snakefile", examples("workflow.md", "snakemake")
    project.write("Snakefile", text)
    project.build("means.csv", "bgpipe_fig2")
    before = project.read("means.csv")
    assert (tmp_path / "first/results/figures/fig2.png").exists()
    shutil.rmtree(tmp_path / ".snakemake")
    project.write("Snakefile", text.replace("[32, 32]", "[16, 16]"))
    project.build("means.csv")
    assert project.read("means.csv") != before


@pytest.mark.skipif(not shutil.which("rsync"), reason="the fs plugin copies with rsync")
def test_results_can_live_in_storage(tmp_path):
    project = Project(tmp_path / "work", toy_config())
    flags = "--default-storage-provider", "fs", "--default-storage-prefix", str(tmp_path / "store")
    board = tmp_path / "store/results/leaderboards/toy.md"
    project.build("toy", *flags)
    assert "20.00" in board.read_text()
    assert "Nothing to be done" in project.snakemake("toy", *flags).stderr
    project.write("toy.py", project.read("toy.py").replace("0.9", "0.5"))
    project.build("toy", *flags)
    assert "6.02" in board.read_text()


def test_a_method_may_read_more_files_than_a_command_line_can_name(tmp_path):
    project = Project(tmp_path, toy_config({"scale": {"call": "toy:scale", "inputs": "many"}}))
    for index in range(1500):
        project.write(f"many/{index:0100}", "")
    assert project.rerun() == {"data", "scale"}
