"""A move of a band's (p, γ) that carries its coefficients along, each keeping its quantile.

Given the coefficients, (p, γ) are known far better than the data know them, so drawing one after
the other is a slow random walk. Here the band is remapped to suit the proposal, another basis takes
up the difference, and only that basis resists. Alternating the two kinds of move is Yu and Meng's
(2011) interweaving.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammainccinv, gammaln

from bgpipe.kernels.jit import kernel
from bgpipe.model.frames import Frame
from bgpipe.model.hierarchy import absolute_moment
from bgpipe.solvers.mcmc.hyper import Hyperparameters, logs_of

_BEYOND = expit(np.linspace(7, -12, 31))  # the chance that |x| exceeds each knot of the map
_LONGEST = np.array([[3.0], [0.8]])  # steps in log σ and in log p, for a band that nothing resists
_EASE = np.array([[1.0], [4.0]])  # a step in log p moves the coefficients less than one in log σ
_ACCEPTANCE = 0.35


class Carrier:
    """Metropolis-Hastings on each band's log deviation σ and log exponent, in turn."""

    def __init__(self, frame: Frame, hyper: Hyperparameters) -> None:
        self.frame, self.hyper = frame, hyper
        # The other basis resists in proportion to σ; warm-up finds the factor.
        self.resistance = np.sqrt(hyper.n) * np.ones_like(hyper.p)

    def move(self, x: NDArray, adapt: bool) -> None:
        """Move every band of x, which is (basis, coefficient, chain), in place."""
        frame, by_chain = self.frame, np.ascontiguousarray(x.swapaxes(1, 2))
        for basis in range(frame.redundancy):
            other = (basis + 1) % frame.redundancy
            self._move_basis(by_chain, basis, other, adapt)
        x[:] = by_chain.swapaxes(1, 2)

    def _move_basis(self, x: NDArray, basis: int, other: int, adapt: bool) -> None:
        hyper, wavelets = self.hyper, self.frame.wavelets
        resisting = [hyper.spread(v)[other].T.copy() for v in (hyper.p, np.log(hyper.gamma))]
        energies = _energies(x[other], *resisting)
        proposed, log_odds = self._proposal(basis)
        new_p, new_gamma = proposed
        old_knots, new_knots = _knots(hyper.p[basis], hyper.gamma[basis]), _knots(*proposed)
        signal, change = np.empty(x.shape[2]), np.empty_like(x[other])

        for k, band in enumerate(self.frame.bands):
            own, step = x[basis][:, band.span], np.zeros_like(change)
            carried, odds = np.empty(own.shape), log_odds[k]
            for chain in range(len(own)):
                odds[chain] += _remap(
                    own[chain], old_knots[k, chain], new_knots[k, chain], carried[chain]
                )
                step[chain, band.span] = carried[chain] - own[chain]
                wavelets[basis].apply(step[chain], signal)
                wavelets[other].apply_adjoint(signal, change[chain])
            moved = x[other] - change
            new_energies = _energies(moved, *resisting)
            odds += np.sum(energies - new_energies, axis=1)
            odds += _log_density(carried, new_p[k], new_gamma[k])
            odds -= _log_density(own, hyper.p[basis, k], hyper.gamma[basis, k])

            taken = -hyper.rng.standard_exponential(odds.size) < odds
            own[taken], x[other, taken], energies[taken] = (
                carried[taken],
                moved[taken],
                new_energies[taken],
            )
            hyper.p[basis, k, taken], hyper.gamma[basis, k, taken] = proposed[:, k, taken]
            if adapt:
                # A band that is all but absent accepts any step, and must not forget the others.
                factor = self.resistance[basis, k] * np.exp(0.5 * (_ACCEPTANCE - taken.mean()))
                self.resistance[basis, k] = np.maximum(factor, np.sqrt(hyper.n[k]) / 3)

    def _proposal(self, basis: int) -> tuple[NDArray, NDArray]:
        """Return each band's and chain's (p, γ), and the log-odds of the prior and the proposal."""
        hyper = self.hyper
        p, gamma = hyper.p[basis], hyper.gamma[basis]
        deviation = np.sqrt(absolute_moment(2, p, gamma))

        def lengths(deviation: NDArray) -> NDArray:
            return 1 / (
                1 / _LONGEST[..., None] + self.resistance[basis] * deviation / _EASE[..., None]
            )

        forth = hyper.rng.standard_normal((2, *p.shape))
        steps = lengths(deviation) * forth
        new_deviation, new_p = np.exp(steps) * [deviation, p]
        allowed = new_p == (new_p := np.clip(new_p, *hyper.exponents))
        scale = new_deviation / np.sqrt(absolute_moment(2, new_p, 1.0))
        allowed &= scale == (scale := np.clip(scale, *hyper.scales))
        ratio = lengths(deviation) / lengths(new_deviation)
        odds = steps[1] + np.sum(np.log(ratio) + forth**2 * (1 - ratio**2) / 2, axis=0)
        return np.array([new_p, scale**new_p]), np.where(allowed, odds, -np.inf)


def _energies(x: NDArray, p: NDArray, log_gamma: NDArray) -> NDArray:
    """Return ``|x|^p/γ``, in float32."""
    return np.exp(np.clip(logs_of(x) * p - log_gamma, -60, 60))


def _log_density(x: NDArray, p: NDArray, gamma: NDArray) -> NDArray:
    """Return each chain's log-density of a band, up to a constant."""
    law = np.array([p, np.log(gamma)], np.float32)[..., None]
    normaliser = np.log(p) - gammaln(1 / p) - np.log(gamma) / p
    return x.shape[1] * normaliser - _energies(x, *law).sum(axis=1, dtype=float)


def _knots(p: NDArray, gamma: NDArray) -> NDArray:
    """Return zero and the quantiles of |x|, along a new last axis."""
    p, gamma = p[..., None], gamma[..., None]
    return np.insert((gamma * gammainccinv(1 / p, _BEYOND)) ** (1 / p), 0, 0, axis=-1)


@kernel("f8(f8[:], f8[::1], f8[::1], f8[::1])")
def _remap(x: NDArray, old: NDArray, new: NDArray, out: NDArray) -> float:
    """Map each modulus linearly between 32 knots, and return the log of the map's Jacobian."""
    slopes, counts = np.diff(new) / np.diff(old), np.zeros(old.size - 1)
    for n in range(x.size):
        modulus, piece = abs(x[n]), 0
        for half in (16, 8, 4, 2, 1):  # a search without branches
            piece += half * (old[piece + half] <= modulus)
        piece = min(piece, counts.size - 1)
        out[n] = np.copysign(new[piece] + slopes[piece] * (modulus - old[piece]), x[n])
        counts[piece] += 1
    return float(np.sum(counts * np.log(slopes)))
