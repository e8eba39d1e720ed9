"""Other people's methods, and other people's results."""

import re
import shutil

import pytest
import xarray as xr
import yaml
from helpers import snr
from pipeline import ROOT, Project

import bgpipe
from bgpipe.cli import main

PAGE = (ROOT / "docs/extending.md").read_text()


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    config = yaml.safe_load((ROOT / "reference/config.yaml").read_text())
    project = Project(tmp_path_factory.mktemp("repo"), config)
    project.build("results/denoise.nc", "results/deconvolve.nc")
    return project


@pytest.fixture
def compare(repo, capsys, monkeypatch):
    monkeypatch.chdir(repo.folder)

    def run(*arguments):
        return main(["compare", str(ROOT / "reference"), *arguments]), capsys.readouterr().out

    return run


def test_this_machine_reproduces_the_reference_results(compare):
    status, text = compare("results")
    assert status == 0, text
    assert "Only in" not in text


@pytest.mark.parametrize("version", [1, 2])
def test_stored_results_open_whole_and_rebuild(version):
    folder = ROOT / f"tests/stored/format-{version}"
    for path in folder.glob("*.nc"):
        study = bgpipe.open_study(path.stem, folder)
        assert study.format_version == version
        xr.testing.assert_equal(study, xr.load_dataset(path))
        first = {axis: study[axis].values[0].item() for axis in study.osnr.dims[:-1]}
        for method in {*study.method.values} - {"auto"}:  # which improves between releases
            run = bgpipe.rebuild_run(path.stem, method, results=folder, **first)
            stored = study.osnr.sel(first | {"method": method}).item()
            assert snr(run.signal, run.estimate.x) == pytest.approx(stored, abs=1e-3)
    assert (folder / "deconvolve.nc").exists()


def test_a_difference_past_the_tolerance_fails_and_lone_runs_are_named(compare, tmp_path):
    study = bgpipe.open_study("deconvolve", ROOT / "reference").isel(seed=[0, 1])
    study.osnr.loc[{"method": "em", "eta": 1, "seed": 0}] += 0.4
    study.attrs["settings"] = study.settings.replace('"basis": "db4"', '"basis": "db2"')
    study.to_netcdf(tmp_path / "deconvolve.nc")
    status, text = compare(str(tmp_path))
    assert status == 1
    assert "settings.basis: `db4` → `db2`" in text
    assert "Only in A: the 8 runs with seed = 2." in text
    assert re.search(r"`em` \| 4 \| \+0.100 .* \| 0.4 \|", text)
    assert compare(str(tmp_path), "--tolerance", "0.5")[0] == 0


def names(written):
    return {path.rsplit("/")[-1] for path in written if path.startswith("runs/")}


def test_the_documented_method_joins_the_studies_and_is_rerun_alone(repo):
    (repo.folder / "my_methods.py").write_text(example("python"))
    repo.config |= yaml.safe_load(example("yaml"))
    assert names(repo.build("denoise", "deconvolve", "fig5")) == {"scikit.nc", "em_half.nc"}
    assert {"scikit", "em_half"} < set(repo.study("denoise").method.values)
    assert "`scikit`" in (repo.folder / "results/leaderboards/deconvolve.md").read_text()

    (repo.folder / "helper.py").write_text("GAIN = 1\n")
    repo.append("my_methods.py", "import helper\n")
    assert names(repo.build("results/denoise.nc")) == {"scikit.nc"}
    repo.append("helper.py", "GAIN = 2\n")
    assert names(repo.build("results/denoise.nc")) == {"scikit.nc"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("problem.y[1:]", "x has shape"),
        ("problem.y * float('nan')", "NaN"),
        ("None", "NoneType"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_method_that_fails_says_why_and_spoils_nothing(repo, body, message):
    (repo.folder / "broken.py").write_text(f"def method(problem):\n    return {body}\n")
    repo.config["methods"] = {"broken": {"call": "broken:method"}}
    before, block = repo.outputs(), "denoise/p=0.01/isnr=10/eta=0/seeds=0-2"
    assert repo.snakemake(f"results/runs/{block}/broken.nc").returncode != 0
    log = (repo.folder / f"results/logs/{block}/broken.log").read_text()
    assert message in log
    assert "Method 'broken' failed" in log
    assert repo.outputs() == before


def test_results_do_not_depend_on_blocks_or_cores(repo):
    repo.config.pop("methods", None)
    repo.build("results/denoise.nc")
    whole = repo.study("denoise").drop_vars("seconds")
    shutil.rmtree(repo.folder / "results")
    repo.config["studies"]["denoise"]["block"] = 2
    repo.build("results/denoise.nc", "--cores", "1")
    xr.testing.assert_equal(repo.study("denoise").drop_vars("seconds"), whole)
