"""NIfTI."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection

_MICRONS = {"meter": 1e6, "mm": 1e3, "micron": 1.0}


def read(path: Path, selection: Selection) -> Measurement:
    """Read an image, whose axes run from X to time."""
    import nibabel

    image: Any = nibabel.load(path, mmap=False)
    selection.admit(image.shape)
    unit, axes = _MICRONS.get(image.header.get_xyzt_units()[0]), "XYZTRRR"[: image.ndim]
    steps = zip(axes[:3], image.header.get_zooms(), strict=False)
    return Measurement(
        np.asarray(image.dataobj),
        "nifti",
        axes,
        spacing={axis: float(step) * (unit or 1) for axis, step in steps if step > 0},
        is_in_microns=bool(unit),
        extras={"nifti": (type(image), image.affine, image.header)},
    )


def write(path: Path, values: NDArray, like: Measurement, is_packed: bool = False) -> None:
    """Write an image, with the input's affine and header if it had them."""
    import nibabel

    if "nifti" in like.extras:
        kind, affine, header = like.extras["nifti"]
        image = kind(values, affine, header, dtype=values.dtype)
    else:
        if {"X", "Y"} <= set(like.axes):  # NIfTI has X first, and always a Z
            values, axes = (
                (values, like.axes) if {*"ZQI"} & {*like.axes} else (values[None], "Z" + like.axes)
            )
            order = [("XYZQIT" + letter).index(letter) for letter in axes]  # any other goes last
            values = values.transpose(np.argsort(order, stable=True))
        affine = np.diag([like.spacing.get(axis, 1.0) for axis in "XYZ"] + [1.0])
        image = nibabel.Nifti1Image(values, affine, dtype=values.dtype)
        image.header.set_xyzt_units("micron" if like.is_in_microns else None)
    path.write_bytes(gzip.compress(image.to_bytes(), 1, mtime=0) if is_packed else image.to_bytes())
