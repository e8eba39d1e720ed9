"""The parallel proximal algorithm of Combettes and Pesquet (2008)."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgpipe.model.result import Result
from bgpipe.solvers.monitor import Callback, Monitor

Prox = Callable[[NDArray, float], NDArray]


def ppxa(
    proxes: Sequence[Prox],
    x0: ArrayLike,
    *,
    step: float,
    weights: ArrayLike | None = None,
    relaxation: float = 1.5,
    max_iter: int = 500,
    tol: float = 1e-5,
    callback: Callback | None = None,
) -> Result:
    """Minimise a sum of convex terms ``f₁(x) + … + fₘ(x)``, given their proximity operators.

    Each iteration takes ``pᵢ = prox_{γfᵢ/ωᵢ}(xᵢ)`` and ``p = Σ ωᵢpᵢ``, then
    ``xᵢ += λ(2p − x − pᵢ)`` and ``x += λ(p − x)``.

    Parameters
    ----------
    proxes : sequence of callable
        ``prox(x, step)`` for each term, such as `Power`, `TotalVariation` and `Box`. For a term on
        the signal of a tight frame's coefficients, wrap it in `Frame.compose`.
    x0 : array_like
        The start, real or complex.
    step : float
        γ > 0, in units of x² per unit of the criterion.
    weights : array_like, optional
        ωᵢ > 0, scaled to sum to 1; equal by default.
    relaxation : float
        λ in (0, 2). Values near 2 need exact proxes.
    max_iter, tol
        Stop when the pᵢ agree with x to `tol` of its norm; 0 runs every iteration.
    callback : callable, optional
        Called with a dict of each iteration's scalars.

    Returns
    -------
    Result
        With the minimiser as ``x``.
    """
    shares = np.ones(len(proxes)) if weights is None else np.asarray(weights, float)
    if not len(proxes) or shares.shape != (len(proxes),) or not np.all(shares > 0):
        raise ValueError(f"weights must be positive, one for each of the {len(proxes)} proxes")
    if not 0 < step < np.inf:
        raise ValueError(f"step must be finite and above 0, not {step}")
    if not 0 < relaxation < 2:
        raise ValueError(f"relaxation must lie in (0, 2), not {relaxation}")
    omegas = (shares / shares.sum()).tolist()
    x = np.array(x0, np.result_type(np.asarray(x0), float))
    copies, monitor, converged = [x] * len(proxes), Monitor(callback), False
    while not converged and len(monitor.rows) < max_iter:
        points = [prox(own, step / w) for prox, own, w in zip(proxes, copies, omegas, strict=True)]
        mean = sum(w * point for w, point in zip(omegas, points, strict=True))
        reflected = 2 * mean - x
        moves = [reflected - point for point in points]
        copies = [own + relaxation * move for own, move in zip(copies, moves, strict=True)]
        x = x + relaxation * (mean - x)
        moved = sum(w * np.vdot(move, move).real for w, move in zip(omegas, moves, strict=True))
        change = float(np.sqrt(moved / (np.vdot(x, x).real or 1)))
        if not np.isfinite(change):
            raise ValueError("a prox returned NaN or infinite values")
        monitor.record(change=change)
        converged = bool(tol) and change <= tol
    return monitor.result(x, converged=converged, method="ppxa", basis="identity")
