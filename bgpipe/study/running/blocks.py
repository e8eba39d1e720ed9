"""A block of seeds on disk: one row of variables for each seed, under the cell's key."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bgpipe.study import store
from bgpipe.study.keys import coordinates
from bgpipe.study.store import Variable
from bgpipe.study.trial import Row
from bgpipe.study.variables import VARIABLES


def write_rows(job: dict[str, Any], rows: list[Row], **labels: str) -> None:
    """Write a job's rows. A dict in a row maps a coordinate's values to the variable's."""
    settings = job["settings"]
    keys = coordinates(settings["cell"]) | labels
    variables = {name: Variable((), np.array(value)) for name, value in keys.items()}
    variables["seed"] = Variable(("seed",), np.arange(*settings["seeds"]))
    for name, first in rows[0].items():
        dims = VARIABLES[name].dims or tuple(f"{name}_{a}" for a in range(np.ndim(first)))
        if name.startswith("picture_"):
            if settings["seeds"][0] == 0:
                variables[name] = Variable(dims, first.astype(np.float32))
            continue
        values = [row[name] for row in rows]
        if isinstance(first, dict):
            ticks = sorted(set().union(*values))
            variables[dims[0]] = Variable(dims, np.array(ticks))
            values = [[curve.get(tick, np.nan) for tick in ticks] for curve in values]
        variables[name] = Variable(("seed", *dims), np.array(values))
    store.write(job["output"], variables, store.provenance(job))


def read_rows(path: str) -> Iterator[Row]:
    """Yield each seed's variables."""
    variables, _ = store.read(path)
    columns = {name: values for name, (dims, values) in variables.items() if "seed" in dims}
    for index in range(columns["seed"].size):
        yield {name: values[index] for name, values in columns.items()}
