"""The columns hₙ of a problem's operator: their norms, and their inner products."""

from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bgpipe.model.operators import Operator
from bgpipe.model.problem import Problem
from bgpipe.model.stencils import Stencils, kinds, probe, sites

_NORM_PROBES = 400  # for a relative error of 7%
_MAX_GRAM_ENTRIES = 30_000_000
_MAX_STENCILS = 512  # each costs a product with H


def squared_norms(problem: Problem) -> NDArray:
    """Return ‖hₙ‖² for each coefficient; for a matrix-free operator, a randomised estimate.

    A column of zeros gets a tiny norm instead, so that its coefficient keeps its prior.
    """
    matrix = problem.matrix
    if matrix is None:
        norms = _band_norms(problem)
    elif hasattr(matrix, "matvec"):
        rng = np.random.default_rng(0)
        probes = (rng.choice([-1.0, 1.0], problem.y.size) for _ in range(_NORM_PROBES))
        norms = np.asarray(sum(problem.operator.rmatvec(z) ** 2 for z in probes)) / _NORM_PROBES
    else:
        norms = (matrix * matrix).sum(axis=0)
    return np.maximum(norms, norms.max() * (1e-13 if matrix is None else 1e-30))


def _band_norms(problem: Problem) -> NDArray:
    """Use that the columns of a band are shifts of one atom, of which the frame sees a part."""
    whole, norms = unframed(problem), np.empty(prod(problem.grid))
    bands = [(b.span, b.level) for b in whole.wavelet.bands] if whole.wavelet else [(np.s_[0:], 0)]
    for span, level in bands:
        energy = whole.operator.matvec(_unit(norms.size, span.start)).reshape(whole.shape) ** 2
        if whole is problem:
            norms[span] = energy.sum()
        else:
            shifts = fft.irfftn(fft.rfftn(seen(problem)) * fft.rfftn(energy).conj(), whole.shape)
            norms[span] = shifts[(np.s_[:: 2**level],) * shifts.ndim].ravel()
    return norms


def written_out(operator: Operator) -> NDArray:
    """Return an operator as a dense matrix."""
    m, n = operator.shape
    if m < n:
        return np.array([operator.rmatvec(_unit(m, row)) for row in range(m)])
    return np.array([operator.matvec(_unit(n, column)) for column in range(n)]).T


def unframed(problem: Problem) -> Problem:
    """Return the periodic problem on the whole grid, with zeros for the data outside the frame."""
    if problem.grid == problem.shape:
        return problem
    levels = problem.wavelet.levels if problem.wavelet else None
    return replace(problem, y=_padded(problem.y, problem), levels=levels, boundary="periodic")


def seen(problem: Problem) -> NDArray:
    """Return 1 for each datum of the unframed problem that was measured, and 0 for the others."""
    return _padded(np.ones(problem.y.shape), problem)


class Gram(NamedTuple):
    """HᵀH, as stencils on a grid where each coefficient lies near those it is correlated with.

    A convolution has one stencil, a convolution of wavelets one for each site of a cell of side
    ``2**levels``, and a matrix one for each column.

    Attributes
    ----------
    shape : numpy.ndarray
        The grid's sizes, along three axes.
    stencils : Stencils
        The inner products.
    order : numpy.ndarray
        The coefficient at each site.
    coherence : float
        The largest correlation between two columns.
    """

    shape: NDArray
    stencils: Stencils
    order: NDArray
    coherence: float

    @property
    def arrays(self) -> tuple[NDArray, ...]:
        """What kernels need."""
        return self.shape, *self.stencils


def gram(problem: Problem, norms: NDArray, negligible: float) -> Gram | None:
    """Return HᵀH without its negligible entries, or None if it is too large to hold.

    The problem is a matrix, or periodic on its whole grid.
    """
    if problem.matrix is not None:
        return _matrix_gram(problem.matrix, norms, negligible)
    grid, wavelet = problem.grid, problem.wavelet
    period = 2**wavelet.levels if wavelet else 1
    if period ** len(grid) > _MAX_STENCILS:
        return None
    # A stencil is the same on any grid that holds it, so the smallest such grid is probed.
    assert problem.psf is not None
    reaches = (k + (wavelet.reach if wavelet else 0) + period for k in problem.psf.shape)
    shape = tuple(
        min(n, period * -(-2 * reach // period)) for n, reach in zip(grid, reaches, strict=True)
    )
    small = replace(problem, y=np.empty(shape), levels=wavelet.levels if wavelet else None)
    small_sites, small_norms, coherence = sites(shape, small.wavelet), squared_norms(small), 0.0

    def normal(unit: NDArray) -> NDArray:
        nonlocal coherence
        row = np.empty_like(unit)
        small.operator.apply_normal(unit, row)
        squares = row**2 / small_norms * (1 - unit)
        coherence = max(coherence, float(np.sqrt(squares.max() / (small_norms @ unit))))
        return row

    found = probe(normal, small_sites, small_sites, period, max(negligible, 1e-14 * norms.max()))
    offsets = found.offsets[:, -len(grid) :].astype(int)
    offsets += (2 * offsets > shape) * np.subtract(grid, shape)
    found = Stencils.packed(kinds(grid, period), found.bounds, offsets, found.values)
    return Gram(np.array((1, 1, *grid)[-3:]), found, sites(grid, wavelet).ravel(), coherence)


def _matrix_gram(matrix: Any, norms: NDArray, negligible: float) -> Gram | None:
    n = matrix.shape[1]
    entries = np.inf if hasattr(matrix, "matvec") else n * n
    if sparse.issparse(matrix):
        entries = min(entries, np.sum(np.bincount(matrix.indices).astype(float) ** 2))
    if entries > _MAX_GRAM_ENTRIES:
        return None
    products = sparse.coo_array(matrix.T @ matrix)
    kept = np.abs(products.data) > negligible
    values, rows, cols = products.data[kept], products.row[kept], products.col[kept]
    correlations = np.abs(values) / np.sqrt(norms[rows] * norms[cols]) * (rows != cols)
    coherence = correlations.max(initial=0.0)

    # Columns that are much alike are brought together, so that they share a tile.
    alike = correlations > 0.7 * coherence
    links = sparse.csr_array((values[alike], (rows[alike], cols[alike])), shape=(n, n))
    order = reverse_cuthill_mckee(links, symmetric_mode=True)
    site_of = np.argsort(order)
    shifted = sparse.csr_array((values, (rows, (site_of[cols] - site_of[rows]) % n)), shape=(n, n))
    found = Stencils.packed(order, shifted.indptr, shifted.indices[:, None], shifted.data)
    return Gram(np.array([1, 1, n]), found, order, coherence)


def _padded(data: NDArray, problem: Problem) -> NDArray:
    return np.pad(data, [(0, g - n) for g, n in zip(problem.grid, problem.shape, strict=True)])


def _unit(size: int, index: int) -> NDArray:
    return np.eye(1, size, index)[0]
