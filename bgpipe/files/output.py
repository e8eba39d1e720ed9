"""Writing a result to a user's file, and checking beforehand that it can be done."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.atomic import replacing
from bgpipe.files import Measurement, bart, format_of
from bgpipe.model.result import Result

_TYPES = {
    "png": ("uint8", "uint16"),
    "wav": ("uint8", "int16", "int32", "float32", "float64"),
    "netcdf": (),
}


def check_places(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    taken = {path.resolve(): path for path in inputs}
    for path in outputs:
        for resolved, other in taken.items():
            if resolved == path.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise ValueError(f"{path} would overwrite {other}; choose another name")
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        try:
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None
        taken[path.resolve()] = path


def check_format(path: Path, like: Measurement, dtype: str | None) -> None:
    """Refuse an output format that cannot hold the result."""
    kind, shape, axis = format_of(path), list(like.data.shape), like.channel_axis
    if kind.write is None and kind.name != "netcdf":
        raise ValueError(
            f"cannot write {path}: {kind.name} is for input only; try .png, .tif or .npy"
        )
    if dtype is not None and dtype not in _TYPES.get(kind.name, (dtype,)):
        raise ValueError(f"cannot write {path}: {kind.name} does not take --dtype {dtype}")
    plane = [n for a, n in enumerate(shape) if axis is None or a != axis % len(shape)]
    fits = {
        "png": len(shape) == 2 or (len(plane) == 2 and axis is not None and shape[axis] <= 4),
        "tiff": len(shape) >= 2,
        "table": len(shape) <= 2,
        "wav": len(shape) <= 2 and sum(n > 1 for n in plane) <= 1,
    }
    if not fits.get(kind.name, True) or (
        like.data.dtype.kind == "c" and kind.name in (*fits, "fits")
    ):
        raise ValueError(
            f"cannot write {path}: {kind.name} does not hold {like.data.dtype.name} data of shape "
            f"{tuple(shape)}; try .npy or .nc"
        )


def write(path: Path, result: Result, like: Measurement, dtype: str | None = None) -> int:
    """Write a result atomically, and return how many values had to be clipped."""
    kind, clipped = format_of(path), 0
    with replacing(path.resolve()) as partial:
        if kind.write is None:
            dataset = result.to_xarray()
            if like.alpha is not None:
                dims = [*dataset.x.dims]
                del dims[like.channel_axis or 0]
                dataset["alpha"] = dims, like.alpha.squeeze(like.channel_axis)
            dataset.to_netcdf(partial, engine="netcdf4", auto_complex=True)
        else:
            values, clipped = _encode(result.x, stored_type(kind.name, like, dtype), like)
            kind.write(partial, values, like)
        if kind.name == "cfl":
            with replacing(bart.header_of(path)) as header:
                header.write_text(bart.header_text(result.x, like))
    return clipped


def stored_type(kind: str, like: Measurement, dtype: str | None) -> np.dtype[Any]:
    """Return the type to store. PNG is integer; TIFF and WAV keep the type of their own kind."""
    source = like.data.dtype.newbyteorder("=")
    if dtype is not None:
        return np.dtype(dtype)
    if kind == "png":
        deep = source == np.uint16 or np.nanmax(like.data) > 255
        return np.dtype(np.uint16 if deep else np.uint8)
    if kind in ("tiff", "wav") and kind == like.kind and source.kind != "b":
        return source
    if kind == "wav" or (kind in ("tiff", "fits") and np.can_cast(source, np.float32)):
        return np.dtype(np.float32)
    return np.result_type(source, np.float64)


def _encode(values: NDArray, stored: np.dtype[Any], like: Measurement) -> tuple[NDArray, int]:
    clipped = 0
    if stored.kind in "ui":
        limits, values = np.iinfo(stored), np.rint(values)
        clipped = int(np.count_nonzero((values < limits.min) | (values > limits.max)))
        values = np.clip(values, limits.min, np.nextafter(limits.max + 1.0, 0))
    if like.alpha is not None:
        values = np.concatenate([values, like.alpha], like.channel_axis)
    return values.astype(stored), clipped
