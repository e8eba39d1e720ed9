"""Formats that hold arrays of numbers: NumPy, MATLAB, FITS, netCDF and WAV."""

import warnings
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection

_DEFAULT_RATE = 44_100


def read_npy(path: Path, selection: Selection) -> Measurement:
    """Read a NumPy array."""
    with path.open("rb") as file:
        selection.admit(_npy_shape(file))
    return Measurement(np.load(path), "npy")


def read_npz(path: Path, selection: Selection) -> Measurement:
    """Read one array of a NumPy archive."""
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        name = selection.pick({k: _npy_shape(archive.open(v)) for k, v in members.items()})
        return Measurement(
            np.lib.format.read_array(archive.open(members[name])), "npy", names=(name,)
        )


def _npy_shape(file: IO[bytes]) -> tuple[int, ...]:
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)[0]


def write_npy(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a NumPy array."""
    with path.open("wb") as file:
        np.save(file, values)


def read_mat(path: Path, selection: Selection) -> Measurement:
    """Read one variable of a MATLAB file."""
    from scipy import io

    if io.matlab.matfile_version(path)[0] < 2:
        text = ("char", "cell", "struct", "object", "function", "sparse")
        name = selection.pick({n: shape for n, shape, kind in io.whosmat(path) if kind not in text})
        return Measurement(io.loadmat(path, variable_names=[name])[name], "mat", names=(name,))
    import h5py

    with h5py.File(path) as file:  # version 7.3 is HDF5, with the axes reversed
        numeric = {
            name: item.shape[::-1]
            for name, item in file.items()
            if isinstance(item, h5py.Dataset)
            and item.attrs.get("MATLAB_class") not in (b"char", b"cell")
        }
        values = file[name := selection.pick(numeric)][()].T
    values = values["real"] + 1j * values["imag"] if values.dtype.names else values
    return Measurement(values, "mat", names=(name,))


def write_mat(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a MATLAB file, under the input's variable name if it had one."""
    from scipy import io

    io.savemat(path, {like.names[0] if like.kind == "mat" else "x": values}, appendmat=False)


def read_fits(path: Path, selection: Selection) -> Measurement:
    """Read one image of a FITS file, by its extension's name or number."""
    from astropy.io import fits

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with fits.open(path, memmap=False) as file:
            labels = [hdu.name for hdu in file]
            by_number = (selection.variable or "").isdigit()
            images = {
                hdu.name
                if labels.count(hdu.name) == 1 and hdu.name and not by_number
                else str(index): hdu
                for index, hdu in enumerate(file)
                if hdu.is_image and hdu.shape
            }
            hdu = images[selection.pick({name: hdu.shape for name, hdu in images.items()})]
            return Measurement(np.array(hdu.data), "fits", extras={"header": hdu.header.copy()})


def write_fits(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a FITS image, with the input's header if it had one."""
    from astropy.io import fits

    header = like.extras.get("header", fits.Header()).copy()
    for stale in ("BSCALE", "BZERO", "BLANK", "CHECKSUM", "DATASUM", "DATAMIN", "DATAMAX"):
        header.remove(stale, ignore_missing=True)
    fits.PrimaryHDU(values, header).writeto(path, output_verify="silentfix+ignore")


def read_netcdf(path: Path, selection: Selection) -> Measurement:
    """Read one variable of a netCDF file; of a result of bgpipe's, the signal."""
    import xarray as xr

    options: dict[str, Any] = {"decode_times": False, "create_default_indexes": False}
    with xr.open_dataset(path, engine="netcdf4", auto_complex=True, **options) as file:
        names = ["x"] if "basis" in file.attrs and "x" in file and not selection.variable else file
        numeric = {str(n): file[n].shape for n in names if file[n].dtype.kind in "buifc"}
        array = file[name := selection.pick(numeric)].load()
        # The classic format has no length check: what is cut off reads as zeros.
        stored = sum(
            v.size * np.dtype(v.encoding["dtype"]).itemsize
            for v in file.variables.values()
            if v.dtype.kind in "uif"
        )
    with path.open("rb") as raw:
        if raw.read(3) == b"CDF" and path.stat().st_size < stored:
            raise ValueError("it is cut short")
    time = array[array.dims[0]].values if array.dims[0] in array.coords else None
    return Measurement(array.values, "netcdf", names=(name,), time=time, extras={"labelled": array})


def read_wav(path: Path, selection: Selection) -> Measurement:
    """Read a sound, with its channels along the last axis."""
    from scipy.io import wavfile

    selection.admit([path.stat().st_size // 8])  # no sample is wider
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of chunks that hold no sound
        warnings.filterwarnings("error", "Reached EOF")
        rate, samples = wavfile.read(path)
    selection.admit(samples.shape)
    time, axis = np.arange(len(samples)) / rate, 1 if samples.ndim == 2 else None
    return Measurement(samples, "wav", axis, time=time, extras={"rate": rate})


def write_wav(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a sound, at the input's rate if it had one."""
    from scipy.io import wavfile

    samples = values.T if like.channel_axis == 0 else values
    wavfile.write(path, like.extras.get("rate", _DEFAULT_RATE), samples.squeeze())
