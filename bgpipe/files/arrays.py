"""Formats that hold plain arrays: NumPy's and MATLAB's."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection
from bgpipe.files.stored import Raw


def read_npy(path: Path, selection: Selection) -> Measurement:
    """Read a NumPy array."""
    with path.open("rb") as file:
        (shape, is_fortran, dtype), offset = _npy_header(file), file.tell()
    selection.admit(shape, is_streamed=True)
    if prod(shape) <= selection.most_held or dtype.kind not in "buif":
        selection.admit(shape)
        return Measurement(np.load(path), "npy")
    return Measurement(Raw(path, offset, shape, dtype).stored(is_fortran), "npy")


@contextmanager
def npy_sink(path: Path, dtype: np.dtype[Any], like: Measurement, _: Any) -> Iterator[Any]:
    """Make a NumPy file, and yield the function that writes a part of it."""
    header = {"descr": dtype.str, "fortran_order": False, "shape": like.data.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        offset = file.tell()
    yield Raw(path, offset, like.data.shape, dtype).write


def read_npz(path: Path, selection: Selection) -> Measurement:
    """Read one array of a NumPy archive."""
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        name = selection.pick({k: _npy_header(archive.open(v))[0] for k, v in members.items()})
        return Measurement(
            np.lib.format.read_array(archive.open(members[name])), "npy", names=(name,)
        )


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)


def write_npy(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a NumPy array."""
    with npy_sink(path, values.dtype, Measurement(values, "npy"), None) as put:
        put((slice(None),) * values.ndim, values)


def read_mat(path: Path, selection: Selection) -> Measurement:
    """Read one variable of a MATLAB file. A struct's field is named as in ``scan.image``."""
    from scipy import io

    if io.matlab.matfile_version(path)[0] == 2:
        return _read_hdf5_mat(path, selection)
    listed, text = io.whosmat(path), ("char", "cell", "struct", "object", "function", "sparse")
    shapes = {name: shape for name, shape, kind in listed if kind not in text}
    fields: dict[str, NDArray] = {}
    structs = [name for name, _, kind in listed if kind == "struct"]
    if structs and selection.variable not in shapes:  # fields are listed only by loading them
        selection.admit([path.stat().st_size // 16])
        loaded = io.loadmat(path, variable_names=structs)
        fields = dict(pair for name in structs for pair in _fields(name, loaded[name]))
    name = selection.pick(shapes | {name: values.shape for name, values in fields.items()})
    values = fields[name] if name in fields else io.loadmat(path, variable_names=[name])[name]
    return Measurement(values, "mat", names=(name,))


def _fields(name: str, value: Any) -> Iterator[tuple[str, NDArray]]:
    if isinstance(value, np.ndarray) and value.dtype.kind in "buifc":
        yield name, value
    elif isinstance(value, np.ndarray):
        for field, (index, record) in product(value.dtype.names or (), enumerate(value.flat, 1)):
            yield from _fields(f"{name}{f'({index})' * (value.size > 1)}.{field}", record[field])


def _read_hdf5_mat(path: Path, selection: Selection) -> Measurement:
    """Read version 7.3, which is HDF5 with the axes reversed."""
    import h5py

    shapes = {}

    def note(name: str, item: Any) -> None:
        is_text = item.attrs.get("MATLAB_class") in (b"char", b"cell")
        if isinstance(item, h5py.Dataset) and not (
            is_text or item.dtype == object or name[0] == "#"
        ):
            shapes[name.replace("/", ".")] = item.shape[::-1]

    with h5py.File(path) as file:
        file.visititems(note)
        values = file[(name := selection.pick(shapes)).replace(".", "/")][()].T
    values = values["real"] + 1j * values["imag"] if values.dtype.names else values
    return Measurement(values, "mat", names=(name,))


def write_mat(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a MATLAB file, under the input's variable name if it had one."""
    from scipy import io

    contents: Any = values
    for name in reversed(like.names[0].split(".") if like.kind == "mat" else ["x"]):
        contents = {name.partition("(")[0]: contents}
    io.savemat(path, contents, appendmat=False, long_field_names=True)
