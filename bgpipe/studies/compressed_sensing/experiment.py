"""Drawing a matrix and a sparse vector, and saying whether it was recovered."""

import numpy as np

from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.pipeline.trial import Trial, snr


def simulate(
    rng: np.random.Generator, matrix: str, m: int, k: int, n: int, isnr: float, correlation: float
) -> Trial:
    """Measure k Gaussian spikes among n with m rows, whose entries have variance 1/m.

    Columns i and j of a correlated matrix have the correlation ``correlation^|i − j|``. The input
    SNR leaves out what a 0/1 matrix adds to every measurement alike.
    """
    A = 2.0 * rng.integers(2, size=(m, n)) if matrix == "binary" else rng.standard_normal((m, n))
    if matrix == "correlated":
        for j in range(1, n):
            A[:, j] = correlation * A[:, j - 1] + np.sqrt(1 - correlation**2) * A[:, j]
    A /= np.sqrt(m)
    x = np.zeros(n)
    x[rng.choice(n, k, replace=False)] = rng.standard_normal(k)
    var_e = x @ x / m / 10 ** (isnr / 10)
    return Trial(Problem(rng.normal(A @ x, np.sqrt(var_e)), matrix=A), x, data={"var_e": var_e})


def success(trial: Trial, result: Result, above: float) -> bool:
    """Say whether the output SNR is at least so many dB."""
    return snr(trial.signal, result.x) >= above
