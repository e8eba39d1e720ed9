"""A block of seeds on disk: one row of variables for each seed, under the point's key."""

import json
import re
from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.pipeline.storage.netcdf import Contents, Variable
from bgpipe.pipeline.trial import Meaning

Row = dict[str, Any]  # one seed's variables, by their stored names

KEPT = "kept_"  # begins the name of each part of a kept result
MEANINGS = {
    "seed": Meaning("number of the realisation"),
    "method": Meaning("name of the method"),
    "lam": Meaning("regularisation weight of a sweep"),
    "y": Meaning("measurement"),
    "truth": Meaning("true coefficients, or true signal"),
    "osnr_input": Meaning("signal-to-noise ratio of the measurement taken as the estimate", "dB"),
    "osnr": Meaning("output signal-to-noise ratio, at the oracle weight for a sweep", "dB"),
    "p_hat": Meaning("estimated rate of non-zero coefficients"),
    "var_x_hat": Meaning("estimated variance of the non-zero coefficients"),
    "var_e_hat": Meaning("estimated noise variance"),
    "lam_hat": Meaning("regularisation weight: estimated, or the oracle one for a sweep"),
    "threshold_hat": Meaning("threshold that goes with lam_hat"),
    "n_iter": Meaning("iterations, summed over a sweep"),
    "converged": Meaning("whether the method met its tolerance, or ran its fixed schedule"),
    "seconds": Meaning("time that the method took, summed over a sweep", "s"),
    "sweep_osnr": Meaning("output signal-to-noise ratio along a sweep", "dB", ("lam",)),
    "progress_osnr": Meaning("output signal-to-noise ratio on the way", "dB", ("checkpoint",)),
    "progress_seconds": Meaning("time taken to reach it", "s", ("checkpoint",)),
}


def is_bulk(name: str) -> bool:
    """Say whether a variable stays in the runs' files, and out of the study's."""
    return name in ("y", "truth") or name.startswith(KEPT)


def meanings_of(settings: dict[str, Any]) -> dict[str, Meaning]:
    """Return the meanings of the pipeline's variables, and of a study's own."""
    return MEANINGS | (resolve_name(settings["meanings"]) if settings["meanings"] else {})


def described(name: str, meanings: dict[str, Meaning] = MEANINGS) -> dict[str, Any]:
    """Return the attributes that describe a variable."""
    meaning = meanings.get(name, Meaning(name))
    return {"long_name": meaning.long_name, "units": meaning.units}


def block_of(settings: dict[str, Any], rows: list[Row], **labels: str) -> Contents:
    """Stack a block's rows. A dict in a row maps a coordinate's values to the variable's."""
    meanings = meanings_of(settings)
    keys = settings["key"] | labels
    variables = {k: Variable((), np.array(v), described(k, meanings)) for k, v in keys.items()}
    variables["seed"] = Variable(("seed",), np.arange(*settings["seeds"]), described("seed"))
    for name in dict.fromkeys(name for row in rows for name in row):
        if name in variables or not re.fullmatch(r"\w[^/]*(?<!\s)", name):
            raise ValueError(f"{name!r} cannot be stored: it is an axis, or no variable's name")
        values, meaning = [row.get(name) for row in rows], meanings.get(name, Meaning(name))
        if isinstance(values[0], dict):
            ticks, (dim,) = sorted(set().union(*values)), meaning.dims  # type: ignore[arg-type]
            variables[dim] = Variable((dim,), np.array(ticks), described(dim, meanings))
            values = [[curve.get(tick, np.nan) for tick in ticks] for curve in values]  # type: ignore[union-attr]
        stack, attrs = _stacked(name, values)
        dims = meaning.dims or tuple(f"{name}_{axis}" for axis in range(stack.ndim - 1))
        attrs |= described(name, meanings)
        if not meaning.first_seed_only:
            variables[name] = Variable(("seed", *dims), stack, attrs)
        elif settings["seeds"][0] == 0:
            variables[name] = Variable(dims, stack[0].astype(np.float32), attrs)
    return Contents(variables)


def _stacked(name: str, values: list[Any]) -> tuple[NDArray, dict[str, Any]]:
    """Stack the seeds' values. Unequal ones are padded with NaN, and their shapes noted."""
    arrays = {index: np.asarray(value) for index, value in enumerate(values) if value is not None}
    if any(array.dtype.kind not in "buifc" for array in arrays.values()) or not arrays:
        raise TypeError(f"{name!r} cannot be stored: it must be a number or an array of numbers")
    shapes = [arrays[index].shape if index in arrays else None for index in range(len(values))]
    if len(set(shapes)) == 1:
        return np.stack(list(arrays.values())), {}
    largest = np.max([array.shape for array in arrays.values()], axis=0).astype(int)
    stack = np.full((len(values), *largest), np.nan, np.result_type(float, *arrays.values()))
    for index, array in arrays.items():
        stack[index, ...][tuple(map(slice, array.shape))] = array
    return stack, {"shapes": json.dumps(shapes)}


def read_rows(path: str, wanted: Callable[[str], bool] = bool) -> Iterator[Row]:
    """Yield each seed's variables, as they were before they were stacked."""
    variables = Contents.read(path, lambda name: name == "seed" or wanted(name)).variables
    columns = {name: v for name, v in variables.items() if "seed" in v.dims}
    shapes = {k: json.loads(v.attrs["shapes"]) for k, v in columns.items() if "shapes" in v.attrs}
    for index in range(columns["seed"].values.size):
        row = {name: variable.values[index] for name, variable in columns.items()}
        for name, each in shapes.items():
            padded = row.pop(name)
            if each[index] is not None:
                row[name] = padded[tuple(map(slice, each[index]))]
        yield row
