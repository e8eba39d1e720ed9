"""Where a restoration may write, and what it reports."""

from pathlib import Path
from typing import Any

import numpy as np

from bgpipe.files import output
from bgpipe.model.result import Result

_PLOT_FORMATS = (".png", ".pdf", ".svg")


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
