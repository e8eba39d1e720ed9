"""The job that draws one of a study's figures."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import xarray as xr

from bgpipe.figures.draw import render


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> None:
    """Draw the figure in each output's format."""
    study = xr.load_dataset(inputs[0], engine="netcdf4", auto_complex=True)
    render(lambda: resolve_name(settings["call"])(study), *map(Path, outputs))
