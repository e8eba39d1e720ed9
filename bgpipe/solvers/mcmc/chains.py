"""Four chains on a frame's coefficients, and the moves that keep them within δ of the data."""

from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model import stencils
from bgpipe.model.frames import Frame
from bgpipe.solvers.mcmc.exchange import LANES, exchange
from bgpipe.solvers.mcmc.hyper import Hyperparameters

_UNBOUNDED = 1e30
_NO_ROWS = np.empty((0, LANES))


class Chains:
    """The state ``y = F*x + residual``, started cold from the data alone.

    Attributes
    ----------
    x : numpy.ndarray
        (basis, coefficient, chain).
    residual, radius : numpy.ndarray
        (sample, chain), on the frame's grid. A sample's radius is δ, or endless if it has no datum.
    """

    def __init__(self, frame: Frame, y: NDArray, delta: float, rng: np.random.Generator) -> None:
        self.frame, self.rng, grid = frame, rng, frame.grid
        margins = [(0, g - n) for g, n in zip(grid, y.shape, strict=True)]
        self.whole = Frame(
            [wavelet.name for wavelet in frame.wavelets], grid, frame.wavelets[0].levels
        )
        self.seen = np.pad(np.ones(y.shape, bool), margins)
        self.y = np.pad(y, margins, "edge").reshape(-1, 1)
        self.residual = np.zeros((self.y.size, LANES))
        self.radius = np.where(self.seen.reshape(-1, 1), np.full(LANES, delta), _UNBOUNDED)

        # Each chain shares the data out between the bases in its own way.
        even = self.whole.analyse(self.y.reshape(grid)) / frame.redundancy
        spread = frame.per_coefficient(np.sqrt(frame.band_means(even**2)))
        starts = [
            even + self.whole.split(spread * rng.standard_normal(even.shape))[1]
            for _ in range(LANES)
        ]
        self.x = np.stack(starts, axis=-1)

        self._shape = np.array((1, *grid)[-2:])
        self._sites = stencils.sites(grid, frame.wavelets[0])
        period = 2 ** frame.wavelets[0].levels
        self._cell = np.array((1, *[period] * len(grid))[-2:])
        (rows, columns), (height, width) = self._shape // self._cell, self._cell
        cells = self._sites.reshape(rows, height, columns, width).swapaxes(2, 3)
        self._cells = np.ascontiguousarray(cells.reshape(rows, -1, columns))
        pixels = stencils.sites(grid, None)
        planes = np.arange(2 * pixels.size).reshape(2, *self._shape)
        self._atoms = [self._probe(w.matvec, pixels) for w in frame.wavelets]
        self._gradients = [
            self._probe(lambda x, w=w: self.gradient(w.matvec(x)).ravel(), planes)
            for w in frame.wavelets
        ]
        self._no_gradient = self._probe(np.zeros_like, pixels)
        self._pairs = [
            (a, b, self._probe((frame.wavelets[b].H @ frame.wavelets[a]).matvec, self._sites))
            for a, b in permutations(range(frame.redundancy), 2)
        ]
        seen = self.seen.reshape(self._shape)
        self._edges = np.zeros((2, *self._shape, 1))  # differences within the frame
        self._edges[0, :-1, :, 0], self._edges[1, :, :-1, 0] = seen[1:], seen[:, 1:]

    @property
    def signal(self) -> NDArray:
        """F*x, as (sample, chain)."""
        return self.y - self.residual

    def gradient(self, signal: NDArray) -> NDArray:
        """Return the periodic forward differences of (sample, …), as (2, rows, columns, …)."""
        image = signal.reshape(*self._shape, *signal.shape[1:])
        return np.array([np.roll(image, -1, axis) - image for axis in (0, 1)])

    def variation(self) -> NDArray:
        """Return the modulus of each chain's gradient, whose sum is its total variation."""
        down, right = self.gradient(self.signal) * self._edges
        return np.sqrt(down**2 + right**2)

    def free(self, chains: slice) -> None:
        """Cut some chains loose from the data, so that they sample the prior."""
        self.radius[:, chains] = _UNBOUNDED

    def copy(self, source: slice, target: slice) -> None:
        """Restart some chains from where others are."""
        for array in (self.x, self.residual, self.radius):
            array[..., target] = array[..., source]

    def move_signal(self, bounds: NDArray, lam: float) -> None:
        """Trade each coefficient against the residual, under the factor ``exp(−λ·TV)``.

        That factor is a mixture of Gaussians, with inverse Gaussian precisions given the signal.
        """
        slope = stiffness = _NO_ROWS
        if lam:
            slope = -self.gradient(self.signal).reshape(-1, LANES)
            precision = self.rng.wald(lam / np.maximum(self.variation(), 1e-6 / lam), lam**2)
            stiffness = (precision * self._edges).reshape(-1, LANES)
        for basis, atoms in enumerate(self._atoms):
            gradient = self._gradients[basis] if lam else self._no_gradient
            against = self.residual, self.radius, atoms
            self._exchange(basis, bounds, *against, slope, stiffness, gradient)

    def move_in_null_space(self, bounds: NDArray, turn: int) -> None:
        """Trade each coefficient of one basis against another basis; the pairs take turns."""
        if self._pairs:
            a, b, expansion = self._pairs[turn % len(self._pairs)]
            self._exchange(
                a, bounds, self.x[b], bounds[b], expansion, _NO_ROWS, _NO_ROWS, self._no_gradient
            )

    def slides_move(self, hyper: Hyperparameters, width: NDArray) -> NDArray:
        """Make Chaari's (2011) Metropolis-Hastings move on all of x; say which chains accept.

        The signal is redrawn uniformly within δ, and the null-space part takes a Gaussian step.
        """
        whole, noise = self.whole, self.rng.uniform(-1, 1, self.residual.shape)
        residual = np.where(
            self.radius < _UNBOUNDED, noise * self.radius, self.residual + width * noise
        )
        proposed = self.x + width * self.rng.standard_normal(self.x.shape)
        for chain in range(LANES):
            signal = (self.y[:, 0] - residual[:, chain]).reshape(whole.shape)
            lacking = signal - whole.synthesise(proposed[..., chain])
            proposed[..., chain] += whole.analyse(lacking) / whole.redundancy
        accepted = self.rng.standard_exponential(LANES) > hyper.energy(proposed) - hyper.energy(
            self.x
        )
        self.x[..., accepted], self.residual[:, accepted] = (
            proposed[..., accepted],
            residual[:, accepted],
        )
        return accepted

    def _exchange(self, basis: int, bounds: NDArray, *rest: Any) -> None:
        seed = self.rng.integers(2**31)
        exchange(self.x[basis], bounds[basis], self._cells, *rest, seed)

    def _probe(self, linear: Any, target: NDArray) -> tuple[NDArray, ...]:
        """Tabulate a map's stencils for `exchange`.

        The row that an entry touches from cell (i, j) is a sum of a part for i and a part for j.
        Each value comes with its reciprocal and that reciprocal's modulus.
        """
        _, bounds, offsets, values = stencils.probe(
            linear, self._sites, target, self._cell[1], 1e-13
        )
        kinds = np.repeat(np.arange(bounds.size - 1), np.diff(bounds))
        planes, a, b = offsets.T.astype(int) + np.unravel_index(kinds, (1, *self._cell))
        order, (n0, n1) = target.reshape(-1, *self._shape), self._shape
        down = order[planes, (a + np.arange(0, n0, self._cell[0])[:, None]) % n0, b % n1]
        across = (
            order[planes, a % n0, (b + np.arange(0, n1, self._cell[1])[:, None]) % n1] - down[0]
        )
        table = np.stack([values, 1 / values, 1 / np.abs(values)], axis=1).ravel()
        return bounds, down.astype(np.int32, order="C"), across.astype(np.int32, order="C"), table
