"""The job that draws one figure."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from bgpipe.atomic import replacing
from bgpipe.figures.style import RC


def save(figure: Figure, path: Path) -> None:
    """Write a figure atomically, in the format that its extension names."""
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())


def run(job: dict[str, Any]) -> None:
    """Draw the figure as PNG and PDF."""
    study = xr.load_dataset(job["inputs"][0], engine="netcdf4")
    with matplotlib.rc_context(RC):
        figure = resolve_name(job["settings"]["call"])(study)
        save(figure, Path(job["output"]).with_suffix(".pdf"))
        figure.set_layout_engine("none")  # the layout is slow, and is now settled
        save(figure, Path(job["output"]))
