"""From a user's file to a restored file: the work behind the command line and the pipeline."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe import files
from bgpipe.api import functions as api
from bgpipe.api.axes import Layout
from bgpipe.files import Measurement, output
from bgpipe.files.encoding import Encoding
from bgpipe.measurements import blur, inputs, streaming
from bgpipe.measurements.outcome import check_places, store, summarise
from bgpipe.measurements.request import Request
from bgpipe.model.result import Result

_PSF_FORMATS = ".npy", ".csv", ".tsv", ".txt", ".tif", ".tiff", ".fits", ".mat"  # that hold floats


def restore(request: Request, callback: Callable[..., object] | None = None) -> dict[str, Any]:
    """Read, restore and write; return a summary that JSON can hold."""
    _check_places(request)
    source, layout = inputs.measurement(request.input, request)
    output.check_format(request.output, source, request.dtype)
    psf, preparation = blur.kernel(request, source, layout)
    if request.save_psf:
        like = psf if isinstance(psf, np.ndarray) else np.broadcast_to(0.0, layout.slice_shape)
        output.check_format(request.save_psf, Measurement(like, "npy"), None)

    setting = streaming.setting_of(request, layout, psf)
    try:
        if streaming.is_called_for(request, layout, setting):
            recipe, summary = streaming.restore(request, source, setting, callback)
            source = replace(source, data=recipe.sample, time=None)  # which is what the plot shows
            result, stated = recipe.fitted, recipe.result(recipe.fitted.x)
        else:
            source = inputs.held(source, request)
            result, summary = _in_memory(request, source, layout, psf, callback)
            stated = result
    except ValueError as error:
        raise ValueError(f"{request.input}: {error}") from None
    labels = "".join(layout.labels[axis] for axis in stated.batch_axes)
    summary["batch"] = {"axes": labels, "shape": [layout.shape[a] for a in stated.batch_axes]}
    summary["filled"] = request.fill
    is_found = result.psf is not None and not np.array_equal(result.psf, psf)  # type: ignore[arg-type]
    if isinstance(psf, np.ndarray):
        summary |= {"psf_sum": float(psf.sum()), "psf_preparation": preparation}
    if result.psf is not None and is_found:
        summary |= {"psf_family": psf if isinstance(psf, str) else None, "psf": result.psf.tolist()}
    if result.psf is not None and request.save_psf:
        output.write(request.save_psf, Result(result.psf), Measurement(result.psf, "npy"))
    if request.plot:
        from bgpipe.figures import draw, restoration

        show_psf = is_found or bool(preparation)
        draw.render(
            lambda: restoration.overview(source, result, request.boundary, show_psf), request.plot
        )
    return summary


def _check_places(request: Request) -> None:
    sources = request.input, *request.other_files
    check_places(request.output, request.plot, *sources)
    if request.save_psf:
        if request.save_psf.suffix.lower() not in _PSF_FORMATS:
            raise ValueError(
                f"{request.save_psf}: a PSF's extension must be one of {' '.join(_PSF_FORMATS)}"
            )
        output.check_places([request.save_psf], [*sources, request.output])


def _in_memory(
    request: Request,
    source: Measurement,
    layout: Layout,
    psf: NDArray | str | None,
    callback: Callable[..., object] | None,
) -> tuple[Result, dict[str, Any]]:
    options = request.options | {
        name: getattr(request, name) for name in ("method", "basis", "levels", "noise", "fill")
    }
    options |= {"axes": layout.labels, "callback": callback}
    missing = source.data != source.data
    encoding = Encoding.of(files.format_of(request.output).name, source, request.dtype)
    if (mask := inputs.bad_samples(request.input, request, source)) is not None:
        options["mask"], missing = mask, missing | mask
    if (variances := inputs.variances(request.input, request, source)) is not None:
        if options.get("var_e") is not None:
            raise ValueError("give each sample's error or --var-e, not both")
        options["var_e"], missing = variances, missing | np.isinf(variances)
    if missing[source.rows].any() and encoding.dtype.kind in "ui" and not request.fill:
        raise ValueError(inputs.cannot_hold(request.output, encoding))

    started = perf_counter()
    y = _labelled(source) if files.format_of(request.output).name == "netcdf" else source.data
    if psf is None:
        result = api.denoise(y, **options)
    else:
        options |= {"boundary": request.boundary, "nonnegative": request.nonnegative}
        result = api.deconvolve(y, psf, **options)
    summary = summarise(request.input, request.output, result, perf_counter() - started)
    summary["missing"] = int(missing.sum())
    return result, store(summary, request.output, result, source, encoding)


def _labelled(source: Measurement) -> Any:
    """Return the data with the coordinates that a netCDF output should keep."""
    import xarray as xr

    if "labelled" in source.extras:
        return source.extras["labelled"]
    if source.time is None:
        return source.data
    coords: dict[str, Any] = {"time": source.time}
    if source.data.ndim == 2 and source.names:
        coords["channel"] = list(source.names)
    return xr.DataArray(source.data, coords, ("time", "channel")[: source.data.ndim])
