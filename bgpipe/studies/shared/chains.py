"""What is stored of the frame sampler's chains."""

from typing import Any

import numpy as np

from bgpipe.model.hierarchy import Samples
from bgpipe.model.result import Result

_TRACE_LENGTH = 200


def chain_facts(result: Result) -> dict[str, Any]:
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
