"""What the sparse solvers believe so far, and the M-step that they share."""

from dataclasses import dataclass

from numpy.typing import NDArray

from bgpipe.priors.bernoulli_gaussian import Posterior, Theta
from bgpipe.priors.em_step import admissible


@dataclass
class Belief:
    """The coefficients' posterior, the parameters, and the flat baseline under the data."""

    law: Posterior
    theta: Theta
    baseline: float | NDArray = 0.0
    converged: bool = False


def maximise(law: Posterior, var_e: float) -> Theta:
    """Return Proposition 2.2's ``p = mean φ`` and ``σx² = Σ E x² / Σ φ``, beside this σe²."""
    active = max(float(law.inclusion.sum()), 1e-300)
    energy = float(law.mean @ law.mean + law.variance.sum())
    return admissible(active / law.mean.size, energy / active, var_e, 0.0)
