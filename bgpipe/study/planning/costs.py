"""The memory and run time that jobs ask a cluster for, with a margin of about five."""

from math import ceil
from pathlib import Path
from typing import NamedTuple

_COMPRESSED = (".png", ".jpg", ".jpeg", ".npz", ".nc", ".mat")


class Cost(NamedTuple):
    """A job's resources on its first attempt; the default suits one that only starts Python."""

    mem_mb: int = 800
    minutes: int = 5

    @classmethod
    def of(cls, held: float, working: float, seconds: float) -> "Cost":
        """Allow for `held` stored samples, the work space of `working` more, and the time."""
        base = cls()
        return cls(
            base.mem_mb + ceil((48 * held + 400 * working) / 1e6), base.minutes + ceil(seconds / 12)
        )


def samples_in(file: str) -> int:
    """Guess the number of samples in a file from its size, without opening it."""
    path = Path(file).expanduser()
    return path.stat().st_size * (4 if path.suffix.lower() in _COMPRESSED else 1)
