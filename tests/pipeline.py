"""A private copy of the repository, in which tests run Snakemake and edit files."""

import shutil
import subprocess
import sys
from pathlib import Path

import xarray as xr
import yaml

ROOT = Path(__file__).parents[1]


class Checkout:
    def __init__(self, folder, config):
        self.folder, self.config = folder, config
        for name in ("bgpipe", "workflow", "config", "profiles"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "Snakefile", folder)

    def command(self, *arguments):
        (self.folder / "config/config.yaml").write_text(yaml.safe_dump(self.config))
        return [sys.executable, "-m", "snakemake", "--cores", "2", *arguments]

    def snakemake(self, *arguments):
        command = self.command(*arguments)
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)

    def outputs(self):
        results = self.folder / "results"
        files = [path for path in results.rglob("[!.]*.*") if path.is_file()]
        return {
            path.relative_to(results).as_posix(): path.stat().st_mtime_ns
            for path in files
            if path.suffix not in (".log", ".json", ".html")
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
