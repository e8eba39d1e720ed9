"""The hierarchical model of a signal on a frame, seen through bounded noise."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from bgpipe.model.frames import Frame
from bgpipe.model.result import Result

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class FrameProblem:
    """Data with ``‖y − F*x‖∞ ≤ δ``, for coefficients x of density ``∝ exp(−|x|^p/γ)`` in each band.

    Attributes
    ----------
    y : numpy.ndarray
        The measurement, with one or two axes.
    delta : float
        δ, the bound of the uniform noise.
    bases, levels
        The frame: a union of orthogonal wavelets.
    """

    y: NDArray
    delta: float
    bases: tuple[str, ...] = ("db4", "db2")
    levels: int = 2

    @cached_property
    def frame(self) -> Frame:
        """F."""
        return Frame(self.bases, self.y.shape, self.levels)


def absolute_moment(order: float, p: NDArray, gamma: NDArray | float) -> NDArray:
    """Return ``E|x|^k = γ^(k/p)·Γ((k + 1)/p)/Γ(1/p)`` of the generalised Gaussian."""
    return np.asarray(gamma ** (order / p) * np.exp(gammaln((order + 1) / p) - gammaln(1 / p)))


@dataclass(eq=False, repr=False)
class Samples(Result):
    """A Result from Markov chains.

    Attributes
    ----------
    draws : dict of numpy.ndarray
        Of shape (chain, draw, …), as ArviZ reads them: ``p``, ``gamma`` and a few evenly spread
        coefficients, ``coef``; or with TV, ``signal`` at a few samples.
    r_hat, ess : dict of numpy.ndarray
        The rank-normalised split R-hat and the bulk effective sample size of each of those.
    interval : dict of numpy.ndarray
        95% credible bounds, of shape (2, …): of each of those, and of ``x`` from its two moments.
    """

    draws: dict[str, NDArray] = field(default_factory=dict)
    r_hat: dict[str, NDArray] = field(default_factory=dict)
    ess: dict[str, NDArray] = field(default_factory=dict)
    interval: dict[str, NDArray] = field(default_factory=dict)

    def to_xarray(self) -> "xr.Dataset":
        """Return everything as a Dataset; draws are ``<name>_draws``, on (chain, draw)."""
        dataset = super().to_xarray()
        dataset["x_interval"] = (
            ("bound", *dataset.x.dims),
            self.interval["x"].reshape(2, *self.x.shape),
        )
        for name, draws in self.draws.items():
            dims = ("probe",) if draws.ndim == 3 else ("frame_basis", "band")
            dataset[f"{name}_draws"] = ("chain", "draw", *dims), draws
            dataset[f"{name}_interval"] = ("bound", *dims), self.interval[name]
            dataset[f"{name}_r_hat"] = dims, self.r_hat[name]
            dataset[f"{name}_ess"] = dims, self.ess[name]
        return dataset.assign_coords({d: np.arange(dataset.sizes[d]) for d in ("chain", "draw")})
