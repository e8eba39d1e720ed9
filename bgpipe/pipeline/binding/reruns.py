"""Having Snakemake redo each result whose record is not that of the plan.

Snakemake's own triggers rest on file times and on its metadata, and neither survives a copy. It has
no hook for another, so this wraps the step in which it decides what to run.
"""

from collections.abc import Iterator
from functools import cache, wraps
from pathlib import Path
from typing import Any

from snakemake.dag import DAG

from bgpipe.pipeline.binding.rules import Planned
from bgpipe.pipeline.freshness import stamps
from bgpipe.pipeline.freshness.order import Order
from bgpipe.pipeline.freshness.record import Record

_causes: dict[Any, str | None] = {}  # why each of Snakemake's jobs is out of date, if it is


@cache
def install() -> None:
    """Check the records whenever Snakemake works out which jobs need to run."""
    decide = DAG.update_needrun

    @wraps(decide)
    async def check_and_decide(dag: Any, *arguments: Any, **options: Any) -> None:
        for job in dag.jobs:
            if job not in _causes and (order := order_of(job)):
                _causes[job] = await _cause(job, order)
                _mark(
                    dag, job, is_run=order.kind == "estimate", exists=await job.output[0].exists()
                )
        stamps.save()
        await decide(dag, *arguments, **options)

    DAG.update_needrun = check_and_decide  # type: ignore[method-assign]


def _mark(dag: Any, job: Any, is_run: bool, exists: bool) -> None:
    # Snakemake would not remake a run that is missing from beneath a finished study.
    if _causes[job] or (is_run and not exists):
        dag.forcefiles.update(job.output)
    elif is_run and not dag.forcerules:  # it is current, and too costly to redo for a file's time
        for file in job.input:
            file.flags["ancient"] = True


def order_of(job: Any) -> Order | None:
    """Return the order behind one of Snakemake's jobs, if it is the pipeline's."""
    for parameter in job.rule.params:
        if isinstance(planned := getattr(parameter, "__self__", None), Planned):
            return planned.job(job.wildcards_dict).order
    return None


def out_of_date() -> Iterator[str]:
    """Name each result that is out of date, and the cause."""
    return (f"{job.output[0]}: {cause}" for job, cause in _causes.items() if cause)


async def _cause(job: Any, order: Order) -> str | None:
    paths = {str(file): await _readable(file) for file in job.output}
    if not any(paths.values()):
        return None
    record = Record.read(paths.pop(job.output.get("record") or job.output[0]), remember=True)
    if record.fingerprint != order.fingerprint:
        return "it was not made by today's settings, code and files"
    if changes := record.changes(order.ignore_upgrades):
        return f"{', '.join(changes)} changed"
    if record.outputs != [*map(stamps.contents, paths.values())]:
        return "it was replaced or deleted"
    return None


async def _readable(file: Any) -> str:
    """Return where an output can be read, fetching it if it is in storage; empty if nowhere."""
    if not await file.exists():
        return ""
    if file.is_storage and Path(file.storage_object.query).is_file():
        return file.storage_object.query
    if file.is_storage:
        await file.retrieve_from_storage()
    return str(file)
