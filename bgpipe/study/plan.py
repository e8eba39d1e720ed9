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
from bgpipe.study.costs import Cost, samples_in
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
    cost: Cost = Cost()

    @property
    def description(self) -> str:
        """The path of the file that describes the job."""
        return f"results/.jobs/{self.output.removeprefix('results/')}.json"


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
        ranked = [f"results/leaderboards/{name}.md"] * (name == study)
        return [self.studies[study], *ranked, *drawn]

    def everything(self) -> list[str]:
        """Return the files of the default target."""
        files = [path for name in self.studies | self.figures for path in self.target(name)]
        return [*dict.fromkeys(files), "results/claims.md", *self.measurements()]

    def measurements(self) -> list[str]:
        """Return the restored files, their figures and their table."""
        requests = [j.settings["request"] for j in self.jobs.values() if "request" in j.settings]
        files = [request[part] for request in requests for part in ("output", "plot")]
        return [*files, _PARAMETERS] if files else []

    def job(self, output: str) -> Job:
        """Return the job that makes a file."""
        if output not in self.jobs:
            raise ValueError(f"the configuration does not call for {output}")
        return self.jobs[output]

    def describe(self) -> None:
        """Bring every job's description up to date, before Snakemake notes which files exist."""
        for job in self.jobs.values():
            description = job._asdict() | {
                "code_hash": code_hash(job.module, *job.uses),
                "sources": {source: _digest(source) for source in job.sources},
            }
            del description["cost"]
            text, path = json.dumps(description, sort_keys=True).encode(), Path(job.description)
            if not path.exists() or path.read_bytes() != text:
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as partial:
                    partial.write_bytes(text)

    def _jobs(self) -> Iterator[Job]:
        for name, study in self.config.active.items():
            yield from self._study_jobs(name, study)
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
                cost = Cost.of(0, size := samples_in(file), 2e-5 * size)
                settings = {"request": request}
                yield Job(
                    f"{output}.json", "bgpipe.measurements", [], settings, (call,), sources, cost
                )

    def _study_jobs(self, name: str, study: Study) -> Iterator[Job]:
        methods = {
            method: entry.model_dump(exclude={"studies"})
            for method, entry in self.config.methods_of(name).items()
        }
        shared = {"experiment": study.experiment, "study": study.settings()}
        n_seeds, cells = study.seeds or self.config.seeds, list(study.cells())
        runs = [job for cell in cells for job in _runs(name, study, cell, n_seeds, shared, methods)]
        yield from runs

        points = [keys.coordinates(cell) for cell in cells]
        axes = {axis: sorted({point[axis] for point in points}) for axis in study.axes}
        axes |= {"seed": list(range(n_seeds)), "method": list(methods)}
        images = {
            keys.image_label(cell["image"]): cell["image"] for cell in cells if "image" in cell
        }
        digests = {
            label: _digest(image)
            for label, image in images.items()
            if image not in keys.BUILT_IN_IMAGES
        }
        settings = {
            "dims": list(axes),
            "coordinates": axes,
            "methods": methods,
            "images": images,
            "digests": digests,
        }
        stored = len(methods) * (
            len(cells) * n_seeds * 100 + bool(images) * sum(map(study.samples, cells)) / 2
        )
        inputs, cost = [job.output for job in runs], Cost.of(stored, 0, 0.02 * len(runs))
        yield Job(self.studies[name], "bgpipe.study.collect", inputs, shared | settings, cost=cost)

        inputs = [self.studies[name]]
        yield Job(
            f"results/leaderboards/{name}.md",
            "bgpipe.study.leaderboard",
            inputs,
            {"methods": methods},
        )
        for figure, (shown, call) in FIGURES.items():
            if shown == name:
                yield Job(
                    self.figures[figure],
                    "bgpipe.figures.draw",
                    inputs,
                    {"call": call},
                    (call,),
                    cost=cost,
                )


def _runs(
    name: str,
    study: Study,
    cell: keys.Cell,
    n_seeds: int,
    shared: dict[str, Any],
    methods: dict[str, Any],
) -> Iterator[Job]:
    """Yield, for each block of seeds of one cell, the job for its data and one for each method."""
    block, size, uses = study.block_size(), study.samples(cell), (study.experiment,)
    sources = () if cell.get("image") in (None, *keys.BUILT_IN_IMAGES) else (cell["image"],)
    for first in range(0, n_seeds, block):
        stop = min(first + block, n_seeds)
        folder = f"results/runs/{name}/{keys.folder(cell)}/seeds={first}-{stop - 1}"
        settings, held = shared | {"cell": cell, "seeds": [first, stop]}, size * (stop - first)
        data = f"{folder}/data.nc"
        yield Job(
            data,
            "bgpipe.study.simulate",
            [],
            settings,
            uses,
            sources,
            Cost.of(held, size, 1e-7 * held),
        )
        for method, entry in methods.items():
            inputs = [data, f"{folder}/{entry['lam_from']}.nc"] if entry["lam_from"] else [data]
            yield Job(
                f"{folder}/{method}.nc",
                "bgpipe.study.estimate",
                inputs,
                settings | {"name": method, "method": entry},
                (*uses, entry["call"]),
                cost=Cost.of(held, size, study.pace * held),
            )


@cache
def _digest(source: str) -> str:
    path = Path(source).expanduser()
    if (status := path.stat()).st_size > _MAX_HASHED_BYTES:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    return hashlib.sha256(path.read_bytes()).hexdigest()
