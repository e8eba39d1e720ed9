"""The slides' experiment on hyperparameters: draw them, draw a signal, and find them again."""

from typing import Any

import numpy as np

from bgpipe.model.hierarchy import FrameProblem, absolute_moment
from bgpipe.model.result import Result
from bgpipe.study.frame_trials import chain_facts, problem_of
from bgpipe.study.keys import Cell
from bgpipe.study.trial import Row, Trial


def simulate(cell: Cell, settings: dict[str, Any], rng: np.random.Generator) -> Row:
    """Draw p uniform on [0.5, 3] and each band's standard deviation log-uniform on [0.5, 2]."""
    frame = problem_of(np.empty(settings["shape"]), cell, settings).frame
    p = rng.uniform(0.5, 3, (frame.redundancy, len(frame.bands)))
    gamma = (4 ** rng.uniform(-1, 1, p.shape) / absolute_moment(2, p, 1.0)) ** (p / 2)
    exponents, scales = frame.per_coefficient(p), frame.per_coefficient(gamma)
    moduli = (scales * rng.gamma(1 / exponents)) ** (1 / exponents)
    signal = frame.synthesise(moduli * rng.choice([-1, 1], moduli.shape))
    y = signal + rng.uniform(-cell["delta"], cell["delta"], signal.shape)
    return {"y": y, "truth": signal, "exponent": p, "gamma": gamma}


def pose(data: Row, cell: Cell, settings: dict[str, Any]) -> Trial:
    """Rebuild the trial from its data."""
    problem: FrameProblem = problem_of(data["y"], cell, settings)
    return Trial(problem, data["truth"], cell, data)


def score(trial: Trial, result: Result) -> Row:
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
