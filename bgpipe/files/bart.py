"""BART's pair of files: .cfl holds complex64 in Fortran order, and .hdr its dimensions."""

from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection


def header_of(path: Path) -> Path:
    """Return the header that goes with a .cfl file."""
    return path.with_suffix(".HDR" if path.suffix.isupper() else ".hdr")


def read_cfl(path: Path, selection: Selection) -> Measurement:
    """Read an array, with all of BART's dimensions."""
    lines = header_of(path).read_text().splitlines()
    dims = [int(n) for n in next((line for line in lines if line[:1].isdigit()), "0").split()]
    selection.admit(dims)
    if path.stat().st_size != 8 * prod(dims):
        raise ValueError(
            f"it has {path.stat().st_size} bytes, but its header's {dims} need {8 * prod(dims)}"
        )
    return Measurement(np.fromfile(path, "<c8").reshape(dims, order="F"), "cfl")


def write_cfl(path: Path, values: NDArray, like: Measurement) -> None:
    """Write the samples; `header_text` describes them."""
    path.write_bytes(values.astype("<c8").tobytes("F"))


def header_text(values: NDArray, like: Measurement) -> str:
    """Return the header, with the input's layout of dimensions if it had one."""
    return f"# Dimensions\n{' '.join(map(str, like.extras.get('dims', values.shape)))}\n"
