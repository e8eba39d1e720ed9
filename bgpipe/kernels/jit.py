"""The one way in which hot loops are compiled.

Numba's cache does not notice an edit to a callee in another file, so kernels that call each other
share a file. What they all share is hashed into the names of their cache files.
"""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

# Sums may be reordered, which lets loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
_SHARED = b"".join(Path(__file__).with_name(f).read_bytes() for f in ("jit.py", "registers.py"))
_STAMP = hashlib.sha256(_SHARED).hexdigest()[:8]


class _Notice(event.Listener):
    """Explains, once and only at a terminal, the wait that follows installation."""

    given = False

    def on_start(self, event: event.Event) -> None:
        if not _Notice.given and sys.stderr is not None and sys.stderr.isatty():
            print("bgpipe: compiling kernels; this happens once.", file=sys.stderr)
        _Notice.given = True

    def on_end(self, event: event.Event) -> None:
        pass


def kernel(*signatures: str) -> Callable[[Callable[..., Any]], Any]:
    """Compile and cache a function for these signatures.

    Listing them fixes the order of the cache's entries, so concurrent jobs write the same files.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_STAMP}"
        with event.install_listener("numba:compile", _Notice()):
            return numba.njit(list(signatures), cache=True, nogil=True, **_OPTIONS)(function)

    return decorate


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function for the kernels of its own file.

    It counts no references, so it must neither allocate nor hand an array back to a kernel.
    """
    return numba.njit(**_OPTIONS, **_INLINED)(function)
