"""TIFF, in its plain, ImageJ and OME flavours."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.files import ome
from bgpipe.files.measurement import Measurement, Selection
from bgpipe.files.pictures import upright, with_alpha_apart
from bgpipe.files.stored import Raw, Stored
from bgpipe.limits import MAX_SAMPLES

_READABLE = "MINISBLACK", "MINISWHITE", "RGB", "PALETTE"
_PREMULTIPLIED, _STRAIGHT = 1, 2  # the kinds of alpha
_PER_INCH = {2: 1.0, 3: 2.54}  # by the resolution's unit
_CLASSIC = 2**32 - 2**27  # bytes of pixels that leave room for the tags in a TIFF of 32-bit offsets


class _Raise(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        raise ValueError(f"it is damaged or cut short: {record.getMessage()}")


def read(path: Path, selection: Selection) -> Measurement:
    """Read an image or a stack, as a viewer shows it. Series of one shape are read together."""
    import tifffile

    # tifffile only logs a broken chain of pages, and goes on with those that it has.
    tifffile.logger().addHandler(alarm := _Raise(logging.ERROR))
    try:
        with tifffile.TiffFile(path) as file:
            shapes = {str(index): stack.shape for index, stack in enumerate(file.series)}
            if len(shapes) > 1 and selection.variable is None and len({*shapes.values()}) == 1:
                selection.admit((len(shapes), *shapes["0"]))
                chosen = list(range(len(shapes)))
            else:
                chosen = [int(selection.pick(shapes, is_streamed=True))]
            first = file.series[chosen[0]]
            if len(chosen) > 1:
                pixels = np.stack([file.series[k].asarray() for k in chosen])
            elif first.size > selection.most_held and _can_stream(first):
                pixels = _left_in_file(path, file, chosen[0])
            else:
                selection.admit(first.shape)
                pixels = first.asarray()
            return _as_shown(_described(pixels, file, chosen), first.keyframe)
    finally:
        tifffile.logger().removeHandler(alarm)


def _can_stream(series: Any) -> bool:
    """Say whether samples are shown as they are stored, and can be reached a part at a time."""
    page = series.keyframe
    is_plain = page.photometric.name in ("MINISBLACK", "RGB") or series.kind == "imagej"
    is_plain &= not any(page.extrasamples) and page.tags.valueof("Orientation", 1) == 1
    return is_plain and (
        series.dataoffset is not None or series.size > MAX_SAMPLES or bool(find_spec("zarr"))
    )


def _left_in_file(path: Path, file: Any, index: int) -> Any:
    import tifffile

    series = file.series[index]
    if series.dataoffset is not None:
        return Raw(
            path, series.dataoffset, series.shape, series.dtype.newbyteorder(file.byteorder)
        ).stored()
    import zarr

    array = zarr.open_array(tifffile.imread(path, aszarr=True, series=index, level=0), mode="r")
    return Stored(series.shape, series.dtype, array.__getitem__)  # type: ignore[arg-type]


def _described(pixels: NDArray, file: Any, chosen: list[int]) -> Measurement:
    first = file.series[chosen[0]]
    page, axes = first.keyframe, first.axes
    is_decoded = page.photometric.name == "YCBCR" and "JPEG" in page.compression.name
    if page.photometric.name not in _READABLE and not is_decoded:
        name = page.photometric.name.replace("SEPARATED", "CMYK")
        raise ValueError(f"its colours are {name}; save it as RGB or as grey")
    if len(chosen) > 1:  # stage positions, or else a volume that was written page by page
        axes = ("R" if file.is_ome or {*axes} - {*"YXS"} else "Q") + axes

    extras = {"icc": page.iccprofile, "is_rgb": page.photometric.name in ("RGB", "YCBCR")}
    if "XResolution" in page.tags and "YResolution" in page.tags:
        extras["resolution"] = page.tags["XResolution"].value, page.tags["YResolution"].value
        extras["unit"] = page.resolutionunit
        if per_inch := _PER_INCH.get(page.resolutionunit):
            extras["dpi"] = tuple(per_inch * n for n in page.resolution)
    spacing, unit = {}, None
    if file.is_ome and first.kind == "ome":
        extras["ome"] = file.ome_metadata, chosen
        spacing, unit = ome.spacing(file.ome_metadata, chosen[0]), 1.0
    elif file.is_imagej:
        stated, (x, y) = file.imagej_metadata, page.resolution
        extras |= {"imagej": stated, "colormap": page.colormap, "text": page.description}
        steps = {"Z": stated.get("spacing"), "Y": y and 1 / y, "X": x and 1 / x}
        unit = ome.MICRONS.get(stated.get("unit"))
        units = {a: ome.MICRONS.get(stated.get(f"{a.lower()}unit"), unit) or 1 for a in steps}
        spacing = {axis: abs(step) * units[axis] for axis, step in steps.items() if step}
    return Measurement(
        pixels, "tiff", axes, spacing=spacing, is_in_microns=bool(unit), extras=extras
    )


def _as_shown(stack: Measurement, page: Any) -> Measurement:
    """Apply the tags that say how samples are displayed."""
    pixels, kind = stack.data, page.photometric.name
    if kind == "MINISWHITE":
        if pixels.dtype.kind not in "bu":
            raise ValueError(f"its {pixels.dtype} samples are stored as a negative (MinIsWhite)")
        white = pixels.dtype.type(2**page.bitspersample - 1)
        stack = replace(stack, data=pixels ^ white)
        if page.extrasamples:  # opacity is not inverted
            extra = (slice(None),) * stack.axes.index("S") + (slice(1, None),)
            stack.data[extra] = pixels[extra]
    elif kind == "PALETTE" and "imagej" not in stack.extras:  # whose palette is a mere tint
        colours = np.asarray(page.colormap).T
        # Palettes hold 16 bits, but most are 8-bit colours times 1, 256 or 257.
        if colours.max() < 256 or not (np.any(colours % 257) and np.any(colours % 256)):
            colours = (colours >> 8 * (colours.max() > 255)).astype(np.uint8)
        stack = replace(stack, data=colours[pixels * np.uint8(1)], axes=stack.axes + "S")
        stack.extras["is_rgb"] = True
    if not {"imagej", "ome"} & stack.extras.keys():  # whose viewers never turn a picture
        stack = upright(stack, int(page.tags.valueof("Orientation", 1)))
    if "S" not in stack.axes or page.extrasamples[-1:] not in ((_PREMULTIPLIED,), (_STRAIGHT,)):
        return stack
    stack = with_alpha_apart(stack)
    if page.extrasamples[-1] == _PREMULTIPLIED and stack.alpha is not None:
        is_float = pixels.dtype.kind == "f"
        opaque = 1 if is_float else np.iinfo(pixels.dtype).max
        colours = stack.data * (opaque / np.where(stack.alpha, stack.alpha, np.inf))
        colours = colours if is_float else np.rint(colours).clip(max=opaque)
        stack = replace(stack, data=colours.astype(pixels.dtype))
    return stack


def write(path: Path, values: NDArray, like: Measurement, is_ome: bool = False) -> None:
    """Write a TIFF of the input's flavour, with its axes and its calibration."""
    with sink(path, values.dtype, like, values.shape, is_ome, values.shape) as put:
        put((slice(None),) * values.ndim, values)


@contextmanager
def sink(
    path: Path,
    dtype: np.dtype[Any],
    like: Measurement,
    _: Any,
    is_ome: bool = False,
    shape: tuple[int, ...] = (),
) -> Iterator[Any]:
    """Make such a file, and yield the function that writes a part of it."""
    import tifffile

    shape = shape or like.data.shape
    if "X" not in like.axes and like.channel_axis == len(shape) - 1 == 2:
        like = replace(like, axes="YXS")
    told = _options(shape, dtype, like, is_ome)
    told["bigtiff"] = prod(shape) * dtype.itemsize > _CLASSIC and "imagej" not in told
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*truncating ImageJ")  # as ImageJ does past 4 GB
        place = tifffile.imwrite(path, shape=shape, dtype=dtype, returnoffset=True, **told)
    if "imagej" in told:  # tifffile adds defaults of its own
        tifffile.tiffcomment(path, like.extras["text"].encode())
    assert place is not None
    yield Raw(path, place[0], shape, dtype).write


def _options(
    shape: tuple[int, ...], dtype: np.dtype, like: Measurement, is_ome: bool
) -> dict[str, Any]:
    """Return what tifffile needs to be told."""
    axes, extras = like.axes, like.extras
    samples = axes.find("S")
    has_samples = (
        samples >= max(len(shape) - 3, 0) and samples != len(shape) - 2 and shape[samples] > 1
    )
    is_rgb = has_samples and extras.get("is_rgb", like.data.shape[samples] == 3)
    told: dict[str, Any] = {
        "photometric": "rgb" if is_rgb else "minisblack",
        "iccprofile": extras.get("icc"),
    }
    if has_samples:
        others = like.data.shape[samples] - (3 if is_rgb else 1)
        told["planarconfig"] = "contig" if samples == len(shape) - 1 else "separate"
        told["extrasamples"] = [0] * others + [_STRAIGHT] * (like.alpha is not None)
    if extras.get("resolution") or extras.get("dpi"):
        told["resolution"] = extras.get("resolution") or tuple(map(float, extras["dpi"]))
        told["resolutionunit"] = extras.get("unit", "INCH")

    if "ome" in extras:
        pages = [n for n, letter in zip(shape, axes, strict=True) if letter not in "YXS"]
        text = ome.rewritten(extras["ome"][0], extras["ome"][1], dtype, pages)
        return told | {"description": text, "metadata": None, "ome": False}
    if is_ome:
        sizes = {f"PhysicalSize{a}": step for a, step in like.spacing.items() if like.is_in_microns}
        named = {"axes": axes.replace("Q", "Z").replace("I", "Z")} if "YX" in axes else {}
        return told | {"ome": True, "metadata": named | sizes}
    if "imagej" in extras:
        # tifffile takes only ASCII in the description, which `sink` puts back as it was.
        stated = {
            key: ascii(value) if isinstance(value, str) and key.islower() else value
            for key, value in extras["imagej"].items()
        }
        if set(axes) <= set("TZCYXS") and axes == "".join(sorted(axes, key="TZCYXS".index)):
            stated["axes"] = axes
        told["colormap"] = extras["colormap"] if dtype == np.uint8 else None
        told["photometric"] = "palette" if told["colormap"] is not None else told["photometric"]
        return told | {"imagej": True, "metadata": stated}
    return told | {"metadata": {"axes": axes} if "YX" in axes else {}}
