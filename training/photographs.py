"""Random views of photographs that are free to train on; docs/learned.md lists their licences."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from skimage import data

BUNDLED = "astronaut brick cell chelsea coffee grass gravel hubble_deep_field retina rocket text"
_WIDEST = 1400  # pixels; a wallpaper is reduced to this, which also hides its JPEG blocks


def load(folder: Path) -> list[Image.Image]:
    """Return the JPEG files of a folder, and the pictures that come with scikit-image."""
    pictures = [Image.open(path).convert("RGB") for path in sorted(folder.glob("*.jpg"))]
    if not pictures:
        raise ValueError(f"{folder} holds no .jpg file")
    for picture in pictures:
        picture.thumbnail((_WIDEST, _WIDEST), Image.Resampling.LANCZOS, reducing_gap=None)
    bundled = [Image.fromarray(getattr(data, name)()).convert("RGB") for name in BUNDLED.split()]
    return pictures + bundled


def view(rng: Generator, pictures: list[Image.Image], side: int) -> NDArray:
    """Return a grey part of a picture, from 0 to 1; of two that are drawn, the busier."""
    widths = np.array([picture.width for picture in pictures])
    chosen = rng.choice(len(pictures), 2, p=widths / widths.sum())
    parts = [_part(rng, pictures[k], side) for k in chosen]
    return max(parts, key=np.std)


def _part(rng: Generator, picture: Image.Image, side: int) -> NDArray:
    outer = 3 * side // 2 if rng.random() < 0.4 else side  # with room to be turned
    span = min(outer * np.exp(rng.uniform(-0.1, 1.3)), *picture.size)
    width, height = span * rng.uniform(0.85, 1, 2)
    left, top = rng.random(2) * (np.array(picture.size) - [width, height])
    sharpness = Image.Resampling(rng.choice([1, 3, 4]))  # Lanczos, bicubic or box
    part = picture.resize((outer, outer), sharpness, (left, top, left + width, top + height))
    if outer > side:
        rim = (outer - side) // 2
        part = part.rotate(rng.uniform(0, 90), Image.Resampling.BICUBIC)
        part = part.crop((rim, rim, rim + side, rim + side))
    return (np.asarray(part) / 255 @ rng.dirichlet([1, 2, 0.7])) ** np.exp(rng.normal(0, 0.2))
