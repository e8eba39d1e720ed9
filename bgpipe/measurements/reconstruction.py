"""From a user's k-space file to an image file: the work behind ``bgpipe sense``."""

from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe import files
from bgpipe.api import functions as api
from bgpipe.files import Measurement, Selection, output
from bgpipe.files.measurement import MAX_SAMPLES
from bgpipe.measurements.outcome import check_places, summarise


def reconstruct(
    input: Path,
    target: Path,
    *,
    plot: Path | None = None,
    maps: Path | None = None,
    noise_cov: Path | None = None,
    variable: str | None = None,
    maps_variable: str | None = None,
    coil_axis: int | None = None,
    max_samples: int = MAX_SAMPLES,
    **options: Any,
) -> dict[str, Any]:
    """Read, reconstruct and write; return a summary that JSON can hold."""
    check_places(target, plot, input, maps, noise_cov)
    selection = Selection(variable, matrix=True, max_samples=max_samples)
    source = files.read(input, selection)
    kspace = _by_coil(source, coil_axis, input)
    like = replace(source, data=kspace[0].astype(complex), names=("image",))
    if source.kind == "cfl":  # BART's tools expect the image on the axes that k-space had
        dims = [1 if axis == 3 else n for axis, n in enumerate(source.data.shape)]
        like = replace(like, extras={"dims": dims})
    output.check_format(target, like, None)
    if maps is not None:
        found = files.read(maps, replace(selection, variable=maps_variable, flag="--maps-variable"))
        options["maps"] = _by_coil(found, coil_axis, maps)
    if noise_cov is not None:
        options["noise_cov"] = np.atleast_2d(
            files.read(noise_cov, replace(selection, variable=None)).data.squeeze()
        )

    started = perf_counter()
    result = api.sense(kspace, **options)
    summary = summarise(input, target, result, perf_counter() - started)
    output.write(target, result, like)
    if plot:
        from bgpipe.figures import draw, restoration

        draw.render(lambda: restoration.reconstruction(kspace, result), plot)
    return summary | {"dtype": "complex", "clipped": 0}


def _by_coil(source: Measurement, axis: int | None, path: Path) -> NDArray:
    """Return (coil, y, x). BART keeps coils on axis 3; elsewhere they are on the shortest axis."""
    data = source.data
    long = [a for a, n in enumerate(data.shape) if n > 1]
    if axis is None and source.kind == "cfl":
        data, axis = data.reshape(data.shape + (1,) * (4 - data.ndim)), 3
    elif axis is None and len(long) == 3:
        axis = min(long, key=data.shape.__getitem__)
    elif axis is None:
        data, axis = data[None], 0
    if not -data.ndim <= axis < data.ndim:
        raise ValueError(f"--coil-axis {axis} does not suit {path}, of shape {data.shape}")
    data = np.moveaxis(data, axis, 0)
    plane = [n for n in data.shape[1:] if n > 1]
    if len(plane) != 2:
        raise ValueError(
            f"{path} must hold one 2-D slice for each coil; its shape is {source.data.shape}"
        )
    return data.reshape(len(data), *plane)
