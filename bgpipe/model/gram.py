"""The inner products of an operator's columns, laid out for the sampler."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bgpipe.model.columns import squared_norms
from bgpipe.model.problem import Problem
from bgpipe.model.stencils import Stencils, kinds, probe, sites

_MAX_GRAM_ENTRIES = 30_000_000
_MAX_STENCILS = 512  # each costs a product with H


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


def gram(problem: Problem, norms: NDArray, negligible: float, min_coherence: float) -> Gram | None:
    """Return HᵀH without its negligible entries, or None if it is too large or incoherent.

    The problem is a matrix, or periodic on its whole grid.
    """
    if problem.matrix is not None:
        return _matrix_gram(problem.matrix, norms, negligible, min_coherence)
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
    if coherence < min_coherence:
        return None
    offsets = found.offsets[:, -len(grid) :].astype(int)
    offsets += (2 * offsets > shape) * np.subtract(grid, shape)
    found = Stencils.packed(kinds(grid, period), found.bounds, offsets, found.values)
    return Gram(np.array((1, 1, *grid)[-3:]), found, sites(grid, wavelet).ravel(), coherence)


def _matrix_gram(
    matrix: Any, norms: NDArray, negligible: float, min_coherence: float
) -> Gram | None:
    n = matrix.shape[1]
    entries = np.inf if hasattr(matrix, "matvec") else n * n
    if sparse.issparse(matrix):
        entries = min(entries, np.sum(np.bincount(matrix.indices).astype(float) ** 2))
    if entries > _MAX_GRAM_ENTRIES:
        return None
    products, scale = matrix.T @ matrix, norms**-0.5
    products = products * (abs(products) > negligible)
    correlations = abs(products) * scale * scale[:, None] - sparse.eye_array(n)
    if (coherence := max(float(correlations.max()), 0.0)) < min_coherence:
        return None

    # Columns that are much alike are brought together, so that they share a tile.
    alike = sparse.csr_array(correlations > 0.7 * coherence)
    order = reverse_cuthill_mckee(alike, symmetric_mode=True)
    site_of, rows = np.argsort(order), sparse.csr_array(products)
    offsets = (site_of[rows.indices] - np.repeat(site_of, np.diff(rows.indptr))) % n
    found = Stencils.packed(order, rows.indptr, offsets[:, None], rows.data)
    return Gram(np.array([1, 1, n]), found, order, coherence)
