"""Drawing hyperparameters and a signal, and scoring their estimates."""

from typing import Any

import numpy as np

from bgpipe.model.hierarchy import FrameProblem, absolute_moment
from bgpipe.model.result import Result
from bgpipe.pipeline.trial import Trial
from bgpipe.studies.shared.chains import chain_facts


def simulate(
    rng: np.random.Generator, delta: float, shape: list[int], bases: list[str], levels: int
) -> Trial:
    """Draw p uniform on [0.5, 3] and each band's standard deviation log-uniform on [0.5, 2]."""
    frame = FrameProblem(np.empty(shape), delta, tuple(bases), levels).frame
    p = rng.uniform(0.5, 3, (frame.redundancy, len(frame.bands)))
    gamma = (4 ** rng.uniform(-1, 1, p.shape) / absolute_moment(2, p, 1.0)) ** (p / 2)
    exponents, scales = frame.per_coefficient(p), frame.per_coefficient(gamma)
    moduli = (scales * rng.gamma(1 / exponents)) ** (1 / exponents)
    signal = frame.synthesise(moduli * rng.choice([-1, 1], moduli.shape))
    y = signal + rng.uniform(-delta, delta, signal.shape)
    problem = FrameProblem(y, delta, tuple(bases), levels)
    return Trial(problem, signal, data={"exponent": p, "gamma": gamma})


def record(trial: Trial, result: Result) -> dict[str, Any]:
    """Return the estimates, whether their intervals hold the truth, and how the chains mixed."""
    row, intervals = chain_facts(result), getattr(result, "interval", {})
    for name, stored in (("p", "exponent"), ("gamma", "gamma")):
        truth = trial.data[stored]
        missing = np.full(truth.shape, np.nan)
        low, high = intervals.get(name, (missing, missing))
        row[f"{stored}_mmse"] = result.params.get(name, missing)
        row[f"{stored}_map"] = result.params.get(f"{name}_map", missing)
        row[f"{stored}_covered"] = np.where(np.isnan(low), np.nan, (low <= truth) & (truth <= high))
    return row


def exponent_score(trial: Trial, result: Result) -> float:
    """Return −10·log₁₀ of the exponents' median squared relative error.

    It ranks the methods, since the signal is known to within δ whatever they do.
    """
    error = result.params.get("p", np.nan) / trial.data["exponent"] - 1
    return float(-10 * np.log10(np.median(error**2)))
