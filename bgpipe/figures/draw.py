"""Writing a figure, and the job that draws one."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bgpipe.atomic import replacing
from bgpipe.figures.style import RC


def render(draw: Callable[[], Figure], *paths: Path) -> None:
    """Draw a figure in the common style, and write it atomically in each path's format."""
    with matplotlib.rc_context(RC):
        figure = draw()
        for path in paths:
            with replacing(path) as partial:
                figure.savefig(partial, format=path.suffix[1:].lower())
            figure.set_layout_engine("none")  # the layout is slow, and is now settled


def run(job: dict[str, Any]) -> None:
    """Draw a study's figure as PDF and PNG."""
    import xarray as xr

    study, path = xr.load_dataset(job["inputs"][0], engine="netcdf4"), Path(job["output"])
    render(lambda: resolve_name(job["settings"]["call"])(study), path.with_suffix(".pdf"), path)
