"""Users' files, in and out, by extension. Each format's library is imported when it is needed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from bgpipe.files import arrays, bart, fits, netcdf, nifti, omezarr, pictures, sound, tables, tiff
from bgpipe.files.measurement import Measurement, Selection, TooManySamples
from bgpipe.files.table_output import write_table
from bgpipe.limits import extension_of

__all__ = ["Measurement", "Selection", "count_samples", "format_of", "read"]


class Format(NamedTuple):
    """How a kind of file is read and written. netCDF is written by `Result.to_xarray`."""

    name: str
    read: Callable[[Path, Selection], Measurement]
    write: Callable[[Path, NDArray, Measurement], None] | None = None
    sink: Callable[..., Any] | None = None  # for writing a part at a time


def _table(delimiter: str) -> Format:
    return Format("table", tables.read_table, partial(write_table, delimiter=delimiter))


FORMATS = {
    ".png": Format("png", pictures.read_png, pictures.write_png),
    **dict.fromkeys((".tif", ".tiff"), Format("tiff", tiff.read, tiff.write, tiff.sink)),
    **dict.fromkeys(
        (".ome.tif", ".ome.tiff"),
        Format(
            "tiff", tiff.read, partial(tiff.write, is_ome=True), partial(tiff.sink, is_ome=True)
        ),
    ),
    **dict.fromkeys((".jpg", ".jpeg"), Format("jpeg", pictures.read_jpeg)),
    ".npy": Format("npy", arrays.read_npy, arrays.write_npy, arrays.npy_sink),
    **dict.fromkeys(
        (".zarr", ".ome.zarr"), Format("zarr", omezarr.read, omezarr.write, omezarr.sink)
    ),
    ".npz": Format("npz", arrays.read_npz),
    ".csv": _table(","),
    **dict.fromkeys((".tsv", ".txt", ".dat", ".xy"), _table("\t")),
    **dict.fromkeys((".nc", ".nc4"), Format("netcdf", netcdf.read)),
    ".cfl": Format("cfl", bart.read_cfl, bart.write_cfl),
    ".mat": Format("mat", arrays.read_mat, arrays.write_mat),
    ".wav": Format("wav", sound.read, sound.write),
    **dict.fromkeys((".fits", ".fit", ".fts"), Format("fits", fits.read, fits.write)),
    ".fits.gz": Format("fits", fits.read, partial(fits.write, packing="gz")),
    ".fits.fz": Format("fits", fits.read, partial(fits.write, packing="fz")),
    ".nii": Format("nifti", nifti.read, nifti.write),
    ".nii.gz": Format("nifti", nifti.read, partial(nifti.write, is_packed=True)),
}


def format_of(path: Path) -> Format:
    """Return the format that a file's extension names, in any letter case."""
    if (extension := extension_of(path).lower()) not in FORMATS:
        raise ValueError(f"{path}: the extension must be one of {' '.join(FORMATS)}")
    return FORMATS[extension]


def read(path: Path, selection: Selection | None = None) -> Measurement:
    """Read a file, or raise a ValueError that names it and the cause."""
    kind = format_of(path)
    if not (path.is_dir() if kind.name == "zarr" else path.is_file()):
        raise ValueError(f"{path}: no such file")
    try:
        return kind.read(path, selection or Selection())
    except ModuleNotFoundError as error:
        raise ValueError(f"reading {path} needs {error.name}: pip install {error.name}") from None
    except Exception as error:  # each library has exceptions of its own for a damaged file
        raise ValueError(
            f"cannot read {path} as {kind.name}: {error or type(error).__name__}"
        ) from error


def count_samples(path: Path, variable: str | None = None) -> int:
    """Return about how many samples a file holds, from its header or else from its size."""
    kind = FORMATS.get(extension_of(path).lower())
    try:  # a reader that is allowed no samples refuses at once, and says how many there are
        if kind and kind.name not in ("table", "wav"):  # their readers know only a lower bound
            kind.read(path, Selection(variable, max_samples=0))
    except TooManySamples as refusal:
        return refusal.count
    except Exception:  # reading it in earnest will say what is wrong
        pass
    return path.stat().st_size // 2  # two bytes a sample, at the least
