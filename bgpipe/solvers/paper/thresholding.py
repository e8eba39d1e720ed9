"""Iterative thresholding for ``½‖y − Hx‖² + λR(x)``: IHT for ℓ0 and FISTA for ℓ1."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile
from math import floor, isfinite, log10, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.kernels import threads
from bgpipe.kernels.jit import kernel
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.solvers.monitor import Callback, Monitor

PER_DECADE = 6  # values of λ on a path


class Descent:
    """Proximal gradient descent with step ``s = 1/‖H‖²``, which keeps its iterate between runs.

    Parameters
    ----------
    problem : Problem
        The measurement.
    penalty : {"l0", "l1"}
        R. ℓ0 keeps values above ``√(2λs)``; ℓ1 shrinks them by λs, with FISTA's momentum.
    x0 : numpy.ndarray, optional
        The signal to start from, instead of zero.
    """

    def __init__(self, problem: Problem, penalty: str, x0: NDArray | None = None) -> None:
        problem.require_white_noise("thresholding")
        self.problem, self.hard = problem, penalty == "l0"
        y = problem.y.flatten()
        self.step = 1 / problem.operator.squared_norm
        self._energy, self._correlation = _dot(y, y), problem.operator.rmatvec(y)
        self.coef = np.zeros_like(self._correlation) if x0 is None else problem.coefficients(x0)
        self._normal, self._descended = np.zeros_like(self.coef), np.zeros_like(self.coef)
        if x0 is not None:
            problem.operator.apply_normal(self.coef, self._normal)

    def threshold(self, lam: float) -> float:
        """Return the magnitude below which a step at this λ sets a value to zero."""
        return sqrt(2 * lam * self.step) if self.hard else lam * self.step

    def lattice(self, per_decade: int = PER_DECADE) -> Iterator[float]:
        """Yield the values ``10^(k/per_decade)`` downwards, from the last whose solution is 0."""
        peak = np.abs(self._correlation).max() or 1.0
        largest = self.step * peak**2 / 2 if self.hard else peak
        k = floor(per_decade * log10(largest)) + 1
        while True:
            yield 10 ** (k / per_decade)
            k -= 1

    def run(self, lam: float, max_iter: int, tol: float, monitor: Monitor) -> bool:
        """Iterate at this λ, and say whether the relative change fell to `tol`."""
        if not (isfinite(lam) and lam >= 0):
            raise ValueError(f"lam must be finite and at least 0, not {lam}")
        state = self.coef, self._normal, self._correlation, self._descended
        threshold, t, momentum = self.threshold(lam), 1.0, 0.0
        for _ in range(max_iter):
            moved, size, penalty, fit = threads.elementwise(
                _advance, state, self.step, threshold, momentum, self.hard
            )
            self.problem.operator.apply_normal(self.coef, self._normal)
            misfit = self._energy - 2 * fit + threads.elementwise(_dot, state[:2])
            change = sqrt(moved / size) if size else float(moved > 0)
            monitor.record(objective=misfit / 2 + lam * penalty, change=change)
            if tol and change <= tol:
                return True
            if not self.hard:
                previous, t = t, (1 + sqrt(1 + 4 * t * t)) / 2
                momentum = (previous - 1) / t
        return False

    def path(
        self, lams: Iterable[float], max_iter: int, tol: float, callback: Callback | None = None
    ) -> Iterator[Result]:
        """Yield the solution at each λ, each run starting from the one before."""
        for lam in lams:
            monitor = Monitor(callback)
            converged = self.run(lam, max_iter, tol, monitor)
            yield monitor.sparse_result(
                self.problem, self.coef.copy(), converged, lam=lam, threshold=self.threshold(lam)
            )


def iht(
    problem: Problem,
    *,
    lam: float,
    x0: NDArray | None = None,
    max_iter: int = 1000,
    tol: float = 1e-6,
    callback: Callback | None = None,
) -> Result:
    """Find a local minimum of ``½‖y − Hx‖² + λ‖x‖₀`` by iterative hard thresholding.

    Each iteration keeps the entries of ``x + sHᵀ(y − Hx)`` above ``√(2λs)``, with ``s = 1/‖H‖²``.
    For denoising, that is hard thresholding.

    Parameters
    ----------
    problem : Problem
        The measurement.
    lam : float
        λ.
    x0 : numpy.ndarray, optional
        The signal to start from, instead of zero.
    max_iter, tol
        Stop when x changes by at most `tol` of its norm; 0 runs every iteration.
    callback : callable, optional
        Called with a dict of each iteration's scalars.
    """
    return next(Descent(problem, "l0", x0).path([lam], max_iter, tol, callback))


def fista(
    problem: Problem,
    *,
    lam: float,
    x0: NDArray | None = None,
    max_iter: int = 1000,
    tol: float = 1e-6,
    callback: Callback | None = None,
) -> Result:
    """Minimise ``½‖y − Hx‖² + λ‖x‖₁`` by FISTA (Beck and Teboulle, 2009).

    The step is ``1/‖H‖²``, and the options are those of `iht`.
    """
    return next(Descent(problem, "l1", x0).path([lam], max_iter, tol, callback))


def iht_path(
    problem: Problem,
    lams: Iterable[float] | None = None,
    *,
    per_decade: int = PER_DECADE,
    max_iter: int = 100,
    tol: float = 1e-3,
) -> Iterator[Result]:
    """Yield IHT's solution at each λ, with warm restarts.

    Without `lams`, the path starts where the solution is zero and goes down without end,
    `per_decade` values to a decade. `max_iter` and `tol` apply to each λ.
    """
    descent = Descent(problem, "l0")
    return descent.path(descent.lattice(per_decade) if lams is None else lams, max_iter, tol)


def fista_path(
    problem: Problem,
    lams: Iterable[float] | None = None,
    *,
    per_decade: int = PER_DECADE,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> Iterator[Result]:
    """Yield FISTA's solution at each λ, with warm restarts; the options are `iht_path`'s."""
    descent = Descent(problem, "l1")
    return descent.path(descent.lattice(per_decade) if lams is None else lams, max_iter, tol)


def warm_iht(problem: Problem, *, lam: float, **options: Any) -> Result:
    """Run IHT at λ, warm-started down the same path as `iht_path`, whose options it takes."""
    lattice = Descent(problem, "l0").lattice(options.get("per_decade", PER_DECADE))
    first = next(lattice)
    # λ = 0 is a legitimate MMAP value, and no lattice reaches it.
    above = takewhile(lambda value: value > max(lam, first * 1e-16), lattice)
    return deque(iht_path(problem, [*above, lam], **options), maxlen=1)[0]


@kernel("f8(f8[::1], f8[::1])")
def _dot(a: NDArray, b: NDArray) -> float:
    """Return aᵀb without BLAS, whose idle threads spin on the cores that the filters need."""
    total = 0.0
    for n in range(a.size):
        total += a[n] * b[n]
    return total


@kernel("UniTuple(f8, 4)(f8[::1], f8[::1], f8[::1], f8[::1], f8, f8, f8, b1)")
def _advance(
    x: NDArray,
    normal: NDArray,
    correlation: NDArray,
    descended: NDArray,
    step: float,
    threshold: float,
    momentum: float,
    hard: bool,
) -> tuple[float, float, float, float]:
    """Step x in place, given HᵀHx and Hᵀy; return ‖Δx‖², ‖x‖², R(x) and xᵀHᵀy."""
    moved = size = penalty = fit = 0.0
    for n in range(x.size):
        z = x[n] + step * (correlation[n] - normal[n])
        if hard:
            new = z if abs(z) > threshold else 0.0
            penalty += 1.0 if new != 0 else 0.0
        else:
            # A gradient step is affine, so extrapolating its result is extrapolating x.
            z, descended[n] = z + momentum * (z - descended[n]), z
            new = z - min(max(z, -threshold), threshold)
            penalty += abs(new)
        moved += (new - x[n]) ** 2
        size += new * new
        fit += new * correlation[n]
        x[n] = new
    return moved, size, penalty, fit
