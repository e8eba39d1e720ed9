"""Reading a noisy file and its reference."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.api import checks
from bgpipe.api.axes import Layout
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.pipeline.trial import Trial
from bgpipe.studies.shared.observation import blurred
from bgpipe.studies.shared.pictures import full_scale, load_grey


def load(
    rng: np.random.Generator, image: list[str], psf: str | None, basis: str, rescale: bool
) -> Trial:
    """Pose the noisy file's problem. With `rescale`, fit the reference's gain and offset to it."""
    y, truth = (np.atleast_1d(load_grey(file).squeeze()) for file in image)
    if y.shape != truth.shape:
        raise ValueError(f"{image[0]} has shape {y.shape}, but {image[1]} has {truth.shape}")
    Layout.of(y.shape)
    kernel, peak = None, full_scale(truth)
    if psf:
        kernel = checks.point_spread(load_grey(psf), y.shape)
        kernel = kernel / kernel.sum()
    if rescale:
        gain, offset = np.polyfit(blurred(truth, kernel).ravel(), y.ravel(), 1)
        truth, peak = gain * truth + offset, abs(gain) * peak
    facts = {"peak": peak, "picture_clean": _plane(truth), "picture_observed": _plane(y)}
    return Trial(Problem(y, kernel, basis=basis, boundary="unknown"), truth, data=facts)


def as_measured(problem: Problem) -> NDArray:
    """Return the measurement, which any method should beat."""
    return problem.y


def record(trial: Trial, result: Result) -> dict[str, Any]:
    """Keep the restored picture."""
    return {"picture_restored": _plane(result.x)}


def _plane(values: NDArray) -> NDArray:
    """Return a volume's middle slice, a picture, or a trace as one row."""
    return values[len(values) // 2] if values.ndim == 3 else np.atleast_2d(values)
