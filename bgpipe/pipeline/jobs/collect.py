"""The job that gathers a study's runs into one dataset."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.pipeline.keys import canonical, text
from bgpipe.pipeline.storage.blocks import described, is_bulk, meanings_of
from bgpipe.pipeline.storage.netcdf import Contents, Variable

Piece = tuple[Variable, dict[str, Variable]]  # a file's variable, and the file's coordinates

# Past this many values of λ, as when each run has its own, they are rounded to a common lattice.
_MOST_LAMS = 1000
_LAMS_PER_DECADE = 60


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> Contents:
    """Place every run under its key. What a run lacks, such as a sweep, is NaN."""
    pieces: dict[str, list[Piece]] = defaultdict(list)
    origins: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    sources: dict[str, str] = {}
    for path in inputs:
        file = Contents.read(path, lambda name: not is_bulk(name))
        keys = {name: v for name, v in file.variables.items() if v.dims in ((), (name,))}
        for name in file.variables.keys() - keys.keys():
            pieces[name].append((file.variables[name], keys))
        method = keys.get("method")
        maker = "data" if method is None else "(metrics)" if method.dims else method.values.item()
        for fact in ("code_hash", "versions"):
            origins[maker][fact].add(file.attrs[fact])
        sources |= json.loads(file.attrs["sources"])

    axes = dict(settings["coordinates"])
    if sweeps := pieces.get("sweep_osnr"):
        if np.unique(np.concatenate([k["lam"].values for _, k in sweeps])).size > _MOST_LAMS:
            sweeps[:] = map(_on_lattice, sweeps)
        axes["lam"] = sorted(
            {canonical(v) for _, keys in sweeps for v in keys["lam"].values.tolist()}
        )
    meanings = meanings_of(settings)
    study = {k: Variable((k,), np.array(v), described(k, meanings)) for k, v in axes.items()}
    index = {k: {text(value): i for i, value in enumerate(v)} for k, v in axes.items()}
    study |= {name: _assemble(pieces[name], settings["dims"], index) for name in sorted(pieces)}
    for name, metric in settings["metrics"].items():
        if name in study:
            study[name].attrs.update(units=metric["units"])

    runs = {
        maker: {
            "code_hash": sorted(origin["code_hash"]),
            "versions": [json.loads(versions) for versions in sorted(origin["versions"])],
        }
        for maker, origin in origins.items()
    }
    attrs = {"runs": runs, "files": sources, "failures": settings.get("failures")}
    return Contents(study, {k: json.dumps(v) for k, v in attrs.items() if v is not None})


def _on_lattice(piece: Piece) -> Piece:
    """Round a sweep's values of λ; where several meet, the best score stays."""
    sweep, keys = piece
    steps, place = np.unique(
        np.round(_LAMS_PER_DECADE * np.log10(keys["lam"].values)), return_inverse=True
    )
    scores = np.full((steps.size, len(sweep.values)), np.nan)
    np.fmax.at(scores, place, sweep.values.T)
    lam = keys["lam"]._replace(values=10 ** (steps / _LAMS_PER_DECADE))
    return sweep._replace(values=scores.T), keys | {"lam": lam}


def _assemble(pieces: list[Piece], order: list[str], index: dict[str, dict[Any, int]]) -> Variable:
    """Join one variable's pieces: along coordinates by value, and along other axes by position."""
    first, first_keys = pieces[0]
    dims = [d for d in order if d in first.dims or (d in first_keys and not first_keys[d].dims)]
    dims += [d for d in first.dims if d not in dims]
    shape = [
        len(index[d]) if d in index else max(v.values.shape[v.dims.index(d)] for v, _ in pieces)
        for d in dims
    ]
    dtype = np.result_type(*{variable.values.dtype for variable, _ in pieces})
    whole = np.full(shape, np.nan if dtype.kind in "fc" else 0, dtype)
    for variable, keys in pieces:
        places: list[NDArray] = [
            np.array([index[d][text(v)] for v in np.atleast_1d(keys[d].values).tolist()], int)
            if d in index
            else np.arange(variable.values.shape[variable.dims.index(d)])
            for d in dims
        ]
        whole[np.ix_(*places)] = variable.values.reshape([place.size for place in places])
    return Variable(tuple(dims), whole, {k: first.attrs[k] for k in ("long_name", "units")})
