"""Serves one method from another Python environment, which needs NumPy but not bgpipe.

It runs as a script. Arrays cross in NumPy's own file format, which every version reads, and a
dataclass arrives as a plain namespace unless its class can be imported.
"""

from __future__ import annotations

import dataclasses
import io
import os
import pickle
import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np


class _Writer(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        if hasattr(value, "toarray"):  # SciPy's sparse arrays
            value = value.toarray()
        if isinstance(value, (np.ndarray, np.generic)):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return buffer.getvalue()
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            return type(value).__module__, type(value).__name__, fields
        return None


class _Reader(pickle.Unpickler):
    def persistent_load(self, saved: Any) -> Any:
        if isinstance(saved, bytes):
            array = np.load(io.BytesIO(saved))
            return array if array.ndim else array.item()
        module, name, fields = saved
        try:
            return getattr(import_module(module), name)(**fields)
        except ImportError:
            return SimpleNamespace(**fields)


def send(stream: IO[bytes], value: Any) -> None:
    """Write one message."""
    _Writer(stream, protocol=4).dump(value)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """Read one message."""
    return _Reader(stream).load()


def _serve(call: str) -> None:
    """Answer each request with a kind and a value; an error ends the process with its traceback."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the method prints goes to the log
    sys.path.append(str(Path.cwd()))
    module, _, name = call.partition(":")
    function = getattr(import_module(module), name)
    send(answers, ("ready", None))
    outcome: Any = None
    while (request := receive(sys.stdin.buffer)) != "finish":
        if request == "next":
            send(answers, ("item", next(outcome, None)))
        else:
            outcome = function(request[0], **request[1])
            send(answers, ("path", None) if isinstance(outcome, Iterator) else ("result", outcome))
    files = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
    installed = sys.prefix, sys.base_prefix, str(Path(__file__).parents[2])
    local = [file for file in files if file.endswith(".py") and not file.startswith(installed)]
    versions = {found.metadata["Name"]: found.version for found in metadata.distributions()}
    send(answers, ("facts", (local, versions)))


if __name__ == "__main__":
    del sys.path[0]  # this folder, whose modules would shadow the user's
    _serve(sys.argv[1])
