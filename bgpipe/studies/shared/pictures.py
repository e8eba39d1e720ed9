"""The pictures and the kernels that studies start from."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
import pywt.data
from numpy.typing import NDArray


@cache
def load_picture(image: str) -> NDArray:
    """Return a built-in picture or a file's, as grey levels in its own units."""
    if image == "brain":
        from matplotlib.cbook import get_sample_data

        raw = gzip.decompress(Path(get_sample_data("s1045.ima.gz", asfileobj=False)).read_bytes())
        return np.frombuffer(raw, ">u2").reshape(256, 256).astype(float)
    if image in ("camera", "ascent", "aero"):
        return getattr(pywt.data, image)().astype(float)
    pixels = load_grey(image)
    if pixels.ndim != 2 or min(pixels.shape) < 2:
        raise ValueError(f"{image} must be a 2-D picture; its shape is {pixels.shape}")
    return pixels


def load_psf(file: str, variable: str | None = None) -> NDArray:
    """Return a file's kernel, scaled to sum to 1 unless it sums to zero."""
    kernel = np.atleast_2d(load_grey(file, variable))
    if kernel.ndim != 2:
        raise ValueError(f"{file} must be a 2-D kernel; its shape is {kernel.shape}")
    return kernel / kernel.sum() if abs(kernel.sum()) > 1e-3 * np.abs(kernel).sum() else kernel


def load_grey(file: str, variable: str | None = None) -> NDArray:
    """Return a file's samples, with any colours averaged."""
    from bgpipe import files
    from bgpipe.api import axes, checks

    source = files.read(Path(file).expanduser(), files.Selection(variable, matrix=True))
    samples = checks.samples(source.data, file)
    if not samples.any():
        raise ValueError(f"{file} is all zero")
    if source.channel_axis is None and axes.looks_like_colour(samples.shape):
        return samples[..., :3].mean(axis=2)
    return samples if source.channel_axis is None else samples.mean(axis=source.channel_axis)


def full_scale(picture: NDArray) -> float:
    """Return PSNR's peak: 255 for what looks like 8 bits, and otherwise the picture's range."""
    return 255.0 if picture.min() >= 0 and 1 < picture.max() <= 255 else float(np.ptp(picture))
