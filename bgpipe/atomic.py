"""Writing a file so that it is either whole or absent."""

import os
import shutil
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
        if partial.is_dir() and path.is_dir():  # a folder cannot be moved onto another
            path.rename(old := partial.with_suffix(".old"))
            partial.rename(path)
            partial = old
        else:
            partial.replace(path)
    finally:
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)
