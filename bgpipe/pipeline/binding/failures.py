"""Ranking and drawing the methods that worked, after ``--keep-going`` has met some that did not."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from bgpipe.pipeline.binding.reruns import order_of
from bgpipe.pipeline.freshness.stamps import as_argument
from bgpipe.pipeline.running.command import FAILURES

_SUMMARIES = "score", "collect", "leaderboard", "figure", "claims"


def summarise(workflow: Any) -> None:
    """Run the summaries that failed runs held up, without those runs.

    Their fingerprints are those of what they were made from, so the next run redoes them.
    """
    dag = workflow.dag
    failed = [
        job for unit in workflow.scheduler.failed for job in (unit if unit.is_group() else [unit])
    ]
    held_up = set(dag.bfs(dag.depending, *failed))
    if not workflow.execution_settings.keep_going or not held_up >= set(dag.needrun_jobs()):
        return  # the run was cut short
    failures: dict[str, Any] = {}
    for job in (job for level in dag.toposorted() for job in level if job in held_up):
        if (order := order_of(job)) is None:
            continue
        has_input = any(path not in failures for path in job.input)
        if order.kind in _SUMMARIES and job not in failed and has_input:
            for file in (*job.output, *job.log):
                Path(file).parent.mkdir(parents=True, exist_ok=True)
            variables = os.environ | {
                FAILURES: as_argument(json.dumps(_among(failures, job.input)))
            }
            if subprocess.run(job.shellcmd, shell=True, env=variables).returncode == 0:
                logger.warning(f"{job.output[0]} was made without the runs that failed.")
                continue
        failures[str(job.output[0])] = {
            "method": order.settings.get("name", ""),
            "cause": _cause(Path(job.log[0])) if job in failed else "a job before it failed",
            "log": str(job.log[0]),
        }


def _among(failures: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    return {str(path): failures[path] for path in paths if path in failures}


def _cause(log: Path) -> str:
    """Return the line of a log that names the exception, or else its last."""
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    lines = (  # a job adds a note of which run failed, below the exception
        lines[-2:-1]
        if lines[1:] and re.match(r"(Method|Metric|The simulation) ", lines[-1])
        else lines[-1:]
    )
    return lines[0][:200] if lines else "it left no log"
