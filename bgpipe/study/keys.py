"""A run's key: its canonical form, its folder and its random stream."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import quote

Cell = dict[str, Any]  # a point of a study's grid; with a seed, it is a run's key

BUILT_IN_IMAGES = ("camera", "ascent", "aero", "brain")


def canonical(value: float) -> float:
    """Round a key's number, so that ``3 * 0.1`` is 0.3, 10 is 10.0 and −0 is 0."""
    return float(f"{value:.12g}") + 0.0


def image_label(image: str) -> str:
    """Return the name under which an image is keyed: its file's stem."""
    return Path(image).stem


def coordinates(cell: Cell) -> Cell:
    """Return a cell as it is stored, with any image's label in place of its path."""
    return {
        axis: image_label(value) if axis == "image" else canonical(value)
        for axis, value in cell.items()
    }


def folder(cell: Cell) -> str:
    """Return a cell's relative path, such as ``p=0.01/isnr=10/eta=0.3``."""
    return "/".join(
        f"{axis}={quote(value, safe='') if isinstance(value, str) else format(value, '.12g')}"
        for axis, value in coordinates(cell).items()
    )


def entropy(cell: Cell, seed: int) -> int:
    """Return the seed of a run's random stream, which depends on its key alone."""
    return int.from_bytes(
        hashlib.sha256(f"{folder(dict(sorted(cell.items())))}/seed={seed}".encode()).digest()
    )
