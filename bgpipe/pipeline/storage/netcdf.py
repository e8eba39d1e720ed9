"""The pipeline's netCDF files.

They are xarray datasets, but jobs go through netCDF4 itself: importing xarray would add half to
the time that a job takes to start.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np
from numpy.typing import NDArray

from bgpipe.atomic import replacing
from bgpipe.model.result import FORMAT_VERSION


class Variable(NamedTuple):
    """An array with named dimensions; with none, it is a scalar coordinate."""

    dims: tuple[str, ...]
    values: NDArray
    attrs: dict[str, Any]


@dataclass
class Contents:
    """What a file holds."""

    variables: dict[str, Variable]
    attrs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str | Path, wanted: Callable[[str], bool] = bool) -> "Contents":
        """Return a file's attributes, and the variables whose names are wanted."""
        with netCDF4.Dataset(path, auto_complex=True) as file:
            file.set_auto_mask(False)
            variables = {}
            for name, stored in file.variables.items():
                if wanted(name):
                    attrs = dict(stored.__dict__)
                    values = np.asarray(stored[...], attrs.pop("dtype", None))
                    variables[name] = Variable(stored.dimensions, values, attrs)
            return cls(variables, dict(file.__dict__))

    def write(self, path: str | Path, **attrs: str) -> None:
        """Write the file atomically, with these attributes besides its own."""
        with replacing(path) as partial, netCDF4.Dataset(partial, "w", auto_complex=True) as file:
            file.setncatts({"format_version": FORMAT_VERSION, **self.attrs, **attrs})
            if scalars := [name for name, variable in self.variables.items() if not variable.dims]:
                file.coordinates = " ".join(scalars)
            for name, variable in self.variables.items():
                _add(file, name, variable)


def _add(file: netCDF4.Dataset, name: str, variable: Variable) -> None:
    dims, values, attrs = variable
    for dim, size in zip(dims, values.shape, strict=True):
        if dim not in file.dimensions:
            file.createDimension(dim, size)
    flags, text = values.dtype == bool, values.dtype.kind in "UO"
    # Noise does not compress; zeros and gaps do.
    is_mostly_empty = (
        values.size > 1000 and not text and np.mean((values == 0) | (values != values)) > 0.25
    )
    stored = file.createVariable(
        name,
        "i1" if flags else str if text else values.dtype,
        dims,
        compression="zlib" if is_mostly_empty else None,
        complevel=1,
        shuffle=False,
    )
    stored[...] = values.astype(object) if text else values
    stored.setncatts(attrs | ({"dtype": "bool"} if flags else {}))  # xarray's convention
