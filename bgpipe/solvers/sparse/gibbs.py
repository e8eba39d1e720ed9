"""The Bernoulli-Gaussian posterior by sampling, where correlated columns trap the mean field."""

import numpy as np
from numpy.typing import NDArray

from bgpipe.model import columns
from bgpipe.model.gram import gram
from bgpipe.model.problem import Problem
from bgpipe.priors.bernoulli_gaussian import Posterior, Theta, posterior
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.sparse.belief import Belief, maximise
from bgpipe.solvers.sparse.support_moves import sweep, times

_NEGLIGIBLE = 0.1  # an inner product, in units of σe²/σx², too small to change a move's odds
_INCOHERENT = 0.3  # columns less correlated than this leave the mean field as good as exact
_AGREEMENT = 0.07  # the squared gap between two rounds' means, as a share of the posterior variance
_MIN_RIDGE = 1e-7  # σe²/σx² over the largest ‖h‖²; below it, rounding spoils the rank-one updates
_HELD = 1.5  # active sites in a tile, for each axis; the work of a move grows with its size
_LONE, _CROWDED = 0.3, 6.0  # moves a sweep for an active site; see `_effort`
_MOST_EXTRA = 0.05  # moves a site for crowds, on average, or a dense signal would take minutes
_CHEAP = 2**14  # sites, up to which moves cost little beside the rest of a sweep
_MAX_SWEEPS = 700
_MAX_SWEEP_COST = 3e7  # Gram entries, beyond which a signal that is not sparse is left alone


class Chain:
    """A Markov chain on the coefficients, whose parameters follow by stochastic EM.

    Where a datum has less than full weight, or lies outside the frame, a full one is drawn along
    with the rest. That keeps HᵀH shift-invariant.
    """

    def __init__(self, problem: Problem, start: Belief, var_e: float | None) -> None:
        self.whole, self.var_e = columns.unframed(problem), var_e
        self.theta, self.baseline = start.theta, start.baseline
        self.x = start.law.mean * (start.law.inclusion > 0.5)
        self.norms = columns.squared_norms(self.whole)
        weights = columns.seen(problem).ravel()
        self.light = np.flatnonzero(weights < 1)
        self.weights, self.total, self.n_seen = (
            weights[self.light],
            weights.sum(),
            np.count_nonzero(weights),
        )
        self.drift, self.frame = problem.drift, tuple(map(slice, problem.shape))
        self._min_ridge = _MIN_RIDGE * self.norms.max()
        self._most_var_x = 1e3 * start.theta.var_x
        self.rng = np.random.default_rng(0)
        self.law = Posterior.zeros(self.x.size)
        self._set_gram()

    @property
    def is_worthwhile(self) -> bool:
        """Whether the columns are correlated enough, and the sweeps cheap enough."""
        if self.gram is None:
            return False
        per_site = self.theta.p * np.diff(self.gram.stencils.bounds).mean()
        return per_site < 100 or per_site * self.x.size < _MAX_SWEEP_COST

    def run(self, n_sweeps: int, inclusion: NDArray, monitor: Monitor) -> Belief | None:
        """Sweep, with moves where `inclusion` calls for them, and average the conditional laws.

        The result is None if the Gram matrix's dropped entries, or rounding, carry the chain away.
        """
        mean, square, included = total = np.zeros((3, self.x.size))
        theta, baseline = np.zeros(3), 0 * self.baseline
        effort = self._effort(inclusion)
        for _ in range(n_sweeps):
            correlation = self._update_parameters()
            if not self.theta.var_x <= self._most_var_x:
                return None
            mean += self.law.mean
            square += self.law.variance + self.law.mean**2
            included += self.law.inclusion
            theta += self.theta
            baseline = baseline + self.baseline
            self._sweep(correlation, effort)
            monitor.record(**self.theta._asdict())
        total /= n_sweeps
        theta, baseline = theta / n_sweeps, baseline / n_sweeps
        return Belief(
            Posterior(mean, np.maximum(square - mean**2, 0), included), Theta(*theta), baseline
        )

    def _effort(self, inclusion: NDArray) -> NDArray:
        """Return each site's moves a sweep: few for a lone spike, and many within a crowd.

        Chains are trapped where several alike columns stand in for fewer. The crowd around site i
        is ``Σⱼ φⱼ·cos²(hᵢ, hⱼ)``.
        """
        assert self.gram is not None
        *layout, products = self.gram.arrays
        likely, norms = (v[self.gram.order] for v in (inclusion * (inclusion > 0.01), self.norms))
        crowd = times(likely / norms, (*layout, products**2)) / norms - likely
        lone = np.clip(_CHEAP / crowd.size, _LONE, 1)
        extra = _CROWDED * likely * crowd**2
        return lone * (likely + _HELD / self._tile(self.gram.shape).prod()) + extra / max(
            extra.mean() / _MOST_EXTRA, 1
        )

    def _sweep(self, correlation: NDArray, effort: NDArray) -> None:
        if self.theta.var_e / self.theta.var_x < self._ridge / 10:  # less is negligible now
            self._set_gram()
        assert self.gram is not None
        order, tile = self.gram.order, self._tile(self.gram.shape)
        x, *fixed = (values[order] for values in (self.x, correlation, self.norms))
        sweep(x, *fixed, effort, self.gram.arrays, tile, *self.theta, self.rng.integers(2**31))
        if np.isfinite(x).all():
            self.x[order] = x

    def _update_parameters(self) -> NDArray:
        """Refresh each coefficient's law given the others, then θ; return Hᵀ(y − Hx)."""
        operator, light = self.whole.operator, self.light
        residual, correlation = map(np.empty, operator.shape)
        operator.apply(self.x, residual)
        np.subtract(self.whole.y.ravel(), residual, out=residual)
        if self.drift:
            self._move_baseline(residual)
        unweighed, residual[light] = residual[light], residual[light] * self.weights
        if self.whole.matrix is None and not self.drift:
            self.baseline = residual.sum() / self.total
            residual -= self.baseline
            unweighed -= self.baseline
        residual[light] = unweighed * np.sqrt(self.weights)
        var_e = max(
            self.var_e or float(residual @ residual) / self.n_seen,
            self._min_ridge * self.theta.var_x,
        )
        draws = np.sqrt(var_e * (1 - self.weights)) * self.rng.standard_normal(light.size)
        residual[light] = unweighed * self.weights + draws
        operator.apply_adjoint(residual, correlation)
        alone = self.x + correlation / self.norms
        posterior(alone, self.theta.p, self.theta.var_x, var_e / self.norms, out=self.law)
        self.theta = maximise(self.law, var_e)
        return correlation

    def _move_baseline(self, residual: NDArray) -> None:
        """Move a drifting baseline towards the residual, and take it off."""
        assert self.drift is not None
        framed = residual.reshape(self.whole.shape)[self.frame]
        framed -= np.reshape(self.baseline, framed.shape)
        weighed = residual.copy()
        weighed[self.light] *= self.weights
        shift = self.drift(weighed.reshape(self.whole.shape)[self.frame])
        framed -= shift
        self.baseline = self.baseline + shift.ravel()

    def _set_gram(self) -> None:
        self._ridge = self.theta.var_e / self.theta.var_x
        self.gram = gram(self.whole, self.norms, _NEGLIGIBLE * self._ridge, _INCOHERENT)

    def _tile(self, shape: NDArray) -> NDArray:
        """Return the sides of a tile that holds a few active sites."""
        axes = max(1, int(np.sum(shape > 1)))
        return np.minimum(shape, round(np.clip(_HELD * axes / self.theta.p, 32, 256) ** (1 / axes)))


def refine(
    problem: Problem, start: Belief, var_e: float | None, max_sweeps: int, monitor: Monitor
) -> Belief | None:
    """Sample in rounds of growing length until two agree, and return their average.

    The result is None where sampling cannot help or cannot be afforded.
    """
    max_sweeps = min(max_sweeps, _MAX_SWEEPS)
    padded = problem.boundary == "periodic" and problem.grid != problem.shape
    # Small problems are cheap, and give too few sites for a short round to reveal a slow mode.
    length = int(np.clip(80_000 / start.law.mean.size, 6, 80))
    if padded or problem.is_denoising or max_sweeps < 3 * length:
        return None
    chain = Chain(problem, start, var_e)
    if not chain.is_worthwhile:
        return None

    assert chain.gram is not None
    length = max(6, round(length * chain.gram.coherence**2))
    latest = chain.run(length, start.law.inclusion, monitor)
    if latest is None:
        return None
    spent, agreed = length, False
    while not agreed and spent + length * 3 // 2 <= max_sweeps:
        length = length * 3 // 2
        earlier, latest = latest, chain.run(length, latest.law.inclusion, monitor)
        spent += length
        if latest is None:
            return earlier
        mean, variance, inclusion = (
            (a + b) / 2 for a, b in zip(earlier.law, latest.law, strict=True)
        )
        gap = (latest.law.mean - earlier.law.mean) ** 2
        variance += gap / 4
        # Each active coefficient in the frame has one vote, so that no single slow one decides.
        votes = problem.arrange(inclusion * gap / np.maximum(variance, 1e-300)).sum()
        agreed = votes <= _AGREEMENT * problem.arrange(inclusion).sum()
    return Belief(Posterior(mean, variance, inclusion), latest.theta, latest.baseline, agreed)
