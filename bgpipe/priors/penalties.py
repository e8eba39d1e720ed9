"""Convex penalties. Calling one as ``f(x, step)`` gives ``argmin_z step·f(z) + ½‖z − x‖²``."""

from math import exp, log, sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgpipe.kernels.jit import kernel


class Power:
    """The penalty ``Σ ω|x|^p``, for real or complex x.

    Its prox keeps the phase and shrinks the modulus to the root η of ``η + step·ωpη^(p−1) = |x|``.

    Parameters
    ----------
    weight, exponent : array_like
        ω ≥ 0 and p ≥ 1, for all coefficients or for each.
    """

    def __init__(self, weight: ArrayLike, exponent: ArrayLike = 1.0) -> None:
        self.weight, self.exponent = np.asarray(weight, float), np.asarray(exponent, float)
        if not np.all((self.exponent >= 1) & (self.exponent < np.inf)):
            raise ValueError(
                f"exponent must be finite and at least 1 to be convex, not {self.exponent.min():g}"
            )
        if not np.all((self.weight >= 0) & (self.weight < np.inf)):
            raise ValueError("weight must be finite and at least 0")

    def value(self, x: NDArray) -> float:
        """Return the penalty of x."""
        return float(np.sum(self.weight * np.abs(x) ** self.exponent))

    def __call__(self, x: NDArray, step: float) -> NDArray:
        """Return the prox."""
        gains = np.abs(x).astype(float, order="C")
        weight, exponent = (
            np.broadcast_to(v, x.shape).flatten() for v in (self.weight, self.exponent)
        )
        _power_gains(gains.reshape(-1), weight, exponent, step)
        return x * gains


class TotalVariation:
    """The isotropic penalty ``weight · Σ √(|∂₀x|² + |∂₁x|²)``, for real or complex x in 1-D or 2-D.

    Differences are forward, and zero past the edge. The prox is Beck and Teboulle's fast dual
    projection. Each call starts from the last one's dual variable, so within a solver a few
    iterations a call converge along with it.

    Parameters
    ----------
    weight : float
        At least 0.
    n_iter : int
        Iterations for each call.
    """

    def __init__(self, weight: float, n_iter: int = 300) -> None:
        if not 0 <= weight < np.inf:
            raise ValueError(f"the weight of TV must be finite and at least 0, not {weight}")
        self.weight, self.n_iter, self._dual = weight, n_iter, np.zeros(0)

    def value(self, x: NDArray) -> float:
        """Return the penalty of x."""
        steps = (np.diff(x, axis=a, append=x.take([-1], a)) for a in range(x.ndim))
        return self.weight * float(np.sqrt(sum(np.abs(step) ** 2 for step in steps)).sum())

    def __call__(self, x: NDArray, step: float) -> NDArray:
        """Return the prox."""
        if x.ndim > 2:
            raise ValueError(f"TV is for 1 or 2 axes, not shape {x.shape}")
        if not self.weight * step:
            return x.copy()
        parts = [x.real, x.imag] if np.iscomplexobj(x) else [x]
        planes = np.array(np.reshape(parts, (len(parts), -1, x.shape[-1])), float, order="C")
        padded = (2, len(planes), planes.shape[1] + 1, planes.shape[2] + 1)
        if self._dual.shape != padded:
            self._dual = np.zeros(padded)
        result = _tv_prox(planes, self._dual, self.weight * step, self.n_iter).reshape(-1, *x.shape)
        return result[0] + 1j * result[1] if len(parts) == 2 else result[0]


class Box:
    """The indicator of ``‖x − centre‖∞ ≤ radius``, for real x; its prox is clipping."""

    def __init__(self, centre: NDArray, radius: float) -> None:
        self.low, self.high = centre - radius, centre + radius

    def __call__(self, x: NDArray, step: float) -> NDArray:
        """Return the prox."""
        return np.clip(x, self.low, self.high)


@kernel("void(f8[::1], f8[::1], f8[::1], f8)")
def _power_gains(moduli: NDArray, weight: NDArray, exponent: NDArray, step: float) -> None:
    """Replace each modulus m by η/m."""
    for n in range(moduli.size):
        m, p, a = moduli[n], exponent[n], step * weight[n] * exponent[n]
        if m == 0 or a == 0:
            moduli[n] = 1.0
        elif p == 1:
            moduli[n] = max(1 - a / m, 0.0)
        elif p == 2:
            moduli[n] = 1 / (1 + a)
        else:
            # In u = log(η/m) the equation is convex, so Newton's method falls to it from above.
            c = log(a) + (p - 2) * log(m)
            u = min(0.0, -c / (p - 1))
            for _ in range(60):
                own, penalty = exp(u), exp(c + (p - 1) * u)
                change = log(own + penalty) * (own + penalty) / (own + (p - 1) * penalty)
                u -= change
                if change < 1e-12:
                    break
            moduli[n] = exp(u)


@kernel("f8[:, :, ::1](f8[:, :, ::1], f8[:, :, :, ::1], f8, i8)")
def _tv_prox(x: NDArray, dual: NDArray, weight: float, n_iter: int) -> NDArray:
    """Return ``x + weight · div(dual)``; `dual` has a row and a column of zeros in front."""
    planes, rows, cols = x.shape
    z, ahead, norm = np.empty_like(x), dual.copy(), np.empty(cols)
    rate, t = 1 / ((8 if rows > 1 else 4) * weight), 1.0
    for iteration in range(n_iter + 1):
        field = ahead if iteration < n_iter else dual
        for k in range(planes):
            for i in range(rows):
                down, up, right = field[0, k, i + 1], field[0, k, i], field[1, k, i + 1]
                for j in range(cols):
                    z[k, i, j] = x[k, i, j] + weight * (
                        down[j + 1] - up[j + 1] + right[j + 1] - right[j]
                    )
        if iteration == n_iter:
            break
        previous, t = t, (1 + sqrt(1 + 4 * t * t)) / 2
        momentum = (previous - 1) / t
        for i in range(rows):
            for j in range(cols):
                norm[j] = 0.0
            for k in range(planes):
                down, right = ahead[0, k, i + 1], ahead[1, k, i + 1]
                here, below = z[k, i], z[k, min(i + 1, rows - 1)]
                for j in range(cols - 1):
                    right[j + 1] += rate * (here[j + 1] - here[j])
                for j in range(cols):
                    down[j + 1] += rate * (below[j] - here[j])
                    norm[j] += down[j + 1] ** 2 + right[j + 1] ** 2
            for j in range(cols):
                norm[j] = 1 / sqrt(max(norm[j], 1.0))
            for plane in range(2 * planes):
                new, old = ahead[plane % 2, plane // 2, i + 1], dual[plane % 2, plane // 2, i + 1]
                for j in range(cols):
                    projected = new[j + 1] * norm[j]
                    new[j + 1] = projected + momentum * (projected - old[j + 1])
                    old[j + 1] = projected
    return z
