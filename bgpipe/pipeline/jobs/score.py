"""The job that applies a study's metrics to the estimates that a block has kept."""

from pkgutil import resolve_name
from typing import Any

import numpy as np

from bgpipe.model.result import Result
from bgpipe.pipeline.jobs.simulate import trials
from bgpipe.pipeline.storage import kept
from bgpipe.pipeline.storage.blocks import Row, block_of, described, read_rows
from bgpipe.pipeline.storage.netcdf import Contents, Variable
from bgpipe.pipeline.trial import Trial


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> Contents:
    """Score each method's estimate of each seed."""
    data, *runs = inputs
    names = [
        Contents.read(path, "method".__eq__).variables["method"].values.item() for path in runs
    ]
    block, metrics = [trial for _, trial in trials(settings, data)], settings["metrics"]
    scores = np.empty((len(metrics), len(block), len(runs)))
    for column, path in enumerate(runs):
        for index, (trial, row) in enumerate(zip(block, read_rows(path), strict=True)):
            scores[:, index, column] = [*measure(metrics, trial, kept.result_of(row)).values()]
    contents = block_of(settings, [])
    contents.variables["method"] = Variable(("method",), np.array(names), described("method"))
    for name, values in zip(metrics, scores, strict=True):
        contents.variables[name] = Variable(("seed", "method"), values, described(name))
    return contents


def measure(metrics: dict[str, dict[str, Any]], trial: Trial, result: Result) -> Row:
    """Return the value of each metric."""
    row = {}
    for name, metric in metrics.items():
        try:
            value = resolve_name(metric["call"])(trial, result, **metric["options"])
        except Exception as error:
            error.add_note(f"Metric {name!r} failed on {trial.cell}.")
            raise
        if np.ndim(value) or np.asarray(value).dtype.kind not in "buif":
            raise TypeError(f"metric {name!r} returned {type(value).__name__}, not one real number")
        row[name] = float(value)
    return row
