"""What is kept of the chains: sums for the moments, and draws of a few quantities."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.solvers.mcmc.chains import Chains
from bgpipe.solvers.mcmc.hyper import Hyperparameters

_PROBES = 32


class Tally:
    """The record of one group of chains after another."""

    def __init__(self) -> None:
        self._count = 0
        self._sums: list[Any] = [0.0, 0.0, 0.0]
        self._groups: list[dict[str, list[NDArray]]] = []

    def begin(self, state: Chains, n_chains: int) -> None:
        """Start on a group, of which the first `n_chains` count."""
        self._lanes = n_chains
        self._samples = _spread(np.flatnonzero(state.seen))
        self._coefficients = _spread(np.arange(state.x[..., 0].size))
        self._groups.append(defaultdict(list))

    def add(self, state: Chains, hyper: Hyperparameters | None) -> None:
        """Record a sweep: with the hyperparameters if they are drawn, else with the signal."""
        kept, ones = np.s_[..., : self._lanes], np.ones(self._lanes)
        residual = state.residual[kept]  # not the signal, whose squares would cancel
        for index, values in enumerate([residual, residual**2, state.x[kept]]):
            self._sums[index] += values @ ones
        self._count += self._lanes
        if hyper is None:
            drawn = {"signal": state.y[self._samples] - residual[self._samples]}
        else:
            coef = state.x.reshape(-1, state.x.shape[-1])[self._coefficients]
            drawn = {"p": hyper.p, "gamma": hyper.gamma, "coef": coef}
        for name, values in drawn.items():
            self._groups[-1][name].append(values[kept])

    def moments(self) -> list[NDArray]:
        """Return the means of the residual, of its square and of the coefficients."""
        return [total / self._count for total in self._sums]

    def draws(self) -> dict[str, NDArray]:
        """Return (chain, draw, …) for each name."""
        return {
            name: np.concatenate(
                [np.moveaxis(np.array(group[name]), -1, 0) for group in self._groups]
            )
            for name in self._groups[0]
        }


def _spread(indices: NDArray) -> NDArray:
    return indices[np.linspace(0, indices.size - 1, min(_PROBES, indices.size)).astype(int)]
