"""A group of four chains as it advances: which moves a sweep makes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgpipe.solvers.mcmc import empirical
from bgpipe.solvers.mcmc.carrying import Carrier
from bgpipe.solvers.mcmc.chains import Chains
from bgpipe.solvers.mcmc.exchange import LANES
from bgpipe.solvers.mcmc.hyper import Hyperparameters
from bgpipe.solvers.mcmc.tally import Tally
from bgpipe.solvers.monitor import Monitor

_FAINT_SIGNAL_PERIOD = 32  # sweeps between moves of the signal, where δ hardly lets it move
_CARRYING_PERIOD = 8  # about the sweeps in which a coefficient forgets where it was


class Plan(NamedTuple):
    """What all groups do alike. Noise `is_faint` if it leaves only the null space to explore."""

    method: str
    tv: bool
    is_faint: bool
    warm_up: int


class Group:
    """Chains that share nothing with other groups, so that each can have a thread."""

    def __init__(
        self, state: Chains, hyper: Hyperparameters, plan: Plan, n_chains: int, monitor: Monitor
    ) -> None:
        self.state, self.hyper, self.plan, self.monitor = state, hyper, plan, monitor
        self.tally, self.carrier = Tally(state, n_chains), Carrier(state.whole, hyper)
        self.lam, self.width = 0.0, np.full(LANES, 1e-3)

    def advance(self, sweeps: range) -> None:
        """Make these sweeps, and record those after the warm-up."""
        for sweep in sweeps:
            is_warm = sweep >= self.plan.warm_up
            if self.plan.method == "slides":
                self._slides_step(adapt=not is_warm)
            else:
                self._step(sweep, draw_parameters=not self.plan.tv)
            if is_warm:
                self.tally.add(self.state, None if self.plan.tv else self.hyper)

    def fit_with_tv(self, n_sweeps: int) -> tuple[NDArray, NDArray, float]:
        """Find p, γ and λ by stochastic approximation, starting from the model without TV."""
        for sweep in range(n_sweeps):
            if sweep == n_sweeps * 2 // 5:
                self.lam = empirical.begin(self.state, self.hyper)
            self._step(sweep, draw_parameters=not self.lam)
            if self.lam:
                self.lam = empirical.update(self.state, self.hyper, self.lam)
        self.state.copy(empirical.POSTERIOR, empirical.PRIOR)
        return self.hyper.p, self.hyper.gamma, self.lam

    def _step(self, sweep: int, draw_parameters: bool) -> None:
        state, is_faint = self.state, self.plan.is_faint
        bounds = self.hyper.bounds(state.x)
        if is_faint or sweep % 2 == 0:
            state.move_in_null_space(bounds, sweep if is_faint else sweep // 2)
        if not is_faint or sweep % _FAINT_SIGNAL_PERIOD == 0:
            state.move_signal(bounds, self.lam)
        if draw_parameters:
            self.hyper.draw(state.x)
            if len(state.x) > 1 and not self.plan.tv and sweep % _CARRYING_PERIOD == 0:
                self.carrier.move(state.x, adapt=sweep < self.plan.warm_up)
        self.monitor.record(p=self.hyper.p.mean())

    def _slides_step(self, adapt: bool) -> None:
        accepted = self.state.slides_move(self.hyper, self.width)
        if adapt:  # towards the random walk's best rate
            self.width = np.clip(self.width * np.exp(0.2 * (accepted - 0.234)), 1e-12, 1)
        self.hyper.draw(self.state.x)
        self.monitor.record(p=self.hyper.p.mean(), acceptance=accepted.mean())
