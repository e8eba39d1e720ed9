"""What the two experiments on frames share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.hierarchy import FrameProblem, Samples
from bgpipe.model.result import Result
from bgpipe.study.keys import Cell
from bgpipe.study.trial import Row

_TRACE_LENGTH = 200


def problem_of(y: NDArray, cell: Cell, settings: dict[str, Any]) -> FrameProblem:
    """Pose the problem."""
    return FrameProblem(y, cell["delta"], tuple(settings["bases"]), settings["levels"])


def chain_facts(result: Result) -> Row:
    """Return how well the chains mixed, with a thinned trace of an exponent or a sample."""
    if not isinstance(result, Samples):
        return {}
    draws = next(iter(result.draws.values()))
    steps = np.linspace(0, draws.shape[1] - 1, _TRACE_LENGTH).astype(int)
    rates = result.history.get("acceptance", np.ones(1))
    return {
        "ess": np.median(next(iter(result.ess.values()))),
        "ess_coef": np.median(result.ess.get("coef", np.nan)),
        "r_hat": np.max([values.max() for values in result.r_hat.values()]),
        "acceptance": rates[-draws.shape[1] :].mean(),
        "trace": draws.reshape(*draws.shape[:2], -1)[:, steps, -1],
    }
