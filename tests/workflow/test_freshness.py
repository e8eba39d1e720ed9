"""A result is the work of today's code, files and libraries, however it got here."""

import os
import shutil

import numpy as np
import pytest
from pipeline import TOY, Project, toy_config

from bgpipe.cli import main

METHODS = {
    "weighted": "import numpy as np\ndef run(problem, file): return np.loadtxt(file) * problem.y",
    "declared": "import numpy\ndef run(p): return numpy.loadtxt('tables/a.txt') * p.y",
    "hidden": "import sys\nsys.path.insert(0, 'lib')\nimport helper\n"
    "def run(problem): return helper.GAIN * problem.y",
    "packaged": "import pkg.ops\ndef run(problem): return pkg.GAIN * problem.y",
    "borrower": "import rival\ndef run(problem): return rival.GAIN * problem.y",
}


def install(project, version, gain):
    """Install a library whose gain comes from another that it requires."""
    shutil.rmtree(project.folder / "site", ignore_errors=True)
    libraries = {
        "rival": ("1.0", "from core import GAIN", "Requires-Dist: rival-core\n"),
        "core": (version, f"GAIN = {gain}", ""),
    }
    for module, (number, source, needs) in libraries.items():
        name = "rival-core" if module == "core" else module
        project.write(f"site/{module}/__init__.py", source)
        project.write(
            f"site/{name}-{number}.dist-info/METADATA", f"Name: {name}\nVersion: {number}\n{needs}"
        )
        project.write(f"site/{name}-{number}.dist-info/RECORD", f"{module}/__init__.py,,\n")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    methods = {name: {"call": f"{name}:run"} for name in METHODS}
    methods["weighted"]["options"] = {"file": "weights.txt"}
    methods["declared"]["inputs"] = "tables"
    project = Project(tmp_path_factory.mktemp("project"), toy_config(methods), **METHODS)
    for path in ("weights.txt", "tables/a.txt"):
        project.write(path, "0.9")
    for path in ("lib/helper.py", "pkg/__init__.py", "pkg/ops.py"):
        project.write(path, "GAIN = 0.9")
    install(project, "1.0", 0.9)
    # As a cluster's modules do, this also puts NumPy on the path.
    project.variables["PYTHONPATH"] = f"{project.folder}/site:{np.__path__[0]}/.."
    assert project.rerun() == {"data", *METHODS}
    return project


def test_each_thing_that_a_method_depends_on_reruns_it_alone(project):
    project.write("weights.txt", "0.5")
    project.write("lib/helper.py", "GAIN = 0.5")
    assert project.rerun() == {"weighted", "hidden"}
    project.write("tables/a.txt", "0.5")
    project.write("pkg/__init__.py", "GAIN = 0.5")
    assert project.rerun() == {"declared", "packaged"}
    assert [project.score(method) for method in METHODS] == [6.02] * 4 + [20]


def test_comments_touches_a_reinstall_and_a_copy_rerun_nothing(project, tmp_path):
    for path in ("lib/helper.py", "packaged.py", "toy.py"):
        project.append(path, "\n# A remark.\n")
    install(project, "1.0", 0.9)
    for path in [*project.folder.rglob("*.txt"), *project.folder.rglob("data.nc")]:
        os.utime(path)
    assert project.rerun() == set()
    copy = Project(tmp_path, project.config | {"results": "moved"})
    shutil.copytree(project.folder, tmp_path, copy_function=shutil.copy, dirs_exist_ok=True)
    (tmp_path / "results").rename(tmp_path / "moved")
    copy.variables = project.variables
    printed = copy.snakemake().stdout
    assert "rule estimate" not in printed
    assert (tmp_path / "moved/leaderboards/toy.md").exists(), printed
    assert not (tmp_path / "results").exists()


def test_an_upgrade_reruns_unless_it_is_ignored_and_compare_names_it(project, tmp_path, capsys):
    shutil.copytree(project.folder / "results", tmp_path / "before")
    install(project, "2.0", 0.99)
    project.config["ignore_upgrades"] = ["Rival_Core"]
    assert project.rerun() == set()
    del project.config["ignore_upgrades"]
    assert project.rerun() == {"borrower"}
    assert project.score("borrower") == 40
    assert (
        main(["compare", f"{tmp_path}/before", f"{project.folder}/results", "-o", str(tmp_path)])
        == 1
    )
    assert "versions.rival-core: `1.0` → `2.0`" in capsys.readouterr().out


def test_deleted_damaged_or_older_runs_are_redone(project):
    (folder,) = project.folder.glob("results/runs/toy/*/*")
    older = (folder / "weighted.nc").read_bytes()
    project.write("weights.txt", "0.9")
    assert project.rerun() == {"weighted"}
    (folder / "weighted.nc").write_bytes(older)
    (folder / "hidden.nc").write_bytes(older[:999])
    (folder / "packaged.nc").unlink()
    assert project.rerun() == {"weighted", "hidden", "packaged"}
    assert project.score("weighted") == 20


def test_an_edit_survives_a_dry_run_and_a_copy_and_the_report_names_it(tmp_path):
    project = Project(tmp_path / "a", toy_config())
    project.build()
    project.write("toy.py", TOY.replace("0.9", "0.5"))
    project.snakemake("--dry-run")
    shutil.copytree(project.folder, tmp_path / "b", copy_function=shutil.copy)
    project.folder = tmp_path / "b"
    report = project.snakemake("--report", "report.html")
    assert report.returncode != 0
    assert "out of date" in report.stderr
    assert "results/figures/toy.png: it was not made by today's" in report.stderr
    assert {"figures/toy.png", "leaderboards/toy.md"} < project.build()
    assert project.score("scale") == 6.02

    table = project.read("results/leaderboards/toy.csv")
    shutil.copy(tmp_path / "a/results/leaderboards/toy.csv", tmp_path / "b/results/leaderboards")
    project.build()
    assert project.read("results/leaderboards/toy.csv") == table
