"""Opening a study's results, and rebuilding any one of its runs."""

import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bgpipe.model.result import FORMAT_VERSION, Result
from bgpipe.study import keys


class Run(NamedTuple):
    """One run, in full: the true signal, the data, the method's result, and the problem posed."""

    signal: NDArray
    data: NDArray
    estimate: Result
    problem: Any


def open_study(name: str, results: str | Path = "results") -> xr.Dataset:
    """Load a study.

    Parameters
    ----------
    name : str
        The study, such as ``"deconvolve"``.
    results : path
        The pipeline's results folder.

    Returns
    -------
    xarray.Dataset
        Select a method with a dict, ``study.sel({"method": "em"})``, since ``method=`` is an
        argument of ``sel`` itself.
    """
    path = Path(results, f"{name}.nc")
    if not path.is_file():
        found = ", ".join(sorted(other.stem for other in Path(results).glob("*.nc"))) or "none"
        raise ValueError(f"there is no study {name!r} in {results}; its studies are: {found}")
    study = xr.load_dataset(path, engine="netcdf4")
    if "runs" not in study.attrs:
        raise ValueError(f"{path} is not a study of bgpipe's")
    if study.format_version > FORMAT_VERSION:
        raise ValueError(f"{path} has format {study.format_version}, which needs a newer bgpipe")
    return study


def rebuild_run(
    name: str, method: str, *, seed: int, results: str | Path = "results", **key: Any
) -> Run:
    """Simulate and solve one run again, with the settings that its study recorded.

    Parameters
    ----------
    name, results
        As for `open_study`.
    method, seed, **key
        The run, such as ``"auto", seed=3, eta=0.5``. An axis with one value may be left out.

    Returns
    -------
    Run
        It warns if the score differs from the stored one, as it may once code or images change.
    """
    from bgpipe.study.running import estimate, simulate

    study = open_study(name, results)
    stored = json.loads(study.attrs["settings"])
    wanted = keys.coordinates(key) | {"seed": seed, "method": method}
    if unknown := wanted.keys() - stored["dims"]:
        raise ValueError(f"{name} has no axis {unknown.pop()!r}; its axes are {stored['dims']}")
    for axis, values in stored["coordinates"].items():
        if wanted.setdefault(axis, values[0] if len(values) == 1 else None) not in values:
            raise ValueError(f"{axis} must be one of {values}, not {wanted[axis]!r}")

    cell = {axis: wanted[axis] for axis in stored["dims"][:-2]}
    if "image" in cell:
        cell["image"] = stored["images"][cell["image"]]
    settings = stored | {"cell": cell, "method": stored["methods"][method]}
    data, options = simulate.draw(settings, seed), {}
    if source := settings["method"]["lam_from"]:
        options["lam"] = study.lam_hat.sel(wanted | {"method": source}).item()
    trial, result, row = estimate.evaluate(settings, data, **options)
    if not np.isclose(row["osnr"], before := study.osnr.sel(wanted).item(), rtol=0, atol=0.01):
        warnings.warn(f"the run now scores {row['osnr']:.2f} dB, not {before:.2f}", stacklevel=2)
    return Run(trial.signal, data["y"], result, trial.problem)
