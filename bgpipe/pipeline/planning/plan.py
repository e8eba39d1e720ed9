"""Every job and target that a configuration calls for."""

import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bgpipe import methods
from bgpipe.pipeline.config.paths import files_of, named_in
from bgpipe.pipeline.config.whole import Catalogue, Config
from bgpipe.pipeline.freshness.order import Order
from bgpipe.pipeline.planning.costs import Cost
from bgpipe.pipeline.planning.job import Job
from bgpipe.pipeline.planning.study_jobs import StudyJobs

_RULES = {"all", "simulate", "estimate", "score", "collect", "figure", "leaderboard", "claims"}
_RULES |= {"restore", "tabulate", "measurements"}


class Plan:
    """The jobs of a configuration, each with its fingerprint.

    Attributes
    ----------
    results : str
        The results folder, for which paths hold Snakemake's ``<results>``.
    jobs : dict of Job
        By their first output, each after those that it reads from.
    studies, figures, restored : list of str
        The names that the rules' wildcards can take.
    targets : dict
        The files of each name that can be asked for; or, as text, why it cannot.
    """

    def __init__(self, config: Mapping[str, Any], catalogue: Catalogue) -> None:
        checked = Config.of(config, catalogue)
        studies = [StudyJobs(checked, name) for name in checked.studies]
        self.results, self.studies = checked.results, list(checked.studies)
        self.figures = [figure for study in studies for figure in study.figures]
        self.restored: list[str] = []
        self.targets: dict[str, list[str] | str] = {}
        self.jobs: dict[str, Job] = {}
        for job in (*(job for study in studies for job in study), *self._others(checked, studies)):
            job.order.ignore_upgrades = checked.ignore_upgrades
            job.order.planned = job.order.parts([self.job(i).order.fingerprint for i in job.inputs])
            self.jobs[job.output] = job
        self._name_targets(studies)
        for name, template in catalogue.items():
            for target in (name, *template.fixed.get("figures", ())):
                cause = f"{target} needs studies.{name}, which the configuration leaves out"
                self.targets.setdefault(target, cause)

    def job(self, output: str) -> Job:
        """Return the job that makes a file."""
        if output not in self.jobs:
            raise ValueError(f"the configuration does not call for {output}")
        return self.jobs[output]

    def target(self, name: str) -> list[str]:
        """Return the files of a study, of a figure, of ``measurements`` or of ``all``."""
        if isinstance(files := self.targets[name], str):
            raise ValueError(files)
        return files

    def orphans(self) -> list[str]:
        """Return the restored files on disk that the configuration no longer calls for."""
        folder = Path(self.results, "measurements")
        found = {str(path.relative_to(folder).with_suffix("")) for path in folder.glob("*/*.json")}
        return [str(folder / name) for name in sorted(found - {*self.restored})]

    @property
    def named_targets(self) -> list[str]:
        """The studies and the figures, each of which has a rule."""
        return [name for name in self.targets if name not in _RULES]

    @staticmethod
    def load(path: str) -> "Plan":
        """Return the plan that the run's first process stored."""
        return pickle.loads(Path(path).read_bytes())

    def _name_targets(self, studies: list[StudyJobs]) -> None:
        everything = ["<results>/claims.md"]
        for study in studies:
            own = {name: [study.dataset, study.figure(name)] for name in study.figures}
            own[study.name] = [study.dataset, study.leaderboard, *map(study.figure, study.figures)]
            if taken := own.keys() & {*self.targets, *_RULES}:
                raise ValueError(
                    f"studies.{study.name}: a rule, a study or a figure is already called "
                    f"{taken.pop()!r}; choose another name"
                )
            self.targets |= own
            everything += own[study.name]
        table = ["<results>/measurements.csv"] * bool(self.restored)
        restored = [f"<results>/measurements/{name}" for name in self.restored]
        self.targets |= {"measurements": restored + table, "all": everything + restored + table}

    def _others(self, config: Config, studies: list[StudyJobs]) -> Iterator[Job]:
        judged = [study for study in studies if study.study.claims]
        claims = {study.name: str(study.study.claims) for study in judged}
        order = Order("claims", {"claims": claims}, list(claims.values()))
        yield Job("<results>/claims.md", order, [study.dataset for study in judged])

        summaries = {}
        for name, group in config.measurements.items():
            chosen = group.chosen
            shared = group.model_dump(exclude={"files", "format", "inputs"}, exclude_none=True)
            calls = [
                "bgpipe.measurements.restoration",
                methods.SPARSE.get(chosen.method, chosen.method),
            ]
            others = [
                *map(str, chosen.other_files),
                *named_in(group.options),
                *group.inputs,
            ]
            for file in group.files:
                self.restored.append(f"{name}/{group.output_name(file)}")
                output = f"<results>/measurements/{self.restored[-1]}"
                request = shared | {
                    "input": file,
                    "output": output.replace("<results>", self.results),
                }
                order = Order("restore", {"request": request}, calls, [*files_of(file), *others])
                cost = Cost.of_restoring(file, chosen)
                summaries[f"{output}.json"] = name
                yield Job(f"{output}.json", order, [], cost, "files")
        order = Order("tabulate", {"groups": list(summaries.values())})
        yield Job("<results>/measurements.csv", order, list(summaries))
