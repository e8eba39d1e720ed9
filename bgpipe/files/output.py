"""Writing a result to a user's file, and checking beforehand that it can be done."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe.api.tiles import Index
from bgpipe.atomic import replacing
from bgpipe.files import Measurement, bart, format_of, netcdf, omezarr
from bgpipe.files.encoding import Encoding
from bgpipe.model.result import Result

_LONGEST_NAME = 255
_TYPES = {
    "png": ("uint8", "uint16"),
    "wav": ("uint8", "int16", "int32", "float32", "float64"),
    "ImageJ": ("uint8", "uint16", "int16", "float32"),
    "netcdf": (),
}


def check_places(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    taken = {path.resolve(): path for path in inputs}
    for path in outputs:
        if len(os.fsencode(path.name)) > _LONGEST_NAME:
            raise ValueError(f"cannot write {path}: its name is over {_LONGEST_NAME} bytes long")
        for resolved, other in taken.items():
            if resolved == path.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise ValueError(f"{path} would overwrite {other}; choose another name")
            if path.resolve() in resolved.parents or resolved in path.resolve().parents:
                raise ValueError(f"one of {path} and {other} lies inside the other")
        if path.is_dir() and not (path.suffix.lower() == ".zarr" and omezarr.is_store(path)):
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
    flavour = "ImageJ" if kind.name == "tiff" and "imagej" in like.extras else kind.name
    if dtype is not None and dtype not in _TYPES.get(flavour, (dtype,)):
        raise ValueError(f"cannot write {path}: {flavour} does not take --dtype {dtype}")
    plane = [n for a, n in enumerate(shape) if a != axis]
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


def write(path: Path, result: Result, like: Measurement, encoding: Encoding | None = None) -> int:
    """Write a result atomically, and return how many values had to be clipped."""
    kind, clipped = format_of(path), 0
    with writing(path) as partial:
        if kind.write is None:
            netcdf.write(partial, result, like)
        else:
            encode = encoding or Encoding.of(kind.name, like)
            values, clipped = encode(result.x if like.rows is None else result.x[like.rows])
            if like.alpha is not None:
                values = np.concatenate([values, encode(like.alpha)[0]], like.channel_axis)
            kind.write(partial, values, like)
        if kind.name == "cfl":
            with replacing(bart.header_of(path)) as header:
                header.write_text(bart.header_text(result.x, like))
    return clipped


@contextmanager
def sink(
    path: Path, result: Result, like: Measurement, encoding: Encoding, chunks: tuple[int, ...]
) -> Iterator[Callable[[Index, NDArray], None]]:
    """Yield the function that stores a part of the encoded x. The file appears once it is whole."""
    kind = format_of(path)
    if like.alpha is not None or like.rows is not None or not (kind.sink or kind.name == "netcdf"):
        x = np.empty(like.data.shape, encoding.dtype)
        yield x.__setitem__
        alpha = None if like.alpha is None else encoding(like.alpha)[0]
        labelled = replace(result, x=x).labelled_like(like.extras.get("labelled"))
        write(path, labelled, replace(like, alpha=alpha), Encoding(encoding.dtype))
        return
    make, layout = (kind.sink, chunks) if kind.sink else (netcdf.sink, result)
    with writing(path) as partial, make(partial, encoding.dtype, like, layout) as put:  # type: ignore[arg-type]
        yield put


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a draft that becomes the file if all goes well; a failure names the file."""
    try:
        with replacing(path.resolve()) as partial:
            yield partial
    except (OSError, RuntimeError) as error:  # the second is how netCDF says that the disk is full
        raise OSError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
