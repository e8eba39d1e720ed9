"""Every job and target that a configuration calls for."""

from collections.abc import Iterator
from typing import NamedTuple

from bgpipe import methods
from bgpipe.study.planning.config import Config
from bgpipe.study.planning.costs import Cost, samples_in
from bgpipe.study.planning.description import Job
from bgpipe.study.planning.study_jobs import StudyJobs

_PARAMETERS = "results/measurements.csv"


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
            job.describe()

    def _jobs(self) -> Iterator[Job]:
        jobs = {job.output: job for name in self.studies for job in StudyJobs(self.config, name)}
        yield from jobs.values()
        for name, output in self.figures.items():
            study, call = jobs[self.studies[FIGURES[name].study]], FIGURES[name].call
            settings = {"call": call}
            yield Job(
                output, "bgpipe.figures.draw", [study.output], settings, (call,), (), study.cost
            )
        inputs = list(self.studies.values())
        yield Job("results/claims.md", "bgpipe.study.reports.claims", inputs, {})
        restorations = list(self._restorations())
        yield from restorations
        yield Job(
            _PARAMETERS, "bgpipe.measurements.parameters", [j.output for j in restorations], {}
        )

    def _restorations(self) -> Iterator[Job]:
        for name, group in self.config.measurements.items():
            shared = group.model_dump(exclude={"files", "format"}, exclude_none=True)
            call = methods.SPARSE.get(group.method, group.method)
            for file in group.files:
                output = f"results/measurements/{name}/{group.output_name(file)}"
                request = shared | {"input": file, "output": output, "plot": f"{output}.plot.png"}
                sources = (file, group.psf) if group.psf else (file,)
                cost = Cost.of(0, size := samples_in(file), 2e-5 * size)
                settings = {"request": request}
                yield Job(
                    f"{output}.json",
                    "bgpipe.measurements.job",
                    [],
                    settings,
                    (call,),
                    sources,
                    cost,
                )
