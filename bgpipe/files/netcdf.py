"""netCDF."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.api.tiles import Index
from bgpipe.files.measurement import Measurement, Selection
from bgpipe.files.stored import Stored
from bgpipe.model.result import Result

_LETTERS = {"time": "T", "t": "T", "channel": "C", "band": "C"}  # by a dimension's name
_LOCK = Lock()  # the library takes one thread at a time
_RANGES = {"valid_min", "valid_max", "valid_range"}


def read(path: Path, selection: Selection) -> Measurement:
    """Read one variable, named as in ``group/name``; of a result of bgpipe's, the signal."""
    import netCDF4
    import xarray as xr

    with netCDF4.Dataset(path, auto_complex=True) as file:
        variables, stated = dict(_variables(file)), file.__dict__
        # The classic format has no length check: what is cut off reads as zeros.
        stored = sum(v.size * np.dtype(v.dtype).itemsize for v in variables.values())
        if file.data_model.startswith("NETCDF3") and path.stat().st_size < stored:
            raise ValueError("it is cut short")
        coordinates = {name for v in variables.values() for name in _coordinates_of(v)}
        shapes = {name: v.shape for name, v in variables.items() if v.name not in coordinates}
        if "basis" in stated and "x" in shapes and not selection.variable:
            shapes = {"x": shapes["x"]}
        variable = variables[name := selection.pick(shapes, is_streamed=True)]
        group, dtype = variable.group(), _values(variable, (slice(1),) * variable.ndim).dtype
        values = selection.held(Stored(variable.shape, dtype, partial(_part, path, name), _LOCK))
        stated, place = stated | group.__dict__, (group.path, variable.name)

    with xr.open_datatree(path, engine="netcdf4", auto_complex=True, decode_times=False) as tree:
        array: Any = tree[place[0]][place[1]]
        is_held = isinstance(values, np.ndarray)
        array = array.copy(
            deep=False, data=values if is_held else np.broadcast_to(0, values.shape)
        ).load()
    array.attrs = {k: v for k, v in array.attrs.items() if k not in _RANGES | {"actual_range"}}
    axes = "".join(_LETTERS.get(str(dim).lower(), "Q") for dim in array.dims)
    return Measurement(
        values,
        "netcdf",
        axes if values.ndim > 2 and 2 <= axes.count("Q") < values.ndim else "",
        names=(name,),
        time=array[array.dims[0]].values if array.dims[0] in array.coords else None,
        extras={"labelled": array, "attributes": stated},
    )


def _variables(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, variable in group.variables.items():
        if np.dtype(variable.dtype).kind in "uifc":
            yield prefix + name, variable
    for name, child in group.groups.items():
        yield from _variables(child, f"{prefix}{name}/")


def _coordinates_of(variable: Any) -> list[str]:
    stated = (getattr(variable, name, "") for name in ("coordinates", "bounds"))
    return [*variable.dimensions, *" ".join(stated).split()]


def _part(path: Path, name: str, index: Index) -> NDArray:
    import netCDF4

    with netCDF4.Dataset(path, auto_complex=True) as file:
        return _values(file[name], index)


def _values(variable: Any, index: Index) -> Any:
    """Return the samples, with NaN for those that are unwritten or out of their valid range."""
    # The conventions give bytes no default fill, since all of their values are commonly used.
    marks = {*variable.ncattrs()} & (_RANGES | {"_FillValue", "missing_value"})
    variable.set_auto_mask(bool(marks) or variable.dtype.itemsize > 1)
    values = variable[index]
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return values.astype(np.result_type(values, np.float32)).filled(np.nan)


def write(path: Path, result: Result, like: Measurement) -> None:
    """Write the whole result, with the input's global attributes if it had any."""
    _dataset(result, like).to_netcdf(path, engine="netcdf4", auto_complex=True)


@contextmanager
def sink(path: Path, dtype: np.dtype[Any], like: Measurement, result: Result) -> Iterator[Any]:
    """Write all of a result but x, and yield the function that writes a part of x."""
    import netCDF4

    blank = replace(result, x=np.broadcast_to(dtype.type(0), like.data.shape))
    dataset = _dataset(blank.labelled_like(like.extras.get("labelled")), like)
    dataset.drop_vars("x").to_netcdf(path, engine="netcdf4")
    with netCDF4.Dataset(path, "a") as file:
        for dim in dataset.x.sizes.keys() - file.dimensions.keys():
            file.createDimension(dim, dataset.sizes[dim])
        x = file.createVariable("x", dtype, dataset.x.dims, fill_value=False)
        x.setncatts(dataset.x.attrs)

        def put(index: Index, values: NDArray) -> None:
            with _LOCK:
                x[index] = values

        yield put


def _dataset(result: Result, like: Measurement) -> Any:
    dataset, stated = result.to_xarray(), like.extras.get("attributes", {})
    # Where the variable has an attribute of the same name, it keeps its own.
    ours = {k: v for k, v in dataset.attrs.items() if k not in stated.keys() & dataset.x.attrs}
    dataset.attrs = stated | ours
    if like.alpha is not None:
        dims = [dim for axis, dim in enumerate(dataset.x.dims) if axis != like.channel_axis]
        dataset["alpha"] = dims, like.alpha.squeeze(like.channel_axis)
    return dataset
