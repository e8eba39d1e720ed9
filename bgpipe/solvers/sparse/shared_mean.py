"""Turning down the one direction that all of a matrix's columns share, as those of 0s and 1s do."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from bgpipe.model.columns import squared_norms
from bgpipe.model.problem import Problem

_DOMINANT = 0.1  # the share of ‖A‖² from which the shared direction holds the solvers up


def turned_down(problem: Problem) -> Problem:
    """Scale ``uᵀy = uᵀAx + uᵀe`` down to an ordinary measurement, for u along the mean column.

    Left as it is, it makes every column resemble every other. The scaling also shrinks that one
    measurement's noise, so taking the noise to be white wastes a little of it and assumes nothing.
    """
    A, (m, n) = problem.matrix, problem.matrix.shape
    if m < 2 or not (mean := problem.operator.matvec(np.ones(n))).any():
        return problem
    u = mean / np.linalg.norm(mean)
    row = problem.operator.rmatvec(u)
    share = row @ row / squared_norms(problem).sum()
    if not max(_DOMINANT, 3 * (1 / m + 1 / n)) < share < 1 - 1e-9:  # random columns give 1/m + 1/n
        return problem
    removed = u * (1 - np.sqrt((1 - share) / (share * (m - 1))))
    if hasattr(A, "matvec"):
        A = aslinearoperator(A) - aslinearoperator(removed[:, None]) @ aslinearoperator(row[None])
    else:
        A = (A.toarray() if sparse.issparse(A) else A) - np.outer(removed, row)
    return replace(problem, y=problem.y - removed * (u @ problem.y), matrix=A)
