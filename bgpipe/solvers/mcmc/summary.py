"""From draws and moments to estimates, intervals and diagnostics."""

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray
from scipy.stats import gaussian_kde

from bgpipe.model.hierarchy import FrameProblem, Samples
from bgpipe.solvers.monitor import Monitor

_MAX_R_HAT, _MIN_ESS = 1.05, 100
_MODE_DRAWS = 500


def summarise(
    problem: FrameProblem,
    unit: float,
    moments: list[NDArray],
    draws: dict[str, NDArray],
    frozen: tuple[NDArray, NDArray, float] | None,
    monitor: Monitor,
) -> Samples:
    """Return the result in the data's units; `frozen` holds the point estimates found with TV."""
    y, delta, coef = problem.y, problem.delta, moments[2]
    residual, square = (
        m.reshape(problem.frame.grid)[tuple(map(slice, y.shape))] for m in moments[:2]
    )
    x = y - unit * residual
    std = unit * np.sqrt(np.maximum(square - residual**2, 0))
    if frozen is None:
        draws["gamma"] *= unit ** draws["p"]
        draws["coef"] *= unit
        params = {name: draws[name].mean(axis=(0, 1)) for name in ("p", "gamma")}
        params["p_map"], params["gamma_map"] = _modes(draws["p"], draws["gamma"])
    else:
        draws["signal"] *= unit
        p, gamma = frozen[0][..., 0], frozen[1][..., 0]
        params = {"p": p, "gamma": gamma * unit**p, "lam": frozen[2] / unit}

    interval = {name: np.quantile(v, [0.025, 0.975], axis=(0, 1)) for name, v in draws.items()}
    interval["x"] = np.clip([x - 1.96 * std, x + 1.96 * std], y - delta, y + delta)
    with np.errstate(divide="ignore", invalid="ignore"):  # a chain that never moves gives NaN
        r_hat, ess = (
            {name: measure(values, chain_axis=0, draw_axis=1) for name, values in draws.items()}
            for measure in (array_stats.rhat, array_stats.ess)
        )
    converged = all(np.all(r_hat[k] <= _MAX_R_HAT) and np.all(ess[k] >= _MIN_ESS) for k in draws)
    result = monitor.result(x, coef=problem.frame.arrange(coef * unit), params=params, std=std)
    fields: dict = vars(result) | {"converged": converged, "basis": "+".join(problem.bases)}
    return Samples(**fields, draws=draws, r_hat=r_hat, ess=ess, interval=interval)


def _modes(p: NDArray, gamma: NDArray) -> NDArray:
    """Return, for each band, the draw of (p, γ) at which their marginal density is highest."""
    pairs = np.array([p, np.log(gamma)]).reshape(2, -1, *p.shape[2:])
    pairs = pairs[:, :: max(1, pairs.shape[1] // _MODE_DRAWS)]
    modes = np.empty((2, *p.shape[2:]))
    for basis, band in np.ndindex(p.shape[2:]):
        points = pairs[..., basis, band]
        is_spread = np.linalg.matrix_rank(np.cov(points)) == 2
        density = gaussian_kde(points).logpdf(points) - points[1] if is_spread else [0]
        modes[:, basis, band] = points[:, np.argmax(density)]
    modes[1] = np.exp(modes[1])
    return modes
