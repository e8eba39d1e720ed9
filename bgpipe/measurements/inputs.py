"""Reading what a restoration is given: the measurement, its axes, its mask and its errors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe import files, limits
from bgpipe.api import checks
from bgpipe.api.axes import Layout, looks_like_colour
from bgpipe.files import Measurement, Selection
from bgpipe.files.encoding import Encoding
from bgpipe.files.stored import Stored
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
        most_held=min(limits.work_space(options.memory) / 16, limits.MAX_SAMPLES),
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
            source = held(source, options)
            source = replace(source, data=source.data[..., :3], alpha=source.data[..., 3:])
    try:
        layout = Layout.of(source.data.shape, axes, options.channel_axis)
    except ValueError as error:
        said = (
            str(error).replace("channel_axis", "--channel-axis").replace("with axes", "with --axes")
        )
        raise ValueError(f"{path}: {said}") from None
    # Axes that the file itself names must be written back as they were.
    is_own = "S" in source.axes or {"imagej", "ome"} & source.extras.keys()
    return source if is_own else replace(source, axes=layout.labels), layout


def held(source: Measurement, options: Options) -> Measurement:
    """Return the measurement with its samples in memory."""
    if not isinstance(source.data, Stored):
        return source
    if source.data.size > (options.max_samples or limits.MAX_SAMPLES):
        raise ValueError(
            f"it has {source.data.size:,} samples, and these options need them all in memory; "
            "--max-samples allows that"
        )
    data, extras = source.data.whole(), dict(source.extras)
    if "labelled" in extras:
        extras["labelled"] = extras["labelled"].copy(data=data)
    return replace(source, data=data, extras=extras)


def cannot_hold(output: Path, encoding: Encoding) -> str:
    """Say that missing samples do not fit the output's type."""
    return (
        f"there are missing samples, which {output} cannot hold as {encoding.dtype.name}; "
        "estimate them with --fill, or write floats"
    )


def bad_samples(path: Path, options: Options, source: Measurement) -> NDArray | None:
    """Return where the mask is set, if there is one."""
    mask = _beside(path, options.mask, options.mask_variable, "mask", options, source)
    return None if mask is None else checks.like(mask != 0, source.data.shape, "the mask")


def variances(path: Path, options: Options, source: Measurement) -> NDArray | None:
    """Return each sample's variance, if given; it is infinite where the error is not above zero."""
    error = _beside(path, options.error, options.error_variable, "error", options, source)
    if error is None:
        return None
    variance = np.where(error > 0, np.square(error, dtype=float), np.inf)
    return checks.like(variance, source.data.shape, "the error")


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
        raise ValueError(f"there is no array called {name!r} in {path}")
    return found.data
