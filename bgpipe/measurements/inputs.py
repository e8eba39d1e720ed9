"""Reading what a restoration is given: the measurement, its axes, its mask and its errors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe import files
from bgpipe.api import checks
from bgpipe.api.axes import Layout, looks_like_colour
from bgpipe.files import Measurement, Selection
from bgpipe.measurements.options import Options


def measurement(path: Path, options: Options) -> tuple[Measurement, Layout]:
    """Read the input, and say what its axes are."""
    selection = Selection(
        options.variable,
        tuple(options.column),
        options.matrix,
        options.decimal,
        options.max_samples,
        options.header,
    )
    source = files.read(path, selection)
    axes, shape = options.axes or source.axes or None, source.data.shape
    if (
        not (options.axes or source.axes.strip("QIYX"))
        and options.channel_axis is None
        and looks_like_colour(shape)
    ):
        axes = "YXS"
        if shape[2] == 4 and source.kind != "netcdf":
            source = replace(source, data=source.data[..., :3], alpha=source.data[..., 3:])
    try:
        layout = Layout.of(source.data.shape, axes, options.channel_axis)
    except ValueError as error:
        said = (
            str(error).replace("channel_axis", "--channel-axis").replace("with axes", "with --axes")
        )
        raise ValueError(f"{path}: {said}") from None
    is_own = "S" in source.axes or {"imagej", "ome"} & source.extras.keys()  # to be written back
    return source if is_own else replace(source, axes=layout.labels), layout


def bad_samples(path: Path, options: Options, source: Measurement) -> NDArray | None:
    """Return where the mask is set, if there is one."""
    mask = _beside(path, options.mask, options.mask_variable, "mask", options, source)
    return None if mask is None else mask != 0


def variances(path: Path, options: Options, source: Measurement) -> NDArray | None:
    """Return each sample's variance, if given; it is infinite where the error is not above zero."""
    error = _beside(path, options.error, options.error_variable, "error", options, source)
    return None if error is None else np.where(error > 0, np.square(error, dtype=float), np.inf)


def _beside(
    path: Path, own: Path | None, name: str | None, what: str, options: Options, source: Measurement
) -> NDArray | None:
    """Read a value for each sample, from a file of its own or from the input's."""
    if not (own or name):
        return None
    path, is_table = Path(own or path), source.kind == "table"
    selection = Selection(
        name,
        (name,) if name else (),
        source.data.ndim > 1 and not (name and is_table),
        options.decimal,
        options.max_samples,
        flag=f"--{what}-variable",
    )
    found = files.read(path, selection)
    if name and not (found.names or found.kind in ("fits", "tiff")):
        raise ValueError(f"{path} holds one array, and none called {name!r}")
    return checks.like(found.data, source.data.shape, f"the {what} in {path}")
