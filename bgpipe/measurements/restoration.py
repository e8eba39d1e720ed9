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
from bgpipe.measurements.blur import Blur
from bgpipe.measurements.outcome import check_places, summarise
from bgpipe.model.result import Result

_PSF_FORMATS = ".npy", ".csv", ".tsv", ".txt", ".tif", ".tiff", ".fits", ".mat"  # that hold floats


@dataclass(frozen=True)
class Request(Blur):
    """What to restore and how; ``bgpipe deconvolve --help`` describes each field."""

    input: Path
    output: Path
    plot: Path | None = None
    save_psf: Path | None = None
    nonnegative: bool | str = "auto"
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

    @property
    def selection(self) -> Selection:
        """Which part of the input to read."""
        return Selection(
            self.variable, tuple(self.column), self.matrix, self.decimal, self.max_samples
        )


def restore(request: Request, callback: Callable[..., object] | None = None) -> dict[str, Any]:
    """Read, restore and write; return a summary that JSON can hold."""
    sources = request.input, request.psf_file, request.mask
    check_places(request.output, request.plot, *sources)
    if request.save_psf:
        if request.save_psf.suffix.lower() not in _PSF_FORMATS:
            raise ValueError(
                f"{request.save_psf}: a PSF's extension must be one of {' '.join(_PSF_FORMATS)}"
            )
        output.check_places([request.save_psf], filter(None, [*sources, request.output]))
    source = _read(request)
    output.check_format(request.output, source, request.dtype)
    stored = output.stored_type(files.format_of(request.output).name, source, request.dtype)
    missing = _missing(request, source)
    if missing.any() and stored.kind in "ui" and not request.fill:
        raise ValueError(
            f"{request.input} has {missing.sum()} missing samples, which {request.output} cannot "
            f"hold as {stored.name}; estimate them with --fill, or write floats"
        )
    psf, preparation = request.kernel(source, request.selection)
    if request.save_psf:  # a PSF has as many axes as one channel
        like = (
            source.data if source.channel_axis is None else source.data.take(0, source.channel_axis)
        )
        output.check_format(request.save_psf, Measurement(like, "npy"), None)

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
            result = api.deconvolve(
                y, psf, boundary=request.boundary, nonnegative=request.nonnegative, **options
            )
    except ValueError as error:
        raise ValueError(f"{request.input}: {error}") from None
    summary = summarise(request.input, request.output, result, perf_counter() - started)

    summary["clipped"] = output.write(request.output, result, source, request.dtype)
    summary |= {"dtype": stored.name, "missing": int(missing.sum()), "filled": request.fill}
    is_found = result.psf is not None and not np.array_equal(result.psf, psf)  # type: ignore[arg-type]
    if isinstance(psf, np.ndarray):
        summary |= {"psf_sum": float(psf.sum()), "psf_preparation": preparation}
    if result.psf is not None and is_found:
        summary |= {"psf_family": psf if isinstance(psf, str) else None, "psf": result.psf.tolist()}
    if result.psf is not None and request.save_psf:
        _save_psf(request.save_psf, result.psf)
    if request.plot:
        from bgpipe.figures import draw, restoration

        draw.render(
            lambda: restoration.overview(
                source, result, request.boundary, is_found or bool(preparation)
            ),
            request.plot,
        )
    return summary


def _read(request: Request) -> Measurement:
    source = files.read(request.input, request.selection)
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


def _save_psf(path: Path, psf: NDArray) -> None:
    output.write(path, Result(psf), Measurement(psf, "npy"))


def _labelled(source: Measurement) -> Any:
    """Return the data with the coordinates that a netCDF output should keep."""
    import xarray as xr

    if "labelled" in source.extras or source.time is None:
        return source.extras.get("labelled", source.data)
    coords: dict[str, Any] = {"time": source.time}
    if source.data.ndim == 2 and source.names:
        coords["channel"] = list(source.names)
    return xr.DataArray(source.data, coords, ("time", "channel")[: source.data.ndim])
