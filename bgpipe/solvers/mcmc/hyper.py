"""The generalised Gaussians' parameters, of shape (basis, band, chain), given the coefficients."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, gammaincinv, gammaln

from bgpipe.model.frames import Frame


class Hyperparameters:
    """Each band's exponent p and scale γ, with p uniform and ``γ^(1/p)`` log-uniform on intervals.

    Powers are taken in float32, where NumPy vectorises them; the data's mean square is 1.
    """

    def __init__(
        self,
        frame: Frame,
        x: NDArray,
        exponents: tuple[float, float],
        scales: tuple[float, float],
        rng: np.random.Generator,
    ) -> None:
        self.exponents, self.scales, self.rng = exponents, scales, rng
        self._sizes = np.array([band.span.stop - band.span.start for band in frame.bands])
        self._members = np.repeat(np.eye(len(self._sizes), dtype=np.float32), self._sizes, axis=1)
        self.n = self._sizes[:, None].astype(float)
        low, high = np.clip([1, 2], *exponents)
        self.p = rng.uniform(low, high, (len(x), len(self._sizes), x.shape[-1]))
        self.gamma = self._drawn_scale(self.sums(self.powers(logs_of(x))))

    def spread(self, values: NDArray) -> NDArray:
        """Give each coefficient its band's value."""
        # Repeating each band's row of chains as one item is several times faster.
        rows = np.ascontiguousarray(values, np.float32).view(f"V{4 * values.shape[-1]}")
        return np.repeat(rows, self._sizes, axis=1).view(np.float32)

    def sums(self, values: NDArray) -> NDArray:
        """Sum over each band."""
        return (self._members @ values).astype(float)

    def powers(self, logs: NDArray, p: NDArray | None = None) -> NDArray:
        """Return ``|x|^p`` from ``log|x|``."""
        return np.exp(np.maximum(logs * self.spread(self.p if p is None else p), -80))

    def energy(self, x: NDArray) -> NDArray:
        """Return ``Σ|x|^p/γ`` for each chain."""
        return np.sum(np.abs(x) ** self.spread(self.p) / self.spread(self.gamma), axis=(0, 1))

    def bounds(self, x: NDArray) -> NDArray:
        """Draw the slices ``(|x|^p + γE)^(1/p)``, with E standard exponential."""
        levels = self.rng.standard_exponential(x.shape, np.float32)
        levels *= self.spread(self.gamma)
        levels += self.powers(logs_of(x))
        return np.maximum(np.exp(np.log(levels) / self.spread(self.p)), np.abs(x))

    def draw(self, x: NDArray) -> None:
        """Move p by Metropolis with γ integrated out, then draw γ from its inverse gamma law."""
        logs = logs_of(x)
        total = self.sums(self.powers(logs))
        # The step is symmetric in log p, hence the ratio of the exponents.
        proposed = self.p * np.exp(4 / np.sqrt(self.n) * self.rng.standard_normal(self.p.shape))
        allowed = (proposed >= self.exponents[0]) & (proposed <= self.exponents[1])
        proposed = np.where(allowed, proposed, self.p)
        new_total = self.sums(self.powers(logs, proposed))
        odds = self._marginal(proposed, new_total) - self._marginal(self.p, total)
        accepted = -self.rng.standard_exponential(odds.shape) < odds + np.log(proposed / self.p)
        self.p = np.where(accepted, proposed, self.p)
        self.gamma = self._drawn_scale(np.where(accepted, new_total, total))

    def clip(self) -> None:
        """Bring p and γ back within their priors' intervals."""
        self.p = np.clip(self.p, *self.exponents)
        self.gamma = np.clip(self.gamma, *(scale**self.p for scale in self.scales))

    def _marginal(self, p: NDArray, total: NDArray) -> NDArray:
        """Return ``log f(p | x)`` up to a constant, given ``total = Σ|x|^p``."""
        n, (upper, lower) = self.n, self._tails(p, total)
        unbounded = (
            (n - 1) * np.log(p) - n * gammaln(1 / p) + gammaln(n / p) - n / p * np.log(total)
        )
        return unbounded + np.log(np.maximum(upper - lower, 1e-300))

    def _drawn_scale(self, total: NDArray) -> NDArray:
        upper, lower = self._tails(self.p, total)
        quantile = lower + (upper - lower) * self.rng.random(total.shape)
        gamma = total / np.maximum(gammaincinv(self.n / self.p, quantile), 1e-200)
        return np.clip(gamma, *(scale**self.p for scale in self.scales))

    def _tails(self, p: NDArray, total: NDArray) -> list[NDArray]:
        return [gammainc(self.n / p, total / scale**p) for scale in self.scales]


def logs_of(x: NDArray) -> NDArray:
    """Return ``log|x|`` in float32."""
    return np.log(np.abs(x.astype(np.float32)) + np.float32(1e-30))
