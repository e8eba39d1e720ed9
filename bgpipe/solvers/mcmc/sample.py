"""Running the chains: the posterior of the hyperparameters and of the signal."""

from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np

from bgpipe.kernels import threads
from bgpipe.model.hierarchy import FrameProblem, Samples
from bgpipe.model.problem import Problem
from bgpipe.solvers.mcmc import summary, tally
from bgpipe.solvers.mcmc.chains import Chains
from bgpipe.solvers.mcmc.exchange import LANES
from bgpipe.solvers.mcmc.group import Group, Plan
from bgpipe.solvers.mcmc.hyper import Hyperparameters
from bgpipe.solvers.monitor import Callback, Monitor

_STRETCH = 32  # sweeps


def sample(
    problem: FrameProblem,
    *,
    tv: bool = False,
    method: str = "slice",
    n_sweeps: int | None = None,
    max_sweeps: int | None = None,
    chains: int = LANES,
    exponents: tuple[float, float] = (0.3, 3.0),
    scales: tuple[float, float] | None = None,
    rng: Any = 0,
    callback: Callback | None = None,
) -> Samples:
    """Sample the hierarchical model; `bgpipe.sample_frame` describes the options."""
    if method not in ("slice", "slides") or (tv and method == "slides"):
        raise ValueError(f"method must be 'slice' or, without tv, 'slides'; not {method!r}")
    for name, pair in {"exponents": exponents, "scales": scales or (1, 2)}.items():
        if np.shape(pair) != (2,) or not 0 < pair[0] < pair[1] < np.inf:
            raise ValueError(f"{name} must be an interval (low, high) above 0, not {pair!r}")
    unit = float(np.sqrt(np.mean(problem.y**2))) + problem.delta
    limits = (1e-6, 1e2) if scales is None else (scales[0] / unit, scales[1] / unit)
    is_faint = (
        problem.delta < 0.2 * np.median(np.abs(np.diff(problem.y.ravel())))
        and len(problem.bases) > 1
    )
    n_sweeps = n_sweeps or (650 if tv else 3000 if is_faint else 1200)
    if n_sweeps < 20:
        raise ValueError(f"n_sweeps must be at least 20, not {n_sweeps}")

    if max_sweeps is not None and max_sweeps < n_sweeps:
        raise ValueError(f"max_sweeps must be at least n_sweeps, {n_sweeps}, not {max_sweeps}")

    generator, monitor, groups = np.random.default_rng(rng), Monitor(callback), []
    plan = Plan(method, tv, bool(is_faint), n_sweeps * 3 // 5 if tv else n_sweeps // 4)
    for first in range(0, chains, LANES):
        own = np.random.default_rng(generator.integers(2**63)) if first else generator
        state = Chains(problem.frame, problem.y / unit, problem.delta / unit, own)
        hyper = Hyperparameters(problem.frame, state.x, exponents, limits, own)
        count = min(LANES, chains - first)
        groups.append(Group(state, hyper, plan, count, Monitor() if first else monitor))
    frozen, done, tallies = None, 0, [group.tally for group in groups]
    if tv:
        frozen = groups[0].fit_with_tv(done := n_sweeps // 2)
        for group in groups[1:]:
            group.hyper.p, group.hyper.gamma, group.lam = frozen
        _advance(groups[1:], range(done))  # so that their warm-up is as long

    while True:
        _advance(groups, range(done, n_sweeps))
        result = summary.summarise(
            problem, unit, tally.moments(tallies), tally.draws(tallies), frozen, monitor
        )
        if result.converged or n_sweeps >= (max_sweeps or 0):
            return replace(result, method="mcmc" if method == "slice" else method)
        done, n_sweeps = n_sweeps, min(n_sweeps * 3 // 2, max_sweeps or 0)


def denoise(problem: Problem, *, delta: float, **options: Any) -> Samples:
    """Sample a denoising problem, for ``method="mcmc"``; the options are those of `sample`."""
    if not problem.is_denoising or problem.y.ndim > 2:
        raise ValueError("method 'mcmc' denoises data with 1 or 2 axes, and nothing else")
    problem.require_white_noise("method 'mcmc'")
    return sample(FrameProblem(problem.y, delta, levels=problem.levels or 2), **options)


def _advance(groups: list[Group], sweeps: range) -> None:
    """Advance the groups side by side, in stretches so short that an interrupt is soon heard."""
    with threads.for_problem(0):
        for start in range(0, len(sweeps), _STRETCH):
            threads.each(methodcaller("advance", sweeps[start : start + _STRETCH]), groups)
