"""From a user's file to a restored file: the work behind the command line and the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe import files
from bgpipe.api import checks
from bgpipe.api import functions as api
from bgpipe.files import Measurement, Selection, output
from bgpipe.files.measurement import MAX_SAMPLES
from bgpipe.measurements.outcome import check_places, summarise
from bgpipe.model.convolution import gaussian_psf


@dataclass(frozen=True)
class Request:
    """What to restore and how; ``bgpipe deconvolve --help`` describes each field."""

    input: Path
    output: Path
    plot: Path | None = None
    psf: Path | None = None
    eta: float | None = None
    psf_variable: str | None = None
    flip_psf: bool = False
    normalize_psf: bool = False
    boundary: str = "unknown"
    method: str = "auto"
    basis: str = "auto"
    levels: int | None = None
    channel_axis: int | None = None
    noise: str = "auto"
    mask: Path | None = None
    fill: bool = False
    variable: str | None = None
    column: tuple[str, ...] = ()
    matrix: bool = False
    decimal: str | None = None
    max_samples: int = MAX_SAMPLES
    dtype: str | None = None
    options: dict[str, Any] = field(default_factory=dict)


def restore(request: Request, callback: Callable[..., object] | None = None) -> dict[str, Any]:
    """Read, restore and write; return a summary that JSON can hold."""
    check_places(request.output, request.plot, request.input, request.psf, request.mask)
    source = _read(request)
    output.check_format(request.output, source, request.dtype)
    stored = output.stored_type(files.format_of(request.output).name, source, request.dtype)
    missing = _missing(request, source)
    if missing.any() and stored.kind in "ui" and not request.fill:
        raise ValueError(
            f"{request.input} has {missing.sum()} missing samples, which {request.output} cannot "
            f"hold as {stored.name}; estimate them with --fill, or write floats"
        )
    psf = _psf(request, source)

    started, y = perf_counter(), source.data
    if files.format_of(request.output).name == "netcdf":
        y = _labelled(source)
    options: dict[str, Any] = request.options | {
        "method": request.method,
        "basis": request.basis,
        "levels": request.levels,
        "channel_axis": source.channel_axis,
        "noise": request.noise,
        "mask": missing if request.mask else None,
        "fill": request.fill,
        "callback": callback,
    }
    try:
        if psf is None:
            result = api.denoise(y, **options)
        else:
            result = api.deconvolve(y, psf, boundary=request.boundary, **options)
    except ValueError as error:
        raise ValueError(f"{request.input}: {error}") from None
    summary = summarise(request.input, request.output, result, perf_counter() - started)

    summary["clipped"] = output.write(request.output, result, source, request.dtype)
    summary |= {"dtype": stored.name, "missing": int(missing.sum()), "filled": request.fill}
    if psf is not None:
        summary["psf_sum"] = float(psf.sum())
    if request.plot:
        from bgpipe.figures import draw, restoration

        draw.render(
            lambda: restoration.overview(source, result, psf, request.boundary), request.plot
        )
    return summary


def _read(request: Request) -> Measurement:
    selection = Selection(
        request.variable,
        tuple(request.column),
        request.matrix,
        request.decimal,
        request.max_samples,
    )
    source = files.read(request.input, selection)
    shape, axis = source.data.shape, request.channel_axis
    if axis is not None:
        if not -len(shape) <= axis < len(shape) or len(shape) == 1:
            raise ValueError(
                f"--channel-axis {axis} does not suit {request.input}, of shape {shape}"
            )
        if source.channel_axis not in (None, axis % len(shape)):
            raise ValueError(
                f"{request.input} has channels of its own, along axis {source.channel_axis}"
            )
        return replace(source, channel_axis=axis % len(shape))
    if source.channel_axis is None and checks.looks_like_colour(shape):
        colours, alpha = np.split(source.data, [3], axis=2)
        if alpha.size and source.kind != "netcdf":
            return replace(source, data=colours, channel_axis=2, alpha=alpha)
        return replace(source, channel_axis=2)
    return source


def _missing(request: Request, source: Measurement) -> NDArray:
    missing = source.data != source.data
    if request.mask is None:
        return missing
    selection = Selection(matrix=source.data.ndim > 1, max_samples=request.max_samples)
    bad = files.read(request.mask, selection).data != 0
    return missing | checks.like(bad, missing.shape, f"the mask in {request.mask}")


def _psf(request: Request, source: Measurement) -> NDArray | None:
    shape = [n for axis, n in enumerate(source.data.shape) if axis != source.channel_axis and n > 1]
    if request.eta is not None:
        if not 0 <= request.eta <= max(shape, default=1) ** 2:
            raise ValueError(
                f"eta is a variance in pixels², and {request.eta} does not suit the data"
            )
        return gaussian_psf(request.eta, max(1, len(shape)))
    if request.psf is None:
        return None
    selection = Selection(
        request.psf_variable,
        (request.psf_variable,) if request.psf_variable else (),
        matrix=len(shape) > 1,
        decimal=request.decimal,
        max_samples=request.max_samples,
        flag="--psf-variable",
    )
    kernel = files.read(request.psf, selection)
    psf = checks.samples(kernel.data, f"the PSF in {request.psf}")
    if kernel.channel_axis is not None:
        psf, *others = np.moveaxis(psf, kernel.channel_axis, 0)
        if not all(np.array_equal(psf, other) for other in others):
            raise ValueError(f"the PSF in {request.psf} differs between channels; give a grey one")
    if psf.squeeze().ndim == len(shape) - 1 > 0:
        raise ValueError(
            f"the PSF has one dimension fewer than the data, of shape "
            f"{source.data.shape}; for a batch, name its axis with --channel-axis"
        )
    if request.normalize_psf:
        if abs(psf.sum()) <= 1e-3 * np.abs(psf).sum():
            raise ValueError(f"the PSF in {request.psf} sums to zero, so it cannot be normalised")
        psf = psf / psf.sum()
    return np.flip(psf) if request.flip_psf else psf


def _labelled(source: Measurement) -> Any:
    """Return the data with the coordinates that a netCDF output should keep."""
    import xarray as xr

    if "labelled" in source.extras or source.time is None:
        return source.extras.get("labelled", source.data)
    coords: dict[str, Any] = {"time": source.time}
    if source.data.ndim == 2 and source.names:
        coords["channel"] = list(source.names)
    return xr.DataArray(source.data, coords, ("time", "channel")[: source.data.ndim])
