import os
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder
from pipeline import ROOT


def test_the_wheel_runs_its_workflow_in_an_empty_folder(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    (work := tmp_path / "my work").mkdir()

    def bgpipe(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", "bgpipe", *arguments]
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    grid = "studies={deconvolve: {eta: [0.3], shape: [32, 32], methods: [em]}}"
    bgpipe("run", "--cores", "2", "fig4", "--config", "seeds=2", grid)
    assert (work / "results/figures/fig4.png").exists()
    assert list((tmp_path / "site").rglob("*.nbi")), "the checkout ran in place of the wheel"

    bgpipe("init")
    (work / "config/config.yaml").write_text("seeds: 1\n")
    assert "kept  config/config.yaml" in bgpipe("init")
    assert "executor: slurm" in (work / "workflow/profiles/slurm/config.yaml").read_text()
