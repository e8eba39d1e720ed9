"""Where a restoration may write, and what it reports."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.files import Measurement, output
from bgpipe.files.encoding import Encoding
from bgpipe.model.result import Result

_PLOT_FORMATS = (".png", ".pdf", ".svg")
_HARMFUL = 0.15  # the error of storing a result, over its deviation, that earns a warning


def check_places(target: Path, plot: Path | None, *sources: Path | None) -> None:
    """Refuse, before any work, an output or a plot that cannot be written."""
    if plot and plot.suffix.lower() not in _PLOT_FORMATS:
        raise ValueError(f"{plot}: a plot's extension must be one of {' '.join(_PLOT_FORMATS)}")
    output.check_places(filter(None, [target, plot]), filter(None, sources))


def summarise(source: Path, target: Path, result: Result, seconds: float) -> dict[str, Any]:
    """Return what was done and what was learnt."""
    return {
        "input": str(source),
        "output": str(target),
        "shape": list(result.x.shape),
        "method": result.method,
        "basis": result.basis,
        "params": {name: np.asarray(value).tolist() for name, value in result.params.items()},
        "model": result.model,
        "noise": [str(noise) for noise in np.ravel(result.noise) if noise],
        "warnings": result.warnings,
        "converged": result.converged if result.converged is None else bool(result.converged),
        "status": result.status,
        "n_iter": int(result.n_iter),
        "seconds": round(seconds, 3),
    }


def store(
    summary: dict[str, Any], target: Path, result: Result, like: Measurement, encoding: Encoding
) -> dict[str, Any]:
    """Write the result, and return the summary with what storing did to it."""
    return with_storage(summary, encoding, output.write(target, result, like, encoding), result.x)


def with_storage(
    summary: dict[str, Any], encoding: Encoding, clipped: int, sample: NDArray
) -> dict[str, Any]:
    """Add how the result was stored, and a warning if that harms a `sample` of it."""
    said = summary["warnings"]
    if (harm := encoding.harm(sample)) > _HARMFUL:
        said = [
            *said,
            f"Storing it as {encoding.dtype.name} changed the result by {harm:.0%} of its "
            "standard deviation. Write floats to keep it whole.",
        ]
    stored = {"dtype": encoding.dtype.name, "scale": encoding.scale, "clipped": clipped}
    return summary | stored | {"warnings": said}
