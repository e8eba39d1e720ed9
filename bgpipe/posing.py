"""From users' arrays to problems, and from methods' results back to users' shapes."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgpipe import inputs, methods
from bgpipe.model import threads
from bgpipe.model.hierarchy import FrameProblem
from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.solvers.choice import choose_basis


def restore(
    y: ArrayLike,
    psf: NDArray | None,
    method: str,
    basis: str,
    levels: int | None,
    boundary: str,
    channel_axis: int | None,
    options: dict[str, Any],
) -> Result:
    """Solve each channel, and return one result in the shape of y."""
    data = inputs.samples(y, "y")
    channels = inputs.channels(data, channel_axis)
    problems = channel_problems(channels, psf, method, basis, levels, boundary)
    results = [r.reshaped(channels[0].shape) for r in run(problems, method, options, channel_axis)]
    result = (
        results[0] if channel_axis is None else Result.stacked(results, channel_axis % data.ndim)
    )
    return result.labelled_like(y)


def channel_problems(
    channels: list[NDArray],
    psf: NDArray | None,
    method: str,
    basis: str,
    levels: int | None,
    boundary: str,
) -> list[Problem]:
    """Pose each channel's problem, without its axes of length 1 and with one basis for all."""
    inputs.choice(boundary, "boundary", ("unknown", "periodic"))
    full = channels[0].shape
    shape = inputs.signal_shape(full)
    if psf is not None:
        psf = inputs.point_spread(psf, full)
        psf = psf.reshape([k for k, n in zip(psf.shape, full, strict=True) if n > 1] or [1])
    problems = [
        Problem(np.ascontiguousarray(y).reshape(shape), psf, None, basis, levels, boundary)
        for y in channels
    ]
    inputs.basis(basis, method)
    inputs.levels(levels, shape)
    if basis == "auto" and method != "mcmc":
        basis = choose_basis(problems)
        basis = "db4" if basis == "stationary" and method != "auto" else basis
    return [replace(problem, basis=basis) for problem in problems]


def frame_problem(y: ArrayLike, delta: float, bases: Sequence[str], levels: int) -> FrameProblem:
    """Pose the problem of bounded noise on a frame."""
    data = inputs.samples(y, "y")
    if data.ndim > 2 or min(data.shape) < 2:
        raise ValueError(f"y must have 1 or 2 axes, each longer than 1; its shape is {data.shape}")
    inputs.in_range("delta", delta)
    inputs.levels(levels, data.shape)
    return FrameProblem(data, delta, (bases,) if isinstance(bases, str) else tuple(bases), levels)


def system(A: Any, y: ArrayLike) -> Problem:
    """Pose ``y = Ax + e``."""
    data = inputs.samples(y, "y")
    if max(data.shape) != data.size:
        raise ValueError(f"y must be a vector, not of shape {data.shape}")
    return Problem(data.ravel(), matrix=inputs.matrix(A, data.size))


def run(
    problems: list[Problem], method: str, options: dict[str, Any], channel_axis: int | None = None
) -> list[Result]:
    """Apply a method to each problem, emptying the list."""
    function = methods.load(method, methods.SPARSE)
    options = inputs.options(options, function, method)
    each: list[dict[str, Any]] = [options] * len(problems)
    if "x0" in options:
        starts = inputs.starts(options["x0"], channel_axis, len(problems), problems[0].shape)
        each = [options | {"x0": start} for start in starts]
    results = []
    while problems:  # each problem holds scratch space, which is let go as soon as it is solved
        problem = problems.pop(0)
        # A matrix's products, and other people's methods, are left to BLAS's threads.
        is_ours = problem.matrix is None and method in methods.SPARSE
        with threads.for_problem(problem.y.size) if is_ours else nullcontext():
            result = Result.checked(function(problem, **each.pop(0)), problem.shape)
        results.append(replace(result, method=method))
    return results
