"""The record of an iterative method's progress."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.priors.bernoulli_gaussian import Posterior
from bgpipe.solvers import notice

Callback = Callable[[dict[str, float]], object]


class Monitor:
    """Collects each iteration's scalars, passes them to the callback and builds the Result."""

    def __init__(self, callback: Callback | None = None) -> None:
        self.callback = callback
        self.rows: list[dict[str, float]] = []

    def record(self, **scalars: float) -> None:
        """Note the end of an iteration."""
        self.rows.append(scalars)
        notice.tick()
        if self.callback is not None:
            self.callback({"iteration": len(self.rows), **scalars})

    def result(self, x: NDArray, **fields: Any) -> Result:
        """Return a Result that holds the history so far."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        history = {name: np.array([row.get(name, np.nan) for row in self.rows]) for name in names}
        return Result(x, n_iter=len(self.rows), history=history, **fields)

    def sparse_result(
        self, problem: Problem, estimate: NDArray | Posterior, converged: bool, **params: float
    ) -> Result:
        """Return the Result for flat coefficients or their posterior, whose arrays it may keep."""
        coef, spread = estimate, {}
        if isinstance(estimate, Posterior):
            coef = estimate.mean
            spread["inclusion"] = problem.arrange(estimate.inclusion)
            spread["coef_std"] = problem.arrange(np.sqrt(estimate.variance))
            if problem.wavelet is None:  # the coefficients are the signal
                spread["std"] = spread["coef_std"]
        assert isinstance(coef, np.ndarray)
        return self.result(
            problem.signal(coef),
            coef=problem.arrange(coef),
            params={name: float(value) for name, value in params.items()},
            converged=bool(converged),
            basis=problem.basis,
            **spread,
        )
