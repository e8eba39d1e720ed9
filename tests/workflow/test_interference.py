"""What happens around a run does not get into its results."""

import os
import shutil
import signal

import numpy as np
import psutil
import pytest
from pipeline import TOY, Project, toy_config, wait_until

# It waits at a gate, so that a test can act while it runs.
GATED = """
import os, pathlib, time

def run(problem, gain=1):
    pathlib.Path("waiting", str(os.getpid())).touch()
    while not os.path.exists("open"):
        time.sleep(0.02)
    import late
    return gain * late.GAIN * problem.y
"""
TARGET = "results/toy.nc"


@pytest.fixture
def running(tmp_path):
    """Start a run of three blocks on one core, and hold it in the first."""
    config = toy_config({"gated": {"call": "gated:run"}}, block=1, seeds=3)
    project = Project(tmp_path, config, gated=GATED, late="GAIN = 0.9")
    (tmp_path / "waiting").mkdir()
    process = project.start(TARGET, "--cores", "1")
    wait_until(lambda: any((tmp_path / "waiting").iterdir()))
    yield project, process
    project.write("open", "")


def finish(project, process):
    project.write("open", "")
    process.communicate(timeout=120)
    return process.returncode


def test_a_dry_run_or_a_refused_run_with_other_options_leaves_a_run_untouched(running):
    project, process = running
    project.config["methods"]["gated"]["options"] = {"gain": 0.5}
    assert project.snakemake(TARGET, "--dry-run").returncode == 0
    assert "cannot be locked" in project.snakemake(TARGET).stderr
    assert finish(project, process) == 0
    assert np.allclose(project.study("toy").osnr, 20)
    assert project.rerun() == {"gated"}


def test_an_edit_during_a_run_is_never_stored_as_the_original(running):
    project, process = running
    project.write("late.py", "GAIN = 0.5")
    assert finish(project, process) != 0
    assert (
        "code changed after the run was planned"
        in next(project.folder.rglob("gated.log")).read_text()
    )
    project.write("late.py", "GAIN = 0.9")
    project.build(TARGET)
    assert np.allclose(project.study("toy").osnr, 20)


def test_an_edit_that_is_undone_within_one_job_is_not_stored_either(running):
    project, process = running
    project.write("late.py", "GAIN = 0.5\nopen('late.py', 'w').write('GAIN = 0.9')")
    assert finish(project, process) == 0
    assert np.allclose(project.study("toy").osnr, 20)


def test_a_killed_runs_job_stops_and_the_plain_command_resumes(running):
    project, process = running
    job = psutil.Process(int(next((project.folder / "waiting").iterdir()).name))
    process.kill()
    wait_until(lambda: not job.is_running() or job.status() == psutil.STATUS_ZOMBIE, 10)
    project.write("late.py", "GAIN = 0.5")
    finish(project, process)
    project.build(TARGET)
    assert project.score("gated") == 6.02
    assert project.build(TARGET) == set()


@pytest.mark.parametrize("seed", range(2))
def test_any_sequence_of_events_ends_equal_to_a_clean_build(tmp_path, seed):
    rng, method = np.random.default_rng(seed), {"call": "mine:run", "options": {"gain": 1}}
    source = "import late\ndef run(problem, gain): return gain * late.GAIN * problem.y + {}"
    config = toy_config({"mine": method, "auto_too": {"call": "auto"}})
    project = Project(tmp_path / "0", config, mine=source.format(0), late="GAIN = 0.9")
    project.build(TARGET)
    shutil.copytree(project.folder / "results", tmp_path / "first")

    def kill():
        process = project.start(TARGET)
        try:
            process.wait(rng.uniform(1, 3))
        except Exception:
            (os.killpg if rng.integers(2) else os.kill)(process.pid, signal.SIGKILL)
        process.communicate()

    def copy():
        folder = tmp_path / str(int(project.folder.name) + 1)
        project.folder = shutil.copytree(project.folder, folder, copy_function=shutil.copy)

    def few():  # values recur, so that edits are also undone
        return int(rng.integers(1, 4))

    changes = [
        lambda: project.write("mine.py", source.format(few() / 10)),
        lambda: project.write("late.py", f"GAIN = 0.{few()}"),
        lambda: project.write("toy.py", TOY.replace("normal(n)", f"normal(n) ** {few()}")),
        lambda: method["options"].update(gain=few()),
        lambda: config.update(seeds=few()),
        lambda: shutil.copytree(tmp_path / "first", project.folder / "results", dirs_exist_ok=True),
    ]
    acts = [kill, copy, lambda: project.snakemake(TARGET, "-n"), lambda: project.build(TARGET)]
    for change, act in zip(rng.permutation(12) % 6, rng.permutation(12) % 4, strict=True):
        changes[change]()
        acts[act]()

    project.build(TARGET)
    scores = project.study("toy").osnr
    for folder in ("results", ".snakemake"):
        shutil.rmtree(project.folder / folder)
    project.build(TARGET)
    assert project.study("toy").osnr.equals(scores)
