"""Restoring a file tile by tile, within a budget of memory."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe import files, limits
from bgpipe.api import large, posing
from bgpipe.api.axes import Layout
from bgpipe.api.recipe import Recipe
from bgpipe.api.tiles import Index
from bgpipe.files import Measurement, output
from bgpipe.files.encoding import Encoding
from bgpipe.kernels import threads
from bgpipe.measurements import inputs
from bgpipe.measurements.outcome import summarise, with_storage
from bgpipe.measurements.request import Request

_AT_ONCE = 2  # tiles that the budget must hold, so that two threads can work


def setting_of(request: Request, layout: Layout, psf: NDArray | str | None) -> posing.Setting:
    """Return the request as the tiles take it."""
    boundary = "periodic" if psf is None else request.boundary
    return posing.Setting(
        psf,
        request.basis,
        request.levels,
        boundary,
        None,
        layout.labels,
        request.noise,
        request.nonnegative,
    )


def is_called_for(request: Request, layout: Layout, setting: posing.Setting) -> bool:
    """Say whether the whole would pass the budget, and tiles can take its place."""
    slice_size, size = int(np.prod(layout.slice_shape)), int(np.prod(layout.shape))
    needed = _bytes(layout, setting) * slice_size + limits.HELD_BYTES * (size - slice_size)
    return (
        needed > limits.work_space(request.memory)
        and not (request.error or request.error_variable)
        and Recipe.applies(setting, request.method, request.options)
    )


def restore(
    request: Request,
    source: Measurement,
    setting: posing.Setting,
    callback: Callable[..., object] | None,
) -> tuple[Recipe, dict[str, Any]]:
    """Write the output; return what was fitted, and the summary."""
    layout, started = setting.layout(source.data.shape), perf_counter()
    read = large.reader(source.data, inputs.bad_samples(request.input, request, source))
    recipe = Recipe.of(read, layout, setting, request.fill, request.options)
    # The tiles depend on the budget alone, so that the result does not depend on the cores.
    room = int(limits.work_space(request.memory) / _bytes(layout, setting))
    tiling = recipe.tiling(min(room // _AT_ONCE, limits.TILE))
    outer = np.minimum(np.add(tiling.steps, 2 * np.array(tiling.halos)), layout.shape)
    workers = max(room // int(np.prod(outer[list(layout.signal)])), 1)

    typical = np.nan_to_num(recipe.sample, nan=np.nanmedian(recipe.sample))
    kind = files.format_of(request.output).name
    encoding = Encoding.of(
        kind, replace(source, data=typical.astype(source.data.dtype)), request.dtype
    )
    tallies: list[tuple[int, int]] = []
    with output.sink(request.output, recipe.result(None), source, encoding, tiling.steps) as put:

        def write(index: Index, x: NDArray) -> None:
            if (missing := int(np.count_nonzero(np.isnan(x)))) and encoding.dtype.kind in "ui":
                raise ValueError(inputs.cannot_hold(request.output, encoding))
            values, clipped = encoding(x)
            tallies.append((missing, clipped))
            put(index, values)

        large.each_tile(recipe, tiling, read, write, min(workers, threads.count()), callback)
    missing, clipped = np.sum(tallies, axis=0).tolist()
    summary = summarise(
        request.input, request.output, recipe.result(recipe.fitted.x), perf_counter() - started
    )
    summary |= {"shape": list(layout.shape), "tiles": len(tallies), "missing": missing}
    return recipe, with_storage(summary, encoding, clipped, recipe.fitted.x)


def _bytes(layout: Layout, setting: posing.Setting) -> int:
    ndim = max(sum(n > 1 for n in layout.slice_shape), 1)
    return limits.WORKING_BYTES[ndim, setting.psf is not None]
