"""Every job that a configuration calls for, and what makes each one out of date.

A job is described by a small JSON file: its settings, its inputs and a hash of its code. That file
is an input of the job and is rewritten only when its text changes, so a job reruns exactly when
something that it depends on has changed, even after ``.snakemake/`` is deleted.
"""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bgpipe import methods as built_in
from bgpipe.atomic import replacing
from bgpipe.study import keys
from bgpipe.study.catalogue import Study
from bgpipe.study.config import Config
from bgpipe.study.fingerprint import code_hash

_PARAMETERS = "results/measurements.csv"
_MAX_HASHED_BYTES = 2**26  # a larger file is known by its size and time, to keep a no-op quick


class Figure(NamedTuple):
    """The study that a figure shows, and the function that draws it."""

    study: str
    call: str


FIGURES = {
    "fig1": Figure("denoise", "bgpipe.figures.errors:against_isnr"),
    "fig2": Figure("denoise", "bgpipe.figures.sweeps:denoising"),
    "fig3": Figure("image_denoise", "bgpipe.figures.pictures:denoising"),
    "fig4": Figure("deconvolve", "bgpipe.figures.errors:against_eta"),
    "fig5": Figure("deconvolve", "bgpipe.figures.sweeps:deconvolution"),
    "fig6": Figure("image_deconvolve", "bgpipe.figures.pictures:deconvolution"),
    "robustness": Figure("robustness", "bgpipe.figures.robustness:against_eta"),
    "sense": Figure("sense", "bgpipe.figures.sense:panel"),
    "frame_table": Figure("frame_table", "bgpipe.figures.frames:table"),
    "frame_denoise": Figure("frame_denoise", "bgpipe.figures.frames:denoising"),
}


class Job(NamedTuple):
    """A call of ``module.run``, which also uses other code and reads users' files, `sources`."""

    output: str
    module: str
    inputs: list[str]
    settings: dict[str, Any]
    uses: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


class Plan:
    """The jobs of a configuration, by their output."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.studies = {name: f"results/{name}.nc" for name in config.active}
        self.figures = {
            name: f"results/figures/{name}.png"
            for name, figure in FIGURES.items()
            if figure.study in self.studies
        }
        self.jobs = {job.output: job for job in self._jobs()}

    def target(self, name: str) -> list[str]:
        """Return the files of a study, of a figure, or of both if they share the name."""
        study = FIGURES[name].study if name in FIGURES else name
        if study not in self.studies:
            raise ValueError(f"{name} needs studies.{study}, which the configuration leaves out")
        drawn = [f"results/figures/{name}.{kind}" for kind in ("png", "pdf") if name in FIGURES]
        return [self.studies[study], *drawn]

    def everything(self) -> list[str]:
        """Return the files of the default target."""
        files = [path for name in self.studies | self.figures for path in self.target(name)]
        return [*dict.fromkeys(files), "results/claims.md", *self.measurements()]

    def measurements(self) -> list[str]:
        """Return the restored files, their figures and their table."""
        requests = [j.settings["request"] for j in self.jobs.values() if "request" in j.settings]
        files = [request[part] for request in requests for part in ("output", "plot")]
        return [*files, _PARAMETERS] if files else []

    def inputs(self, output: str) -> dict[str, Any]:
        """Return the description of the job that makes `output`, up to date, and its inputs."""
        if output not in self.jobs:
            raise ValueError(f"the configuration does not call for {output}")
        job = self.jobs[output]
        description = job._asdict() | {"code_hash": _code_hash(job.module, *job.uses)}
        description["sources"] = {source: _digest(source) for source in job.sources}
        text = json.dumps(description, sort_keys=True).encode()
        path = Path("results/.jobs", output.removeprefix("results/") + ".json")
        if not path.exists() or path.read_bytes() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                partial.write_bytes(text)
        return {"job": str(path), "files": job.inputs}

    def _jobs(self) -> Iterator[Job]:
        for name, study in self.config.active.items():
            yield from self._study_jobs(name, study)
        for name, output in self.figures.items():
            study_name, call = FIGURES[name]
            inputs = [self.studies[study_name]]
            yield Job(output, "bgpipe.figures.draw", inputs, {"call": call}, (call,))
        inputs = list(self.studies.values())
        yield Job("results/claims.md", "bgpipe.study.claims", inputs, {})
        restorations = list(self._restorations())
        yield from restorations
        yield Job(_PARAMETERS, "bgpipe.study.parameters", [j.output for j in restorations], {})

    def _restorations(self) -> Iterator[Job]:
        for name, group in self.config.measurements.items():
            shared = group.model_dump(exclude={"files", "format"}, exclude_none=True)
            call = built_in.SPARSE.get(group.method, group.method)
            for file in group.files:
                output = f"results/measurements/{name}/{group.output_name(file)}"
                request = shared | {"input": file, "output": output, "plot": f"{output}.plot.png"}
                sources = (file, group.psf) if group.psf else (file,)
                yield Job(
                    f"{output}.json",
                    "bgpipe.measurements",
                    [],
                    {"request": request},
                    (call,),
                    sources,
                )

    def _study_jobs(self, name: str, study: Study) -> Iterator[Job]:
        n_seeds, block = study.seeds or self.config.seeds, study.block_size()
        methods = {
            method: entry.model_dump(exclude={"studies"})
            for method, entry in self.config.methods_of(name).items()
        }
        shared = {"experiment": study.experiment, "study": study.settings()}
        runs = []
        for cell in study.cells():
            image = cell.get("image")
            sources = () if image in (None, *keys.BUILT_IN_IMAGES) else (str(image),)
            for first in range(0, n_seeds, block):
                stop = min(first + block, n_seeds)
                folder = f"results/runs/{name}/{keys.folder(cell)}/seeds={first}-{stop - 1}"
                settings = shared | {"cell": cell, "seeds": [first, stop]}
                data = f"{folder}/data.nc"
                runs.append(
                    Job(data, "bgpipe.study.simulate", [], settings, (study.experiment,), sources)
                )
                for method, entry in methods.items():
                    source = [f"{folder}/{entry['lam_from']}.nc"] if entry["lam_from"] else []
                    runs.append(
                        Job(
                            f"{folder}/{method}.nc",
                            "bgpipe.study.estimate",
                            [data, *source],
                            settings | {"name": method, "method": entry},
                            (study.experiment, entry["call"]),
                        )
                    )
        yield from runs

        cells = [keys.coordinates(cell) for cell in study.cells()]
        axes = {axis: sorted({cell[axis] for cell in cells}) for axis in study.axes}
        axes |= {"seed": list(range(n_seeds)), "method": list(methods)}
        settings = shared | {"dims": list(axes), "coordinates": axes, "methods": methods}
        inputs = [job.output for job in runs]
        yield Job(self.studies[name], "bgpipe.study.collect", inputs, settings)


_code_hash = cache(code_hash)


@cache
def _digest(source: str) -> str:
    path = Path(source).expanduser()
    if (status := path.stat()).st_size > _MAX_HASHED_BYTES:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    return hashlib.sha256(path.read_bytes()).hexdigest()
