"""Empirical Bayes for the model with TV, whose prior has no closed-form normaliser.

At the maximum of the marginal likelihood, each statistic has the same mean under the posterior as
under the prior. Two chains sample each, and the parameters move to close the gaps (Vidal,
De Bortoli, Pereyra and Durmus, 2020).
"""

import numpy as np

from bgpipe.solvers.mcmc.chains import Chains
from bgpipe.solvers.mcmc.hyper import Hyperparameters, logs_of

POSTERIOR, PRIOR = slice(0, 2), slice(2, 4)
_RATE = 0.2


def begin(state: Chains, hyper: Hyperparameters) -> float:
    """Give all chains the same parameters, cut the prior's loose, and return a first λ."""
    hyper.p, hyper.gamma = (np.repeat(v[..., :1], v.shape[-1], -1) for v in (hyper.p, hyper.gamma))
    state.copy(slice(0, 1), slice(None))
    state.free(PRIOR)
    return 0.3 / max(float(state.variation().mean()), 1e-6)


def update(state: Chains, hyper: Hyperparameters, lam: float) -> float:
    """Take one step in p and γ, and return the next λ."""

    def gap(statistic: np.ndarray) -> np.ndarray:
        return (statistic[..., POSTERIOR] - statistic[..., PRIOR]).mean(axis=-1, keepdims=True)

    logs = logs_of(state.x)
    powers = hyper.powers(logs)
    totals = hyper.sums(powers)
    # With |x| in units of the band's own scale, a step in p leaves that scale alone.
    log_scale = np.log(hyper.p * totals / hyper.n) / hyper.p
    tails = hyper.sums(powers * logs) / totals - log_scale
    width = np.log(hyper.gamma * hyper.p) / hyper.p + _RATE * gap(log_scale)
    hyper.p = np.clip(
        hyper.p * np.exp(-_RATE * np.clip(hyper.p * gap(tails), -0.5, 0.5)), *hyper.exponents
    )
    hyper.gamma = np.exp(width * hyper.p) / hyper.p
    hyper.clip()
    variation = state.variation().sum(axis=(0, 1)) + 1e-30
    return lam * float(np.exp(-_RATE * np.clip(gap(np.log(variation)).item(), -0.5, 0.5)))
