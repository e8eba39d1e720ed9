"""The jobs of one study: data, runs, their collection and their ranking."""

from collections.abc import Iterator
from typing import Any

from bgpipe.study import keys
from bgpipe.study.planning.config import Config
from bgpipe.study.planning.costs import Cost
from bgpipe.study.planning.description import Job, digest

_SCORES_PER_RUN = 100  # most of them along a sweep


class StudyJobs:
    """The jobs that a configuration calls for in one of its studies."""

    def __init__(self, config: Config, name: str) -> None:
        self.name, self.study = name, config.active[name]
        self.cells, self.n_seeds = list(self.study.cells()), self.study.seeds or config.seeds
        chosen = config.methods_of(name)
        self.methods = {k: entry.model_dump(exclude={"studies"}) for k, entry in chosen.items()}
        self.shared = {"experiment": self.study.experiment, "study": self.study.settings()}

    def __iter__(self) -> Iterator[Job]:
        size = self.study.block_size()
        blocks = [
            (first, min(first + size, self.n_seeds)) for first in range(0, self.n_seeds, size)
        ]
        runs = [job for cell in self.cells for block in blocks for job in self._runs(cell, *block)]
        collection = self._collection([job.output for job in runs])
        yield from (*runs, collection)
        ranking, settings = f"results/leaderboards/{self.name}.md", {"methods": self.methods}
        yield Job(ranking, "bgpipe.study.reports.leaderboard", [collection.output], settings)

    def _runs(self, cell: keys.Cell, first: int, stop: int) -> Iterator[Job]:
        """Yield the job for a block's data, and one for each method."""
        folder = f"results/runs/{self.name}/{keys.folder(cell)}/seeds={first}-{stop - 1}"
        settings = self.shared | {"cell": cell, "seeds": [first, stop]}
        size, uses, data = self.study.samples(cell), (self.study.experiment,), f"{folder}/data.nc"
        sources = () if cell.get("image") in (None, *keys.BUILT_IN_IMAGES) else (cell["image"],)
        held = size * (stop - first)
        cost = Cost.of(held, size, 1e-7 * held)
        yield Job(data, "bgpipe.study.running.simulate", [], settings, uses, sources, cost)

        cost = Cost.of(held, size, self.study.pace * held)
        for name, entry in self.methods.items():
            inputs = [data, f"{folder}/{entry['lam_from']}.nc"] if entry["lam_from"] else [data]
            own, code = settings | {"name": name, "method": entry}, (*uses, entry["call"])
            yield Job(
                f"{folder}/{name}.nc", "bgpipe.study.running.estimate", inputs, own, code, cost=cost
            )

    def _collection(self, inputs: list[str]) -> Job:
        points = [keys.coordinates(cell) for cell in self.cells]
        axes: dict[str, Any] = {a: sorted({point[a] for point in points}) for a in self.study.axes}
        axes |= {"seed": list(range(self.n_seeds)), "method": list(self.methods)}
        images = {keys.image_label(c["image"]): c["image"] for c in self.cells if "image" in c}
        settings = self.shared | {
            "dims": list(axes),
            "coordinates": axes,
            "methods": self.methods,
            "images": images,
            "digests": {k: digest(v) for k, v in images.items() if v not in keys.BUILT_IN_IMAGES},
        }
        scores = len(self.cells) * self.n_seeds * _SCORES_PER_RUN
        pictures = sum(map(self.study.samples, self.cells)) / 2 if images else 0
        cost = Cost.of(len(self.methods) * (scores + pictures), 0, 0.02 * len(inputs))
        return Job(
            f"results/{self.name}.nc", "bgpipe.study.running.collect", inputs, settings, cost=cost
        )
