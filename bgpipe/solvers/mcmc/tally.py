"""What is kept of the chains: sums for the moments, and draws of a few quantities."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.solvers.mcmc.chains import Chains
from bgpipe.solvers.mcmc.hyper import Hyperparameters

_PROBES = 32


class Tally:
    """The record of a group of chains, of which the first `n_chains` count."""

    def __init__(self, state: Chains, n_chains: int) -> None:
        self.count, self._lanes = 0, n_chains
        self.sums: list[Any] = [0.0, 0.0, 0.0]
        self.drawn: dict[str, list[NDArray]] = defaultdict(list)
        self._samples = _spread(np.flatnonzero(state.seen))
        self._coefficients = _spread(np.arange(state.x[..., 0].size))

    def add(self, state: Chains, hyper: Hyperparameters | None) -> None:
        """Record a sweep: with the hyperparameters if they are drawn, else with the signal."""
        kept, ones = np.s_[..., : self._lanes], np.ones(self._lanes)
        residual = state.residual[kept]  # not the signal, whose squares would cancel
        for index, values in enumerate([residual, residual**2, state.x[kept]]):
            self.sums[index] += values @ ones
        self.count += self._lanes
        if hyper is None:
            drawn = {"signal": state.y[self._samples] - residual[self._samples]}
        else:
            coef = state.x.reshape(-1, state.x.shape[-1])[self._coefficients]
            drawn = {"p": hyper.p, "gamma": hyper.gamma, "coef": coef}
        for name, values in drawn.items():
            self.drawn[name].append(values[kept].copy())


def moments(tallies: list[Tally]) -> list[NDArray]:
    """Return the means of the residual, of its square and of the coefficients."""
    count = sum(tally.count for tally in tallies)
    return [np.sum([tally.sums[k] for tally in tallies], axis=0) / count for k in range(3)]


def draws(tallies: list[Tally]) -> dict[str, NDArray]:
    """Return (chain, draw, …) for each name."""
    return {
        name: np.concatenate([np.moveaxis(np.array(t.drawn[name]), -1, 0) for t in tallies])
        for name in tallies[0].drawn
    }


def _spread(indices: NDArray) -> NDArray:
    return indices[np.linspace(0, indices.size - 1, min(_PROBES, indices.size)).astype(int)]
