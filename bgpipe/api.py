"""The functions that users call."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

from numpy.typing import ArrayLike

from bgpipe import inputs, methods
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result

_DEFAULT_PATH_LENGTH = 25


def denoise(
    y: ArrayLike, *, method: str, basis: str, levels: int | None = None, **options: Any
) -> Result:
    """Estimate x from ``y = x + e``."""
    return _run(_problem(y, None, basis, levels, "periodic"), method, options)


def deconvolve(
    y: ArrayLike,
    psf: ArrayLike,
    *,
    method: str,
    basis: str,
    levels: int | None = None,
    boundary: str = "unknown",
    **options: Any,
) -> Result:
    """Estimate x from ``y = psf ∗ x + e``."""
    return _run(_problem(y, psf, basis, levels, boundary), method, options)


def solve(A: Any, y: ArrayLike, *, method: str, **options: Any) -> Result:
    """Estimate a sparse x from ``y = Ax + e``."""
    data = inputs.samples(y, "y")
    return _run(Problem(data, matrix=inputs.matrix(A, data.size)), method, options)


def lambda_path(
    y: ArrayLike, lams: Iterable[float] | None = None, *, method: str = "iht", **options: Any
) -> list[Result]:
    """Solve down a path of λ."""
    path = methods.load(method, methods.PATHS)(Problem(inputs.samples(y, "y")), lams, **options)
    return list(islice(path, _DEFAULT_PATH_LENGTH if lams is None else None))


def _problem(y: ArrayLike, psf: Any, basis: str, levels: int | None, boundary: str) -> Problem:
    data = inputs.samples(y, "y")
    kernel = None if psf is None else inputs.point_spread(psf, data.shape)
    return Problem(data, kernel, None, basis, inputs.levels(levels, data.shape), boundary)


def _run(problem: Problem, method: str, options: dict[str, Any]) -> Result:
    function = methods.load(method, methods.SPARSE)
    return replace(function(problem, **inputs.options(options, function, method)), method=method)
