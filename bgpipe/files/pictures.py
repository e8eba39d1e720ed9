"""PNG and JPEG, and what all pictures share: a way up, opacity, a colour profile and a size."""

import io
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection

_ORIENTATION = 274  # the tag, in Exif and TIFF alike
_HEADER = 33  # bytes of a PNG's signature and first chunk
_COLOUR_CHUNKS = b"gAMA", b"cHRM", b"sRGB"


def read_png(path: Path, selection: Selection) -> Measurement:
    """Read a PNG at its full depth; Pillow would cut 16-bit colour to 8 bits."""
    import imagecodecs
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as image:
        selection.admit((*image.size, len(image.getbands())))
        image.verify()
    contents = path.read_bytes()
    pixels, chunks = imagecodecs.png_decode(contents), _chunks(contents)
    picture = _picture(pixels, "png", image.info, chunks.get(b"eXIf"))
    picture.extras["chunks"] = {name: chunks[name] for name in _COLOUR_CHUNKS if name in chunks}
    return with_alpha_apart(picture) if pixels.shape[2:] in ((2,), (4,)) else picture


def _chunks(contents: bytes) -> dict[bytes, bytes]:
    """Return a PNG's chunks but for its pixels. Pillow decodes those to reach the ones after."""
    from PIL.PngImagePlugin import ChunkStream

    chunks, stream = {}, ChunkStream(file := io.BytesIO(contents))
    file.seek(_HEADER)
    while (chunk := stream.read())[0] != b"IEND":
        name, start, length = chunk
        if name != b"IDAT":
            chunks[name] = contents[start : start + length]
        file.seek(start + length + 4)
    return chunks


def read_jpeg(path: Path, selection: Selection) -> Measurement:
    """Read a JPEG."""
    from PIL.JpegImagePlugin import JpegImageFile

    with JpegImageFile(path) as image:
        selection.admit((*image.size, len(image.getbands())))
        pixels = np.asarray(image.convert("L" if image.mode == "L" else "RGB"))
        info = image.info | {"icc_profile": None} if image.mode == "CMYK" else image.info
        return _picture(pixels, "jpeg", info, image.info.get("exif"))


def _picture(pixels: NDArray, kind: str, info: dict[Any, Any], exif: bytes | None) -> Measurement:
    from PIL.Image import Exif

    tags = Exif()
    tags.load(exif or b"")
    extras = {"icc": info.get("icc_profile"), "dpi": info.get("dpi")}
    picture = Measurement(pixels, kind, "YXS"[: pixels.ndim], extras=extras)
    return upright(picture, tags.get(_ORIENTATION, 1))


def upright(picture: Measurement, orientation: int) -> Measurement:
    """Turn a picture the way up that viewers show it."""
    if not 2 <= orientation <= 8:
        return picture
    pixels, extras, (y, x) = picture.data, picture.extras, map(picture.axes.index, "YX")
    if orientation > 4:
        pixels = pixels.swapaxes(y, x)
        extras = extras | {k: extras[k][::-1] for k in ("dpi", "resolution") if extras.get(k)}
    flips = ((), (x,), (y, x), (y,))[(orientation - 1) % 4]
    return replace(picture, data=np.flip(pixels, flips), extras=extras)


def with_alpha_apart(picture: Measurement) -> Measurement:
    """Take the last sample of each pixel as its opacity."""
    colours, alpha = np.split(picture.data, [-1], picture.axes.index("S"))
    return replace(picture, data=colours, alpha=alpha)


def write_png(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a PNG, with the input's colour profile and resolution."""
    import imagecodecs
    from PIL.PngImagePlugin import putchunk

    if like.channel_axis is not None and values.ndim == 3:
        values = np.moveaxis(values, like.channel_axis, -1)
    chunks = dict(like.extras.get("chunks", {}))
    if like.extras.get("icc"):
        chunks[b"iCCP"] = b"ICC Profile\0\0" + zlib.compress(like.extras["icc"])
    if like.extras.get("dpi"):
        chunks[b"pHYs"] = struct.pack(">IIB", *(round(n / 0.0254) for n in like.extras["dpi"]), 1)
    # On photographs, run lengths compress as well as the default does, in a quarter of the time.
    strategy = imagecodecs.PNG.STRATEGY.RLE
    contents = imagecodecs.png_encode(np.ascontiguousarray(values), strategy=strategy)
    with path.open("wb") as file:
        file.write(contents[:_HEADER])
        for name, chunk in chunks.items():
            putchunk(file, name, chunk)
        file.write(contents[_HEADER:])
