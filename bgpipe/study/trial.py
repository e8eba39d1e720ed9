"""A simulated problem beside its truth, and what the linear experiments share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.convolution import gaussian_psf
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.study.keys import Cell

Row = dict[str, Any]  # one seed's variables, by their stored names


@dataclass(frozen=True)
class Trial:
    """A problem for methods, and what only scoring and oracles may see."""

    problem: Any
    signal: NDArray
    cell: Cell
    data: Row


def snr(signal: NDArray, estimate: NDArray) -> float:
    """Return ``10·log₁₀(‖x‖²/‖x − x̂‖²)``."""
    error = signal - estimate
    return float(10 * np.log10(np.vdot(signal, signal).real / np.vdot(error, error).real))


def linear_problem(y: NDArray, cell: Cell, settings: dict[str, Any]) -> Problem:
    """Pose the paper's problem: periodic Gaussian blur of variance η, or none if η is 0."""
    psf = gaussian_psf(cell["eta"], y.ndim) if cell["eta"] else None
    return Problem(y, psf, basis=settings["basis"], levels=settings["levels"])


def observe(signal: NDArray, cell: Cell, rng: np.random.Generator) -> Row:
    """Blur a signal and add noise of variance ``‖Hx‖²/(N·10^(iSNR/10))``."""
    blur = linear_problem(signal, cell, {"basis": "identity", "levels": None}).operator
    blurred = blur.matvec(signal.ravel()).reshape(signal.shape)
    var_e = np.mean(blurred**2) / 10 ** (cell["isnr"] / 10)
    noise = np.sqrt(var_e) * rng.standard_normal(signal.shape)
    y = blurred + noise
    return {"y": y, "var_e": var_e, "var_e_real": np.mean(noise**2), "osnr_input": snr(signal, y)}


def estimates(result: Result) -> Row:
    """Return the Bernoulli-Gaussian parameters that a method reports, NaN for those it lacks."""
    names = ("p", "var_x", "var_e", "lam", "threshold")
    return {f"{name}_hat": float(result.params.get(name, np.nan)) for name in names}
