"""What the Snakefile does before its rules: make the plan, or load the one that is being run."""

import gc
import os
import pickle
from collections.abc import Callable, Mapping
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from bgpipe.pipeline.binding import locks, reruns, rules
from bgpipe.pipeline.config.whole import Catalogue
from bgpipe.pipeline.freshness import stamps
from bgpipe.pipeline.planning.plan import Plan
from bgpipe.pipeline.running import command, worker

_plans: list[Plan] = []  # one for each time that the workflow is used as a module


class Pipeline:
    """A plan, bound to the Snakemake that runs it.

    A cluster's job parses the Snakefile again, perhaps hours later. It takes the plan that the run
    began with from a file that is named by its contents, and so never changes.
    """

    def __init__(
        self, workflow: Any, config: Mapping[str, Any], catalogue: Callable[[], Catalogue]
    ) -> None:
        # Otherwise the collector spends a seventh of a no-op scanning Snakemake's modules.
        gc.freeze()
        gc.set_threshold(200_000)
        variable, path = f"BGPIPE_PLAN_{len(_plans)}", rules.search_path()
        os.environ[command.OWNER] = str(os.getpid())
        os.environ.pop(command.FAILURES, None)
        if workflow.is_main_process:
            try:
                self.plan = Plan(config, catalogue())
            except ValueError as error:
                raise WorkflowError(str(error)) from None
            for orphan in self.plan.orphans():
                logger.warning(f"{orphan} has no input in the configuration, and is left as it is")
            locks.enrol()
            os.environ[variable] = stamps.stored(pickle.dumps(self.plan), ".pickle")
            reruns.install()
            worker.start(path)
        else:
            self.plan = Plan.load(os.environ[variable])
            os.environ.pop(command.WORKER, None)
        workflow.register_envvars(variable)
        _plans.append(self.plan)
        self.workflow, self.python = workflow, rules.python_command(path)

    def jobs(self, pattern: str) -> rules.Planned:
        """Return the jobs whose first output has this pattern."""
        return rules.Planned(self.plan, self.workflow, self.python, pattern)

    @staticmethod
    def category(name: str) -> Callable[[Any], str]:
        """Return a category of the report, which refuses to be made from outdated results."""

        def vouch(wildcards: Any) -> str:
            if outdated := sorted(reruns.out_of_date(), key=lambda line: "/runs/" in line):
                more = [f"and {len(outdated) - 30} more"] * (len(outdated) > 30)
                heading = "These results are out of date; run the pipeline before the report:"
                raise WorkflowError("\n".join([heading, *outdated[:30], *more]))
            return name

        return vouch
