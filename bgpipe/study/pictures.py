"""The clean pictures that studies start from."""

import gzip
from pathlib import Path

import numpy as np
import pywt.data
from numpy.typing import NDArray

from bgpipe.study.keys import BUILT_IN_IMAGES


def load_picture(image: str) -> NDArray:
    """Return a built-in picture or a file's, as grey levels in its own units."""
    if image == "brain":
        from matplotlib.cbook import get_sample_data

        raw = gzip.decompress(Path(get_sample_data("s1045.ima.gz", asfileobj=False)).read_bytes())
        return np.frombuffer(raw, ">u2").reshape(256, 256).astype(float)
    if image in BUILT_IN_IMAGES:
        return getattr(pywt.data, image)().astype(float)
    from bgpipe import files, inputs

    source = files.read(Path(image).expanduser(), files.Selection(matrix=True))
    pixels = inputs.samples(source.data, image)
    if source.channel_axis is not None:
        pixels = pixels.mean(axis=source.channel_axis)
    if pixels.ndim != 2 or min(pixels.shape) < 2 or not pixels.any():
        raise ValueError(
            f"{image} must be a 2-D picture that is not all zero; its shape is {pixels.shape}"
        )
    return pixels
