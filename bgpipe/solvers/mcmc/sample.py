"""Running the chains: the posterior of the hyperparameters and of the signal."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.hierarchy import FrameProblem, Samples
from bgpipe.model.problem import Problem
from bgpipe.solvers.mcmc import empirical, summary
from bgpipe.solvers.mcmc.chains import Chains
from bgpipe.solvers.mcmc.exchange import LANES
from bgpipe.solvers.mcmc.hyper import Hyperparameters
from bgpipe.solvers.mcmc.tally import Tally
from bgpipe.solvers.monitor import Callback, Monitor

_FAINT_SIGNAL_PERIOD = 32  # sweeps between moves of the signal, where δ hardly lets it move


def sample(
    problem: FrameProblem,
    *,
    tv: bool = False,
    method: str = "slice",
    n_sweeps: int | None = None,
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
    # Noise that is faint beside the finest details leaves only the null space to explore.
    is_faint = (
        problem.delta < 0.2 * np.median(np.abs(np.diff(problem.y.ravel())))
        and len(problem.bases) > 1
    )
    n_sweeps = n_sweeps or (650 if tv else 3000 if is_faint else 1200)
    if n_sweeps < 20:
        raise ValueError(f"n_sweeps must be at least 20, not {n_sweeps}")

    generator, monitor, tally = np.random.default_rng(rng), Monitor(callback), Tally()
    frozen, warm_up = None, n_sweeps * 3 // 5 if tv else n_sweeps // 4
    for done in range(0, chains, LANES):
        state = Chains(problem.frame, problem.y / unit, problem.delta / unit, generator)
        hyper = Hyperparameters(problem.frame, state.x, exponents, limits, generator)
        run, first = _Run(state, hyper, is_faint, monitor), 0
        if frozen is not None:
            hyper.p, hyper.gamma, run.lam = frozen
        elif tv:
            frozen = run.fit_with_tv(first := n_sweeps // 2)
        tally.begin(state, min(LANES, chains - done))
        for sweep in range(first, n_sweeps):
            if method == "slides":
                run.slides_step(adapt=sweep < warm_up)
            else:
                run.step(sweep, draw_parameters=not tv)
            if sweep >= warm_up:
                tally.add(state, None if tv else hyper)
    result = summary.summarise(problem, unit, tally.moments(), tally.draws(), frozen, monitor)
    return replace(result, method="mcmc" if method == "slice" else method)


def denoise(problem: Problem, *, delta: float, **options: Any) -> Samples:
    """Sample a denoising problem, for ``method="mcmc"``; the options are those of `sample`."""
    if not problem.is_denoising or problem.y.ndim > 2:
        raise ValueError("method 'mcmc' denoises data with 1 or 2 axes, and nothing else")
    problem.require_white_noise("method 'mcmc'")
    return sample(FrameProblem(problem.y, delta, levels=problem.levels or 2), **options)


@dataclass
class _Run:
    """One group of chains as it advances."""

    state: Chains
    hyper: Hyperparameters
    is_faint: bool
    monitor: Monitor
    lam: float = 0.0
    width: NDArray = field(default_factory=lambda: np.full(LANES, 1e-3))

    def step(self, sweep: int, draw_parameters: bool) -> None:
        bounds = self.hyper.bounds(self.state.x)
        if self.is_faint or sweep % 2 == 0:
            self.state.move_in_null_space(bounds, sweep if self.is_faint else sweep // 2)
        if not self.is_faint or sweep % _FAINT_SIGNAL_PERIOD == 0:
            self.state.move_signal(bounds, self.lam)
        if draw_parameters:
            self.hyper.draw(self.state.x)
        self.monitor.record(p=self.hyper.p.mean())

    def slides_step(self, adapt: bool) -> None:
        accepted = self.state.slides_move(self.hyper, self.width)
        if adapt:  # towards the random walk's best rate
            self.width = np.clip(self.width * np.exp(0.2 * (accepted - 0.234)), 1e-12, 1)
        self.hyper.draw(self.state.x)
        self.monitor.record(p=self.hyper.p.mean(), acceptance=accepted.mean())

    def fit_with_tv(self, n_sweeps: int) -> tuple[NDArray, NDArray, float]:
        """Find p, γ and λ by stochastic approximation, starting from the model without TV."""
        for sweep in range(n_sweeps):
            if sweep == n_sweeps * 2 // 5:
                self.lam = empirical.begin(self.state, self.hyper)
            self.step(sweep, draw_parameters=not self.lam)
            if self.lam:
                self.lam = empirical.update(self.state, self.hyper, self.lam)
        self.state.copy(empirical.POSTERIOR, empirical.PRIOR)
        return self.hyper.p, self.hyper.gamma, self.lam
