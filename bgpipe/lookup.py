"""Opening a study's results, and rebuilding any one of its runs."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bgpipe.model.result import FORMAT_VERSION, Result
from bgpipe.pipeline import keys
from bgpipe.pipeline.reports.stored import description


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
    study = xr.load_dataset(path, engine="netcdf4", auto_complex=True)
    if "runs" not in study.attrs:
        raise ValueError(f"{path} is not a study of bgpipe's")
    if study.format_version > FORMAT_VERSION:
        raise ValueError(f"{path} has format {study.format_version}, which needs a newer bgpipe")
    if study.format_version == 1:
        from bgpipe.studies.migration import from_format_1

        study.attrs = from_format_1(name, study.attrs)
    if "failures" in study.attrs:
        warnings.warn(f"{path} lacks runs that failed; its leaderboard names them", stacklevel=2)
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
    from bgpipe.pipeline.jobs import estimate, simulate

    study = open_study(name, results)
    stored = description(study)
    given = key | {"seed": seed, "method": method}
    if unknown := given.keys() - stored["dims"]:
        raise ValueError(f"{name} has no axis {unknown.pop()!r}; its axes are {stored['dims']}")
    places = {}
    for axis, labels in stored["coordinates"].items():
        value = given.get(axis, labels[0] if len(labels) == 1 else None)
        texts, values = [*map(keys.text, labels)], stored["grid"].get(axis, labels)
        if isinstance(value, str | int | float | np.number) and keys.text(value) in texts:
            places[axis] = texts.index(keys.text(value))
        elif (value := str(value) if isinstance(value, Path) else value) in values:
            places[axis] = values.index(value)
        else:
            raise ValueError(f"{axis} must be one of {labels}, not {value!r}")

    settings: dict[str, Any] = stored | {
        "key": {axis: stored["coordinates"][axis][places[axis]] for axis in stored["grid"]},
        "cell": {axis: values[places[axis]] for axis, values in stored["grid"].items()},
        "method": stored["methods"][method],
        "against_time": False,
    }
    if settings["method"]["conda"]:  # this process has none of that environment's libraries
        raise ValueError(
            f"{method} runs in {settings['method']['conda']}, so it cannot be rebuilt here"
        )
    run, lam = study.isel(places), None
    if source := settings["method"]["lam_from"]:
        lam = study.lam_hat.isel({**places, "method": slice(None)}).sel({"method": source}).item()
    trial = simulate.draw(settings, seed)
    result, row = estimate.evaluate(settings, trial, lam)
    if not np.isclose(row["osnr"], before := run.osnr.item(), rtol=0, atol=0.01):
        warnings.warn(f"the run now scores {row['osnr']:.2f} dB, not {before:.2f}", stacklevel=2)
    return Run(trial.signal, simulate.measurement(trial), result, trial.problem)
