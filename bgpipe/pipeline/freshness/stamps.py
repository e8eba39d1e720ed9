"""Noticing that a file was touched, and remembering what was read from it until it is.

A stamp never decides that a result is current. It only spares reading a file again.
"""

import hashlib
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

from bgpipe.atomic import replacing

STATE = Path(".snakemake/bgpipe")
_CLOCK_TICK_NS = 2 * 10**9  # of the coarsest file systems; a second edit within it has no new stamp
_LONGEST_ARGUMENT = 20_000

_watched: dict[str, list[int]] = {}
_unsaved: set[str] = set()


def stamp(path: str) -> list[int]:
    """Return what any write to a file changes; it is empty if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return []
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def watch(path: str) -> None:
    """Note a file's stamp, before this process first reads it."""
    if path not in _watched:
        _watched[path] = stamp(path)


def touched() -> list[str]:
    """Return the watched files that have been written since."""
    return [path for path, before in _watched.items() if stamp(path) != before]


def remembered(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep the JSON value of ``function(path, *texts)`` for as long as the file's stamp holds."""
    reader = sys.version + str(stamp(function.__code__.co_filename))
    name = f"{function.__name__}-{digest_of(reader)}"

    @wraps(function)
    def recall(path: str, *texts: str) -> Any:
        memory, key, now = _memory(name), "\n".join([path, *texts]), stamp(path)
        if key in memory and memory[key][0] == now:
            return memory[key][1]
        value = function(path, *texts)
        if now and time.time_ns() - now[-1] > _CLOCK_TICK_NS:
            memory[key] = now, value
            _unsaved.add(name)
        return value

    return recall


def save() -> None:
    """Store what has been remembered, for later processes."""
    with suppress(OSError):  # they will read the files again
        while _unsaved:
            name = _unsaved.pop()
            with replacing(STATE / f"{name}.json") as partial:
                partial.write_text(json.dumps(_memory(name)))


@cache
def _memory(name: str) -> dict[str, Any]:
    try:
        return json.loads((STATE / f"{name}.json").read_bytes())
    except (OSError, ValueError):
        return {}


def stored(data: bytes, suffix: str) -> str:
    """Keep bytes in a file that is named by them, and so never changes; return its path."""
    path = STATE.absolute() / f"planned-{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
    if path.exists():
        path.touch()
    else:
        with replacing(path) as partial:
            partial.write_bytes(data)
    return str(path)


def as_argument(text: str) -> str:
    """Return JSON as it is or, if a command line could not hold it, as ``@`` and a file."""
    return text if len(text) < _LONGEST_ARGUMENT else f"@{stored(text.encode(), '.json')}"


def digest_of(value: Any) -> str:
    """Hash a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@remembered
def contents(path: str) -> str | None:
    """Hash a file's bytes; None if there is no such file."""
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
