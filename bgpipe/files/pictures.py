"""PNG, JPEG and TIFF."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection

# ImageJ writes the µ as an escape.
_MICRONS = dict.fromkeys(("µm", "\\u00B5m", "um", "micron", "microns"), 1.0) | {
    "nm": 1e-3,
    "mm": 1e3,
}


def read_png(path: Path, selection: Selection) -> Measurement:
    """Read a PNG at its full depth; Pillow would cut 16-bit colour to 8 bits."""
    import imagecodecs
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as header:
        selection.admit((*header.size, len(header.getbands())))
        header.verify()
    pixels = imagecodecs.png_decode(path.read_bytes())
    has_alpha = pixels.ndim == 3 and pixels.shape[2] in (2, 4)
    return _coloured(pixels, "png", 2 if pixels.ndim == 3 else None, has_alpha)


def read_jpeg(path: Path, selection: Selection) -> Measurement:
    """Read a JPEG, the way up that viewers show it."""
    from PIL.ImageOps import exif_transpose
    from PIL.JpegImagePlugin import JpegImageFile

    with JpegImageFile(path) as image:
        selection.admit((*image.size, len(image.getbands())))
        pixels = np.asarray(exif_transpose(image).convert("L" if image.mode == "L" else "RGB"))
    return _coloured(pixels, "jpeg", 2 if pixels.ndim == 3 else None, False)


class _Raise(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        raise ValueError(f"it is damaged or cut short: {record.getMessage()}")


def read_tiff(path: Path, selection: Selection) -> Measurement:
    """Read a TIFF image or stack."""
    import tifffile

    # tifffile only logs a broken chain of pages, and goes on with those that it has.
    tifffile.logger().addHandler(alarm := _Raise(logging.ERROR))
    try:
        with tifffile.TiffFile(path) as file:
            stacks, page = file.series, file.pages.first
            shapes = {str(index): stack.shape for index, stack in enumerate(stacks)}
            if len(stacks) > 1 and selection.variable is None and len({*shapes.values()}) == 1:
                selection.admit((len(stacks), *stacks[0].shape))  # written page by page
                pixels, axes = np.stack([s.asarray() for s in stacks]), "Q" + stacks[0].axes
            else:
                stack = stacks[int(selection.pick(shapes))]
                pixels, axes = stack.asarray(), stack.axes
            microns = _microns(file)
            has_alpha = bool({1, 2} & {*page.extrasamples})
            if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not file.is_imagej:
                colours = (np.asarray(page.colormap).T >> 8).astype(np.uint8)
                pixels, axes = colours[pixels], axes + "S"
    finally:
        tifffile.logger().removeHandler(alarm)
    channel = next((axes.index(letter) for letter in "SC" if letter in axes), None)
    measurement = _coloured(pixels, "tiff", channel, has_alpha and "S" in axes)
    return replace(measurement, extras={"microns": microns})


def _microns(file: Any) -> tuple[float, ...]:
    """Return an ImageJ or OME file's pixel size along (z,) y and x, or nothing."""
    sizes: list[tuple[Any, Any]] = []
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        stated = {} if pixels is None else pixels.attrib
        sizes = [
            (stated.get(f"PhysicalSize{a}"), stated.get(f"PhysicalSize{a}Unit", "µm"))
            for a in "ZYX"
        ]
    elif file.is_imagej:
        stated, (x, y) = file.imagej_metadata, file.pages.first.resolution
        sizes = [
            (size, stated.get("unit")) for size in (stated.get("spacing"), y and 1 / y, x and 1 / x)
        ]
    return tuple(float(size) * _MICRONS[unit] for size, unit in sizes if size and unit in _MICRONS)


def _coloured(pixels: NDArray, kind: str, axis: int | None, has_alpha: bool) -> Measurement:
    if axis is None or not has_alpha:
        return Measurement(pixels, kind, axis)
    colours, alpha = np.split(pixels, [-1], axis)
    return Measurement(colours, kind, axis, alpha)


def write_png(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a PNG."""
    import imagecodecs

    if like.channel_axis is not None and values.ndim == 3:
        values = np.moveaxis(values, like.channel_axis, -1)
    # On photographs, run lengths compress as well as the default does, in a quarter of the time.
    strategy = imagecodecs.PNG.STRATEGY.RLE
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(values), strategy=strategy))


def write_tiff(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a TIFF, in colour if the last or the first of three axes holds colours."""
    import tifffile

    axis, options = like.channel_axis, {"photometric": "minisblack"}
    last = axis == values.ndim - 1
    if axis is not None and values.ndim > 2 and (last or axis == values.ndim - 3):
        is_rgb = like.data.shape[axis] == 3
        if is_rgb or like.alpha is not None:
            options = {
                "photometric": "rgb" if is_rgb else "minisblack",
                "planarconfig": "contig" if last else "separate",
            }
    extra = None if like.alpha is None else ["unassalpha"]
    tifffile.imwrite(path, values, extrasamples=extra, **options)  # type: ignore[arg-type]
