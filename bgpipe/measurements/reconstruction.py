"""From a user's k-space file to an image file: the work behind ``bgpipe sense``."""

from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from bgpipe import files
from bgpipe.api import functions as api
from bgpipe.files import Measurement, Selection, output
from bgpipe.files.encoding import Encoding
from bgpipe.measurements.kspace import Scans
from bgpipe.measurements.outcome import check_places, store, summarise
from bgpipe.model.result import Result

_SECOND_SET = "Only the first set of maps was used, so whatever folds over the field of view stays."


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
    magnitude: bool = False,
    max_samples: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Read, reconstruct and write; return a summary that JSON can hold."""
    check_places(target, plot, input, maps, noise_cov)
    selection = Selection(variable, matrix=True, max_samples=max_samples)
    source = files.read(input, selection)
    scans = Scans.of(source, coil_axis, input)
    kspace, batch = scans.slices(scans.kspace), scans.batch
    shape = [n for n in scans.image_shape if n > 1]
    # The image keeps k-space's axes, where BART's tools expect it, and a NIfTI file's affine.
    extras = source.extras | {"dims": scans.image_shape[: source.data.ndim]}
    like = Measurement(
        np.zeros(shape, "f4" if magnitude else complex),
        source.kind,
        names=("image",),
        extras=extras,
    )
    if source.kind not in ("cfl", "nifti"):
        like = replace(like, extras={})
    output.check_format(target, like, None)
    each_maps, has_second_set = [None] * len(kspace), False
    if maps is not None:
        found = files.read(maps, replace(selection, variable=maps_variable, flag="--maps-variable"))
        each_maps, has_second_set = scans.maps(found, maps)  # type: ignore[assignment]
    if noise_cov is not None:
        options["noise_cov"] = np.atleast_2d(
            files.read(noise_cov, replace(selection, variable=None)).data.squeeze()
        )

    started = perf_counter()
    is_seen = [
        len(kspace) == 1 or (k.any() and (m is None or m.any()))
        for k, m in zip(kspace, each_maps, strict=True)
    ]
    if not any(is_seen):
        raise ValueError(f"{input} or its maps are all zero")
    solved = {
        k: api.sense(kspace[k], each_maps[k], **options) for k in np.flatnonzero(is_seen).tolist()
    }
    middle = list(solved)[len(solved) // 2]
    blank = replace(
        solved[middle],
        x=np.zeros_like(solved[middle].x),
        params=dict.fromkeys(solved[middle].params, np.nan),
    )
    results = [solved.get(k, blank) for k in range(len(kspace))]
    result = Result.stacked(results, batch, tuple(shape[a] for a in batch)) if batch else results[0]
    result.warnings += [_SECOND_SET] * has_second_set
    summary = summarise(input, target, result, perf_counter() - started)
    if magnitude:
        result = replace(result, x=np.abs(result.x))
        like = replace(like, data=result.x.astype("f4"))
    summary = store(summary, target, result, like, Encoding.of(files.format_of(target).name, like))
    if plot:
        from bgpipe.figures import draw, restoration

        draw.render(lambda: restoration.reconstruction(kspace[middle], solved[middle]), plot)
    return summary
