"""The pipeline's netCDF files.

They are xarray datasets, but jobs go through netCDF4 itself: importing xarray would add half to
the time that a worker takes to start.
"""

import json
import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np
from numpy.typing import NDArray

from bgpipe import __version__
from bgpipe.atomic import replacing
from bgpipe.model.result import FORMAT_VERSION
from bgpipe.study.variables import VARIABLES

_PACKAGES = ("numpy", "scipy", "numba", "PyWavelets", "netCDF4")


class Variable(NamedTuple):
    """An array with named dimensions."""

    dims: tuple[str, ...]
    values: NDArray


def provenance(job: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that say how a file was made."""
    versions = {"python": platform.python_version(), "bgpipe": __version__}
    versions |= {name: version(name) for name in _PACKAGES}
    return {
        "settings": json.dumps(job["settings"] | {"sources": job["sources"]}, sort_keys=True),
        "code_hash": job["code_hash"],
        "versions": json.dumps(versions),
    }


def write(path: str | Path, variables: dict[str, Variable], attrs: dict[str, Any]) -> None:
    """Write a file atomically; variables with no dimension become xarray's scalar coordinates."""
    with replacing(path) as partial, netCDF4.Dataset(partial, "w", auto_complex=True) as file:
        file.setncatts({"format_version": FORMAT_VERSION, **attrs})
        if scalars := [name for name, variable in variables.items() if not variable.dims]:
            file.coordinates = " ".join(scalars)
        for name, (dims, values) in variables.items():
            for dim, size in zip(dims, values.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, size)
            flags, text = values.dtype == bool, values.dtype.kind in "UO"
            # Noise does not compress; zeros and gaps do.
            hollow = values.size > 1000 and np.mean((values == 0) | (values != values)) > 0.25
            stored = file.createVariable(
                name,
                "i1" if flags else str if text else values.dtype,
                dims,
                compression="zlib" if hollow else None,
                complevel=1,
                shuffle=False,
            )
            stored[...] = values.astype(object) if text else values
            stored.setncatts(
                {"long_name": VARIABLES[name].long_name, "units": VARIABLES[name].units}
            )
            if flags:
                stored.setncattr("dtype", "bool")  # xarray's convention


def read(
    path: str | Path, wanted: Callable[[str], bool] = bool
) -> tuple[dict[str, Variable], dict[str, Any]]:
    """Return the variables whose names are wanted, and the attributes."""
    with netCDF4.Dataset(path, auto_complex=True) as file:
        file.set_auto_mask(False)
        variables = {
            name: Variable(
                stored.dimensions,
                np.asarray(stored[...], bool if "dtype" in stored.ncattrs() else None),
            )
            for name, stored in file.variables.items()
            if wanted(name)
        }
        return variables, {name: file.getncattr(name) for name in file.ncattrs()}
