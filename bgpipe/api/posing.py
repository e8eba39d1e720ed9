"""From users' arrays to problems, and from methods' results back to users' shapes."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgpipe import methods
from bgpipe.api import checks, colour
from bgpipe.api.axes import Layout
from bgpipe.fitting.choice import are_refuted, choose_basis
from bgpipe.kernels import processes, threads
from bgpipe.model.hierarchy import FrameProblem
from bgpipe.model.noise import Noise
from bgpipe.model.problem import Problem
from bgpipe.model.psfs import FAMILIES
from bgpipe.model.result import Result
from bgpipe.solvers import notice

_FEW_SAMPLES = 2**15  # in a slice whose time goes more to Python than to kernels
_FEW_SLICES = 4  # such as a picture's channels, which would not repay new processes


@dataclass(frozen=True)
class Setting:
    """How data were measured and are to be modelled; `deconvolve` describes each field."""

    psf: NDArray | str | None = None
    basis: str = "identity"
    levels: int | None = None
    boundary: str = "periodic"
    channel_axis: int | None = None
    axes: str | None = None
    noise: Noise | str = "auto"
    nonnegative: bool | str = "auto"
    is_psf_fitted: bool = False

    def layout(self, shape: tuple[int, ...]) -> Layout:
        """Return what each axis of such data is."""
        return Layout.of(shape, self.axes, self.channel_axis, self.psf)


def restore(
    y: ArrayLike,
    setting: Setting,
    mask: ArrayLike | None,
    fill: bool,
    method: str,
    options: dict[str, Any],
) -> Result:
    """Solve each channel, and return one result in the shape of y."""
    function = methods.load(method, methods.SPARSE)
    data = checks.measurement(y, mask)
    data, noise = _with_variances(data, setting.noise, options)
    setting = replace(setting, noise=noise)
    if setting.nonnegative is True and not _has_image_model(function):
        raise ValueError(f"nonnegative=True is for method 'auto', not {method!r}")
    if isinstance(setting.psf, str):
        setting = _with_psf_estimated(data, setting, function)
    layout, results = setting.layout(data.shape), _each_channel(data, setting, method, options)
    psf = setting.psf if isinstance(setting.psf, np.ndarray) else None
    if setting.basis == "auto" and _has_image_model(function) and are_refuted(results, psf):
        results = _each_channel(data, replace(setting, basis="image"), method, options)
    results = [result.reshaped(layout.slice_shape) for result in results]
    if psf is not None:
        for result in results:
            result.psf = (
                psf if result.psf is None else _shaped_like(result.psf, psf, result.x.shape)
            )
    result = (
        Result.stacked(results, layout.batch, layout.batch_shape) if layout.batch else results[0]
    )
    if not fill and (missing := np.isnan(data)).any():
        result.x = np.where(missing, np.nan, result.x)
    return result.labelled_like(y)


def _each_channel(
    data: NDArray, setting: Setting, method: str, options: dict[str, Any]
) -> list[Result]:
    """Solve a photograph's colours together, and any other channel by itself."""
    function, together = methods.load(method, methods.SPARSE), dict[int, Result]()
    layout, problems = setting.layout(data.shape), channel_problems(data, setting, function)
    for group in layout.colour_groups() if _has_image_model(function) else ():
        found = colour.restored_together(
            [problems[k] for k in group], options, partial(run, method=method)
        )
        together |= zip(group, found or (), strict=False)
    count, problems = len(problems), [p for k, p in enumerate(problems) if k not in together]
    apart = iter(run(problems, method, options, layout) if problems else ())
    return [together.get(k) or next(apart) for k in range(count)]


def channel_problems(
    data: NDArray, setting: Setting, function: Callable[..., Any]
) -> list[Problem]:
    """Pose each channel's problem, without its axes of length 1 and with one basis for all."""
    checks.choice(setting.boundary, "boundary", ("unknown", "periodic"))
    layout, psf, basis = setting.layout(data.shape), setting.psf, setting.basis
    channels, full = layout.slices(data), layout.slice_shape
    shape, noises = tuple(n for n in full if n > 1) or (1,), [setting.noise] * len(channels)
    if isinstance(psf, str):  # still to be estimated
        psf = None
    if psf is not None:
        psf = checks.point_spread(psf, full)
        psf = psf.reshape([k for k, n in zip(psf.shape, full, strict=True) if n > 1] or [1])
    if isinstance(noise := setting.noise, Noise):
        if noise.spectrum is not None and noise.spectrum.ndim != len(shape):
            raise ValueError(f"the noise's spectrum must have {len(shape)} axes, as the signal has")
        if np.ndim(noise.variance):
            variances = layout.slices(np.asarray(noise.variance))
            noises = [replace(noise, variance=each.reshape(shape)) for each in variances]
    problems = [
        Problem(
            np.ascontiguousarray(y).reshape(shape),
            psf,
            None,
            basis,
            setting.levels,
            setting.boundary,
            own,
            nonnegative=setting.nonnegative,
            is_psf_fitted=setting.is_psf_fitted,
        )
        for y, own in zip(channels, noises, strict=True)
    ]
    for index, problem in enumerate(problems):
        if np.isnan(problem.y.flat[0]) and np.isnan(problem.y).all():
            raise ValueError(f"every sample of channel {index} is missing")
    checks.basis(basis, shape, _has_image_model(function))
    checks.levels(setting.levels, shape)
    if basis == "auto" and not isinstance(setting.psf, str):
        basis = choose_basis(problems)
        basis = "db4" if basis == "image" and not _has_image_model(function) else basis
    return [replace(problem, basis=basis) for problem in problems]


def _with_psf_estimated(data: NDArray, setting: Setting, function: Callable[..., Any]) -> Setting:
    """Estimate one PSF for all channels, from the one that stands out most from its noise."""
    from bgpipe.solvers import blind  # here, since it loads SciPy's minimisers

    family = str(setting.psf)
    checks.choice(family, "psf", FAMILIES)
    problems = channel_problems(data, setting, function)
    clearest = max(problems, key=lambda p: np.nanvar(p.y) / (np.nanvar(np.diff(p.y)) or np.inf))
    with threads.for_problem(clearest.y.size):
        psf, basis = blind.estimate(clearest, family)
    basis = "db4" if basis == "image" and not _has_image_model(function) else basis
    is_light = (
        family == "exponential"
        and setting.nonnegative == "auto"
        and _has_image_model(function)
        and _rises(clearest.y)
    )
    return replace(
        setting,
        psf=psf,
        basis=basis,
        nonnegative=is_light or setting.nonnegative,
        is_psf_fitted=True,
    )


def _rises(y: NDArray) -> bool:
    return bool(np.nanmean((y - np.nanmean(y)) ** 3) > 0)


def _shaped_like(used: NDArray, given: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return a PSF with the axes of length 1 that the given one had; its size may have changed."""
    if used.size == given.size:
        return used.reshape(given.shape)
    return (
        used
        if used.ndim == given.ndim
        else np.expand_dims(used, [a for a, n in enumerate(shape) if n == 1])
    )


def _has_image_model(function: Callable[..., Any]) -> bool:
    return getattr(function, "has_image_model", False)


def _with_variances(
    data: NDArray, noise: Noise | str, options: dict[str, Any]
) -> tuple[NDArray, Noise | str]:
    """Take an array of ``var_e`` out of the options as the noise; an infinite one is a gap."""
    if not isinstance(noise, Noise):
        checks.choice(noise, "noise", ("auto", "white"))
    elif options.get("var_e") is not None:
        raise ValueError("give noise or var_e, not both")
    if np.ndim(options.get("var_e", 0)):
        variance = checks.like(np.asarray(options.pop("var_e"), float), data.shape, "var_e")
        data = np.where(np.isfinite(variance), data, np.nan)
        if np.isnan(data).all() or not (variance[~np.isnan(data)] > 0).all():
            raise ValueError("var_e must be above 0 for every sample that is not missing")
        return data, Noise(np.where(np.isnan(data), np.median(variance[~np.isnan(data)]), variance))
    if isinstance(noise, Noise) and np.ndim(noise.variance):
        variance = checks.like(np.asarray(noise.variance), data.shape, "the noise's variance")
        return data, replace(noise, variance=variance)
    return data, noise


def frame_problem(y: ArrayLike, delta: float, bases: Sequence[str], levels: int) -> FrameProblem:
    """Pose the problem of bounded noise on a frame."""
    data = checks.samples(y, "y")
    if data.ndim > 2 or min(data.shape) < 2:
        raise ValueError(f"y must have 1 or 2 axes, each longer than 1; its shape is {data.shape}")
    checks.in_range("delta", delta)
    checks.levels(levels, data.shape)
    return FrameProblem(data, delta, (bases,) if isinstance(bases, str) else tuple(bases), levels)


def system(A: Any, y: ArrayLike, options: dict[str, Any]) -> Problem:
    """Pose ``y = Ax + e``."""
    data, noise = _with_variances(checks.samples(y, "y", gaps=True), "auto", options)
    if max(data.shape) != data.size:
        raise ValueError(f"y must be a vector, not of shape {data.shape}")
    return Problem(data.ravel(), matrix=checks.matrix(A, data.size), noise=noise)


def run(
    problems: list[Problem], method: str, options: dict[str, Any], layout: Layout | None = None
) -> list[Result]:
    """Apply a method to each problem, emptying the list."""
    function = methods.load(method, methods.SPARSE)
    options = checks.options(options, function, method)
    each: list[dict[str, Any]] = [options] * len(problems)
    if "x0" in options:
        shape = problems[0].shape
        starts = checks.starts(options["x0"], layout or Layout(shape, "", ()), shape)
        each = [options | {"x0": start} for start in starts]
    # A matrix's products, and other people's methods, are left to BLAS's threads.
    is_ours, size = problems[0].matrix is None and checks.is_built_in(function), problems[0].y.size
    pending = dict(enumerate(zip(problems, each, strict=True)))
    problems.clear()  # each holds scratch space, which is let go as soon as it is solved
    solve, order = partial(_solved, function, method), list(pending)
    with threads.for_problem(size) if is_ours else nullcontext():
        # Large slices share their own work among the threads, and a seeded chain keeps its order.
        if not is_ours or size >= 2 * threads.LARGE or "rng" in options:
            return [solve(pending.pop(k)) for k in order]
        if size >= _FEW_SAMPLES or len(order) <= _FEW_SLICES:
            return threads.each(lambda k: solve(pending.pop(k)), order)
        results, callback = [], options.get("callback")
        jobs = [
            (problem, own | {"callback": None} if callback else own)
            for problem, own in pending.values()
        ]
        for result in processes.each(solve, jobs):
            results.append(result)
            notice.tick()
            if callback:  # which stays in this process
                for k, row in enumerate(zip(*result.history.values(), strict=True), 1):
                    callback({"iteration": k, **dict(zip(result.history, row, strict=True))})
        return results


def _solved(function: Callable[..., Any], method: str, job: tuple[Problem, dict]) -> Result:
    problem, options = replace(job[0]), job[1]  # a copy, which takes its scratch space with it
    result = Result.checked(function(problem, **options), problem.shape)
    stopped = []
    if result.converged is False and (limit := signature(function).parameters.get("max_iter")):
        # A sampler stops short of the limit by up to a round; any sooner, it met its own bound.
        most = options.get("max_iter", limit.default)
        is_spent = not isinstance(most, int) or 3 * result.n_iter >= 2 * most
        stopped = [
            "It had not converged when it stopped" + "; try a larger max_iter" * is_spent + "."
        ]
    return replace(result, method=method, warnings=result.warnings + stopped)
