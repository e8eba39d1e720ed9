"""Arrays that stay in their files, and are read or written a part at a time."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.api.tiles import Index


@dataclass(frozen=True)
class Stored:
    """An array that is read by a function, under a lock if its library needs one."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Index], NDArray]
    lock: AbstractContextManager[Any] | None = None

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of samples."""
        return prod(self.shape)

    def __getitem__(self, index: Index) -> NDArray:
        with self.lock or nullcontext():
            return self.read(index)

    def whole(self) -> NDArray:
        """Read it all."""
        return self[tuple(map(slice, self.shape))]


@dataclass(frozen=True)
class Raw:
    """Samples that lie one after another in a file.

    A memory map would count against a job's memory, and kill the process on a full disk.
    """

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def stored(self, is_fortran: bool = False) -> Any:
        """Return the array, having checked that the file holds it."""
        if self.path.stat().st_size < self.offset + prod(self.shape) * self.dtype.itemsize:
            raise ValueError("it is cut short")
        if is_fortran:
            reverse = Raw(self.path, self.offset, self.shape[::-1], self.dtype)
            return Stored(self.shape, self.dtype, lambda index: reverse.read(index[::-1]).T)
        return Stored(self.shape, self.dtype, self.read)

    def read(self, index: Index) -> NDArray:
        """Return a part."""
        values = np.empty(
            [len(range(n)[s]) for s, n in zip(index, self.shape, strict=True)], self.dtype
        )
        with self.path.open("rb", buffering=0) as file:
            for position, run in self._runs(index, values):
                file.seek(position)
                while run.size:  # the system reads at most 2 GB at a time
                    if not (count := file.readinto(run)):  # type: ignore[arg-type]
                        raise ValueError(f"{self.path} was cut short while it was being read")
                    run = run[count:]
        return values

    def write(self, index: Index, values: NDArray) -> None:
        """Store a part."""
        with self.path.open("r+b") as file:
            for position, run in self._runs(index, np.ascontiguousarray(values, self.dtype)):
                file.seek(position)
                file.write(run.data)

    def _runs(self, index: Index, values: NDArray) -> Iterator[tuple[int, NDArray]]:
        """Pair each unbroken run of the part's bytes with its position in the file."""
        cut = max((a for a, n in enumerate(self.shape) if values.shape[a] < n), default=0)
        ranges = [np.arange(*s.indices(n)) for s, n in zip(index[:cut], self.shape, strict=False)]
        first = [part.indices(n)[0] for part, n in zip(index, self.shape, strict=True)][cut:]
        places = np.ravel_multi_index((*np.ix_(*ranges), *first), self.shape)
        positions = (self.offset + self.dtype.itemsize * np.ravel(places)).tolist()
        return zip(positions, values.reshape(len(positions), -1).view(np.uint8), strict=True)
