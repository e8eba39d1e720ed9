"""Sparse inverse problems with nothing to tune."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Loaded on first use, so that a job or `--help` pays only for what it needs.
_HOMES = {
    "Box": "priors.penalties",
    "Claim": "pipeline.reports.verdicts",
    "Frame": "model.frames",
    "FrameProblem": "model.hierarchy",
    "Noise": "model.noise",
    "Power": "priors.penalties",
    "Problem": "model.problem",
    "Result": "model.result",
    "SenseProblem": "model.sense",
    "Trial": "pipeline.trial",
    "TotalVariation": "priors.penalties",
    "deconvolve": "api.functions",
    "denoise": "api.functions",
    "gaussian_psf": "model.convolution",
    "lambda_path": "api.functions",
    "map_frame": "api.functions",
    "open_study": "lookup",
    "ppxa": "solvers.ppxa",
    "prepare_psf": "api.functions",
    "rebuild_run": "lookup",
    "sample_frame": "api.functions",
    "sense": "api.functions",
    "solve": "api.functions",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bgpipe' has no attribute {name!r}")
    return getattr(import_module(f"bgpipe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
