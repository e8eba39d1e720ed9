"""Folders in which tests run Snakemake and edit files."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import xarray as xr
import yaml

ROOT = Path(__file__).parents[1]

# A study whose scores are known: `scale` at gain g scores −20·log₁₀|1 − g| dB.
TOY = """
import numpy as np
import bgpipe

def simulate(rng, n):
    x = rng.standard_normal(n)
    return bgpipe.Trial(bgpipe.Problem(x.copy()), x)

def scale(problem, gain=0.9):
    return gain * problem.y
"""


def toy_config(methods=None, **study):
    methods = methods or {"scale": {"call": "toy:scale"}}
    study = {"call": "toy:simulate", "grid": {"n": [8]}, "methods": list(methods)} | study
    return {"seeds": 2, "studies": {"toy": study}, "methods": methods}


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Project:
    """A user's folder, run with the repository's workflow."""

    snakefile = ROOT / "Snakefile"

    def __init__(self, folder, config, **files):
        self.folder, self.config, self.variables = folder, config, {}
        for name, text in ({"toy": TOY} | files).items():
            self.write(f"{name}.py", text)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def read(self, path):
        return (self.folder / path).read_text()

    def start(self, *arguments):
        self.write("config/config.yaml", yaml.safe_dump(self.config, sort_keys=False))
        return subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "snakemake",
                "-c2",
                "-s",
                self.snakefile,
                "--nocolor",
                *arguments,
            ],
            cwd=self.folder,
            env=os.environ | self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def snakemake(self, *arguments):
        process = self.start(*arguments)
        printed = process.communicate(timeout=600)[0]
        return subprocess.CompletedProcess(arguments, process.returncode, printed, printed)

    def outputs(self):
        results = self.folder / "results"
        files = [path for path in results.rglob("[!.]*.*") if path.is_file()]
        return {
            path.relative_to(results).as_posix(): path.stat().st_mtime_ns
            for path in files
            if path.suffix not in (".log", ".json", ".html", ".tex")
        }

    def build(self, *arguments):
        """Run Snakemake and return the outputs that it wrote."""
        before, done = self.outputs(), self.snakemake(*arguments)
        assert done.returncode == 0, done.stderr[-4000:]
        return {name for name, time in self.outputs().items() if before.get(name) != time}

    def append(self, path, text):
        with (self.folder / path).open("a") as file:
            file.write(text)

    def study(self, name):
        return xr.load_dataset(self.folder / f"results/{name}.nc")

    def rerun(self, target="results/toy.nc"):
        """Build a target, and return the names of the runs that were made."""
        return {Path(name).stem for name in self.build(target) if name.startswith("runs/")}

    def score(self, method):
        return round(self.study("toy").osnr.sel({"method": method}).mean().item(), 2)


class Checkout(Project):
    """A private copy of the repository, whose own code can be edited."""

    snakefile = "Snakefile"

    def __init__(self, folder, config):
        super().__init__(folder, config)
        for name in ("bgpipe", "workflow", "profiles"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "Snakefile", folder)
