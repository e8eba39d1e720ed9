"""The job that gathers a study's runs into one dataset."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.study import store
from bgpipe.study.store import Variable
from bgpipe.study.variables import BULK


def run(job: dict[str, Any]) -> None:
    """Place every run under its key. What a run lacks, such as a sweep, is NaN."""
    axes = job["settings"]["coordinates"]
    pieces: dict[str, list[tuple[Variable, dict[str, Variable]]]] = defaultdict(list)
    ticks: dict[str, set[Any]] = defaultdict(set)
    origins: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for path in job["inputs"]:
        variables, attrs = store.read(path, lambda name: name not in BULK)
        keys = {name: v for name, v in variables.items() if v.dims in ((), (name,))}
        for name in keys.keys() - axes.keys():
            ticks[name].update(keys[name].values.tolist())
        for name in variables.keys() - keys.keys():
            pieces[name].append((variables[name], keys))
        origin = origins[keys["method"].values.item() if "method" in keys else "data"]
        for fact in ("code_hash", "versions"):
            origin[fact].add(attrs[fact])

    axes = axes | {name: sorted(values) for name, values in ticks.items()}
    index = {name: {value: i for i, value in enumerate(values)} for name, values in axes.items()}
    order = job["settings"]["dims"]
    study = {name: Variable((name,), np.array(axes[name])) for name in [*order, *sorted(ticks)]}
    study |= {name: _assemble(pieces[name], order, index) for name in sorted(pieces)}
    attrs = store.provenance(job)
    attrs["runs"] = json.dumps(
        {
            name: {
                "code_hash": sorted(origin["code_hash"]),
                "versions": [json.loads(text) for text in sorted(origin["versions"])],
            }
            for name, origin in origins.items()
        }
    )
    store.write(job["output"], study, attrs)


def _assemble(
    pieces: list[tuple[Variable, dict[str, Variable]]],
    order: list[str],
    index: dict[str, dict[Any, int]],
) -> Variable:
    """Join one variable's pieces: along coordinates by value, and along other axes by position."""
    first, first_keys = pieces[0]
    dims = [d for d in order if d in first.dims or (d in first_keys and not first_keys[d].dims)]
    dims += [d for d in first.dims if d not in dims]
    shape = [
        len(index[d]) if d in index else max(v.values.shape[v.dims.index(d)] for v, _ in pieces)
        for d in dims
    ]
    dtype = first.values.dtype
    whole = np.full(shape, np.nan if dtype.kind in "fc" else 0, dtype)
    for variable, keys in pieces:
        places: list[NDArray] = [
            np.array([index[d][value] for value in np.atleast_1d(keys[d].values).tolist()])
            if d in index
            else np.arange(variable.values.shape[variable.dims.index(d)])
            for d in dims
        ]
        whole[np.ix_(*places)] = variable.values.reshape([place.size for place in places])
    return Variable(tuple(dims), whole)
