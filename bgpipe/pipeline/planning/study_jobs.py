"""The jobs of one study: data, runs, scores, their collection, its tables and its figures."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import Any

from bgpipe.pipeline import keys
from bgpipe.pipeline.config.method import Method
from bgpipe.pipeline.config.paths import named_in
from bgpipe.pipeline.config.study import Figure
from bgpipe.pipeline.config.whole import Config
from bgpipe.pipeline.freshness.order import Order
from bgpipe.pipeline.planning.costs import Cost
from bgpipe.pipeline.planning.job import Job

_BLOCK = 10  # seeds that one job runs
_SCORES_PER_RUN = 100  # most of them along a sweep
# The fields of a method that can change its results, unlike its label or its time limit.
_DECISIVE = {"call", "options", "basis", "sweep", "lam_from", "oracle", "conda"}
_OVERVIEW = Figure(
    call="bgpipe.pipeline.reports.overview:scores",
    caption="Each method's mean score over the grid, with its 95% interval over seeds.",
)
_AGAINST_TIME = Figure(
    call="bgpipe.pipeline.reports.overview:against_time",
    caption="Output SNR against each method's own time, as means over seeds.",
)


class StudyJobs:
    """The jobs that a configuration calls for in one of its studies."""

    def __init__(self, config: Config, name: str) -> None:
        self.config, self.name, self.study = config, name, config.studies[name]
        self.n_seeds = self.study.seeds or config.seeds
        self.families = config.methods_of(name)
        self.methods = {k: m for family in self.families.values() for k, m in family.items()}
        self.metrics = {
            k: m.model_dump(include={"call", "options"}) for k, m in self.study.metrics.items()
        }
        self.figures = {name: _OVERVIEW} | self.study.figures
        if self.study.against_time:
            self.figures.setdefault(f"{name}_time", _AGAINST_TIME)
        self.dataset = f"<results>/{name}.nc"
        self.leaderboard = f"<results>/leaderboards/{name}.md"

    def __iter__(self) -> Iterator[Job]:
        size = self.study.block or _BLOCK
        blocks = [
            [first, min(first + size, self.n_seeds)] for first in range(0, self.n_seeds, size)
        ]
        points = list(self.study.points())
        runs = [job for point in points for block in blocks for job in self._block(*point, block)]
        yield from runs
        scores = len(self.methods) * len(points) * (self.n_seeds * _SCORES_PER_RUN)
        pictures = len(self.methods) * min(len(points) * self.study.samples, 1e8) / 8
        cost = Cost.of_runs(scores + pictures, 0, 0.02 * len(runs))
        calls = [*filter(None, [self.study.meanings])]
        inputs = [job.output for job in runs]
        yield Job(self.dataset, Order("collect", self.description(), calls), inputs, cost)
        yield Job(self.leaderboard, Order("leaderboard", {}), [self.dataset], cost)
        for name, figure in self.figures.items():
            order = Order("figure", {"call": figure.call}, [figure.call])
            caption = figure.caption or f"Drawn by ``{figure.call}``."
            yield Job(self.figure(name), order, [self.dataset], cost, caption=caption)

    def figure(self, name: str) -> str:
        """Return a figure's path."""
        return f"<results>/figures/{name}.png"

    def description(self) -> dict[str, Any]:
        """Return what the study's file says of itself: enough to rank, draw and rebuild it."""
        study, axes = self.study, {}
        for axis, values in study.grid.items():
            is_numeric = not any(isinstance(label, str) for label in values)
            axes[axis] = [label if is_numeric else keys.text(label) for label in values]
        axes |= {"seed": list(range(self.n_seeds)), "method": list(self.methods)}
        methods = {
            name: method.model_dump(include=_DECISIVE)
            | {"label": method.label, "family": family, "sees_truth": self._sees_truth(method)}
            for family, each in self.families.items()
            for name, method in each.items()
        }
        return study.model_dump(include={"call", "settings", "meanings", "labels", "rank_by"}) | {
            "name": self.name,
            "dims": list(axes),
            "coordinates": axes,
            "grid": {axis: list(values.values()) for axis, values in study.grid.items()},
            "methods": methods,
            "metrics": {name: metric.model_dump() for name, metric in study.metrics.items()},
            "figures": {name: figure.call for name, figure in self.figures.items()},
        }

    def _sees_truth(self, method: Method) -> bool:
        source = self.methods.get(method.lam_from or "")
        return method.sweep or method.oracle or bool(source and self._sees_truth(source))

    def _block(self, key: keys.Key, cell: dict[str, Any], seeds: list[int]) -> Iterator[Job]:
        """Yield the job for a block's data, one for each method, and one for the metrics."""
        study = self.study
        block = "/".join([self.name, *keys.folders(key), f"seeds={seeds[0]}-{seeds[1] - 1}"])
        data, count = f"<results>/runs/{block}/data.nc", seeds[1] - seeds[0]
        shared = study.model_dump(include={"call", "settings", "meanings"})
        shared |= {"key": key, "cell": cell, "seeds": seeds}
        calls = [*filter(None, [study.call, study.meanings])]
        files = [*named_in([cell, study.settings]), *study.inputs]
        held = study.samples * count
        light = Cost.of_runs(held, study.samples, 1e-7 * held)
        yield Job(data, Order("simulate", shared, calls, files), [], light, "runs")

        # Unless estimates are kept, the metrics can only be applied as each one is made.
        now, later = ({}, self.metrics) if study.keep_estimates else (self.metrics, {})
        runs = {name: f"<results>/runs/{block}/{keys.file_name(name)}.nc" for name in self.methods}
        for name, method in self.methods.items():
            settings = shared | study.model_dump(
                include={"record", "keep_estimates", "against_time"}
            )
            settings |= {"name": name, "method": method.model_dump(include=_DECISIVE)}
            order = _order("estimate", settings, [*calls, study.record], files, now)
            order.files += [*named_in(method.options), *method.inputs]
            order.timeout = method.timeout or study.timeout or self.config.timeout
            cost = Cost.of_runs(held, study.samples, study.pace * held)
            if order.timeout:
                cost = cost._replace(minutes=Cost().minutes + ceil(count * order.timeout / 60))
            job = Job(runs[name], order, [data], cost, "runs")
            job.inputs += [runs[method.lam_from]] if method.lam_from else []
            for own in (self.methods.get(method.lam_from or "", method), method):
                if not own.call.startswith("bgpipe."):
                    job.group = f"runs-{name.partition('(')[0]}"
            _set_environment(method, job)
            yield job
        if later:
            order = _order("score", shared, calls, files, later)
            yield Job(
                f"<results>/scores/{block}.nc", order, [data, *runs.values()], light, "scores"
            )


def _order(
    kind: str, settings: dict[str, Any], calls: list[Any], files: list[str], metrics: dict[str, Any]
) -> Order:
    calls = [*filter(None, calls), *(metric["call"] for metric in metrics.values())]
    files = [*files, *named_in([metric["options"] for metric in metrics.values()])]
    return Order(kind, settings | {"metrics": metrics}, calls, files)


def _set_environment(method: Method, job: Job) -> None:
    """Have the job call the method in its own process, or in the method's environment."""
    if not method.conda:
        job.order.calls.append(method.call)
        return
    job.order.guest = method.call
    if Path(method.conda).is_dir():
        job.order.environment = method.conda
    else:
        job.order.files.append(method.conda)
        job.conda = str(Path(method.conda).absolute())
