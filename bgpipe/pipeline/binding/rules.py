"""The functions through which a rule gets its job's share of the plan."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, local
from snakemake.settings.types import DeploymentMethod

from bgpipe.pipeline.freshness.stamps import as_argument
from bgpipe.pipeline.planning.job import Job
from bgpipe.pipeline.planning.plan import Plan

# Snakemake puts wildcards and input names on a cluster's command line without escaping them.
PLAIN = r"[\w./+=@-]+"


def search_path() -> str:
    """Return the PYTHONPATH under which a job finds the same code as the planner that hashed it."""
    # Python's own entries start at its zip file; those before it came from the user or Snakemake.
    own = [i for i, entry in enumerate(sys.path) if re.search(r"python\d+t?\.zip$", entry)]
    ahead = sys.path[: own[0]] if own else sys.path
    # Snakemake adds the folder of each file of rules, and most hold no code.
    given = {Path(entry).absolute() for entry in os.getenv("PYTHONPATH", "").split(":")}
    folders = (Path(entry).absolute() for entry in ahead)
    return ":".join(
        str(f) for f in folders if f in given or any(f.glob("*.py")) or any(f.glob("*/*.py"))
    )


class Planned:
    """The jobs of one rule, known by the pattern of its first output. Each method takes wildcards.

    Some also take ``output``, unused: Snakemake then does not rerun a job when their value changes,
    which leaves that decision to `reruns`.
    """

    def __init__(self, plan: Plan, workflow: Any, python: str, pattern: str) -> None:
        self.plan, self.workflow, self.pattern, self._python = plan, workflow, pattern, python

    def job(self, wildcards: Any) -> Job:
        """Return the job."""
        return self.plan.job(self.pattern.format(**wildcards))

    def order(self, wildcards: Any, output: Any) -> str:
        """Return the job's settings, and the fingerprint that it was planned with."""
        return as_argument(self.job(wildcards).order.to_json())

    def python(self, wildcards: Any, output: Any) -> str:
        """Return the start of a command that runs Snakemake's own Python."""
        return self._python

    def inputs(self, wildcards: Any) -> list[str]:
        """Return the results that the job reads."""
        return self.job(wildcards).inputs

    def runs(self, wildcards: Any) -> list[str]:
        """Return the results that the job reads after its block's data."""
        return self.job(wildcards).inputs[1:]

    def sources(self, wildcards: Any) -> list[str]:
        """Return the user's files that it reads. Their contents count, and their times do not."""
        files = self.job(wildcards).order.files
        return [local(ancient(file)) for file in files if re.fullmatch(PLAIN, file)]

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        """Return the memory to ask for."""
        return attempt * self.job(wildcards).cost.mem_mb

    def runtime(self, wildcards: Any, attempt: int) -> int:
        """Return the minutes to ask for."""
        return attempt * self.job(wildcards).cost.minutes

    def group(self, wildcards: Any) -> str | None:
        """Return the job's group; a costly one is submitted alone."""
        job = self.job(wildcards)
        self.workflow.parent_groupids[job.group] = job.group.partition("-")[0]
        return job.group if job.cost.is_light else None

    def environment(self, wildcards: Any) -> str | None:
        """Return the conda environment to build; without one, the job needs only Snakemake's."""
        job = self.job(wildcards)
        is_off = DeploymentMethod.CONDA not in self.workflow.deployment_settings.deployment_method
        if job.conda and is_off and self.workflow.executor_plugin:
            raise WorkflowError(f"{job.order.guest} needs {job.conda}: run with --sdm conda")
        return job.conda or None

    def caption(self, wildcards: Any, output: Any) -> str:
        """Return a figure's caption."""
        return self.job(wildcards).caption


def python_command(path: str) -> str:
    """Return how a shell starts this Python with that search path."""
    return f"PYTHONPATH={shlex.quote(path)} " * bool(path) + f"{shlex.quote(sys.executable)} -P"
