"""A problem beside its truth, and the values that are stored of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Trial:
    """What a study's simulation returns: a problem for methods, and what only scoring may see.

    Attributes
    ----------
    problem : Problem
        What a method is given.
    signal : numpy.ndarray
        The truth, in the shape of the estimate that a method should return.
    cell : dict
        The point of the grid. The pipeline fills it in.
    data : dict
        Numbers or arrays to store beside the scores, such as the true noise variance.
    """

    problem: Any
    signal: NDArray
    cell: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)


class Meaning(NamedTuple):
    """A stored variable's description, and its dimensions besides the run's key."""

    long_name: str
    units: str = "1"
    dims: tuple[str, ...] = ()
    first_seed_only: bool = False


def snr(signal: NDArray, estimate: NDArray) -> float:
    """Return ``10·log₁₀(‖x‖²/‖x − x̂‖²)``. An error below rounding counts as rounding, 313 dB."""
    energy, error = (np.vdot(values, values).real for values in (signal, signal - estimate))
    floor = np.finfo(float).eps ** 2 * energy
    return float(10 * np.log10(energy / max(error, floor))) if energy else np.nan
