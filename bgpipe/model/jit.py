"""The one way in which hot loops are compiled.

Numba's cache does not notice an edit to a callee in another file, so kernels that call each other
share a file.
"""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, which lets loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}


def kernel(*signatures: str) -> Callable[[Callable[..., Any]], Any]:
    """Compile and cache a function for these signatures.

    Listing them fixes the order of the cache's entries, so concurrent jobs write the same files.
    """
    return numba.njit(list(signatures), cache=True, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels of the same file call, and that allocates nothing."""
    return numba.njit(**_OPTIONS, **_INLINED)(function)
