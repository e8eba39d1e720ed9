"""Writing a file so that it is either whole or absent."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`, and move that file onto `path` if all went well."""
    path = Path(path)
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class CheckedFile(io.BufferedRandom):
    """A new file that hides its descriptor, through which NumPy can miss that the disk is full."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path, "w+"))

    def fileno(self) -> int:
        """Refuse, so that libraries call `write`."""
        raise io.UnsupportedOperation
