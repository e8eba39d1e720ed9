"""The columns hₙ of a problem's operator: their norms, and what the frame sees of them."""

from dataclasses import replace
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bgpipe.model.convolution import transform_back
from bgpipe.model.operators import Operator
from bgpipe.model.problem import Problem

_NORM_PROBES = 400  # for a relative error of 7%


def squared_norms(problem: Problem) -> NDArray:
    """Return each weighted ‖hₙ‖²; for a matrix-free operator, a randomised estimate.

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
    frame = None if whole is problem else fft.rfftn(seen(problem))
    for span, level in bands:
        energy = whole.operator.matvec(_unit(norms.size, span.start)).reshape(whole.shape) ** 2
        if frame is None:
            norms[span] = energy.sum()
        else:
            shifts = transform_back(frame * fft.rfftn(energy).conj(), whole.shape)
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
        return problem if problem.weights is None else replace(problem, weights=None)
    levels = problem.wavelet.levels if problem.wavelet else None
    return replace(
        problem, y=_padded(problem.y, problem), levels=levels, boundary="periodic", weights=None
    )


def seen(problem: Problem) -> NDArray:
    """Return the weight of each datum of the unframed problem, which is 0 outside the frame."""
    weights = np.ones(problem.y.shape) if problem.weights is None else problem.weights
    return weights if problem.matrix is not None else _padded(weights, problem)


def _padded(data: NDArray, problem: Problem) -> NDArray:
    return np.pad(data, [(0, g - n) for g, n in zip(problem.grid, problem.shape, strict=True)])


def _unit(size: int, index: int) -> NDArray:
    return np.eye(1, size, index)[0]
