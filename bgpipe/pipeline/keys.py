"""A run's key: its canonical form, its folder and its random stream."""

import hashlib
from typing import Any
from urllib.parse import quote

Key = dict[str, Any]  # a point of a study's grid, as a number or a text for each axis

_LONGEST = 120  # characters of a text in a path, which leaves room within a file name's 255


def canonical(value: Any) -> Any:
    """Round a key's number, so that ``3 * 0.1`` is 0.3 and −0 is 0."""
    return float(f"{value:.12g}") + 0.0 if isinstance(value, float) else value


def text(label: Any) -> str:
    """Return a key's value as text; 10 and 10.0 have the same."""
    return label if isinstance(label, str) else f"{label:.12g}"


def file_name(label: str) -> str:
    """Return a text in characters that no file system, shell or scheduler takes for more."""
    name = quote(label, safe="=+")
    if len(name) > _LONGEST:
        name = f"{name[: _LONGEST - 17]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return name


def folders(key: Key) -> list[str]:
    """Return the parts of a point's path, such as ``p=0.01``, ``isnr=10`` and ``eta=0.3``."""
    return [f"{axis}={file_name(text(label))}" for axis, label in key.items()]


def entropy(key: Key, seed: int) -> int:
    """Return the seed of a run's random stream, which depends on its key alone."""
    parts = (
        f"{axis}={quote(label, safe='') if isinstance(label, str) else text(label)}"
        for axis, label in sorted(key.items())
    )
    return int.from_bytes(hashlib.sha256(f"{'/'.join(parts)}/seed={seed}".encode()).digest())
