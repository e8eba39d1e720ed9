"""What a method returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1  # of every netCDF file that bgpipe writes


@dataclass(eq=False, repr=False)
class Result:
    """An estimate, with what was learnt on the way.

    Attributes
    ----------
    x : numpy.ndarray
        The signal, in the input's shape and units.
    coef : numpy.ndarray or None
        Its coefficients: in the shape of `x` for spikes, and laid out as by
        ``pywt.coeffs_to_array`` for a wavelet.
    params : dict
        As they apply: ``p``, ``var_x``, ``var_e``, the MMAP ``threshold``, and ``lam``, the λ of
        ``½‖y − Hx‖² + λR(x)``.
    converged : bool
        Whether the method met its tolerance.
    n_iter : int
        The number of iterations run.
    history : dict of numpy.ndarray
        Scalars with one value per iteration.
    inclusion, std : numpy.ndarray or None
        Each coefficient's posterior probability of being non-zero, and its standard deviation.
    method, basis : str
        What was used.
    """

    x: NDArray
    coef: NDArray | None = None
    params: dict[str, Any] = field(default_factory=dict)
    converged: bool = True
    n_iter: int = 0
    history: dict[str, NDArray] = field(default_factory=dict)
    inclusion: NDArray | None = None
    std: NDArray | None = None
    method: str = ""
    basis: str = ""

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged"
        facts = [f"method={self.method!r}", f"basis={self.basis!r}", f"shape={np.shape(self.x)}"]
        for name, value in self.params.items():
            shown = f"{value:.4g}" if np.ndim(value) == 0 else f"<array {np.shape(value)}>"
            facts.append(f"{name}={shown}")
        return f"Result({', '.join(facts)}; {state} after {self.n_iter} iterations)"

    def to_xarray(self) -> "xr.Dataset":
        """Return everything as a Dataset that ``to_netcdf`` can write."""
        import xarray as xr

        dims = [f"dim_{axis}" for axis in range(self.x.ndim)]
        variables: dict[str, Any] = {"x": (dims, self.x), **self.params}
        for name in ("coef", "inclusion", "std"):
            if (values := getattr(self, name)) is not None:
                spikes = self.basis == "identity"
                variables[name] = (dims if spikes else [f"coef_{d}" for d in dims], values)
        variables |= {f"history_{k}": ("iteration", v) for k, v in self.history.items()}
        variables |= {"converged": self.converged, "n_iter": self.n_iter}
        attrs = {"method": self.method, "basis": self.basis, "format_version": FORMAT_VERSION}
        return xr.Dataset(variables, attrs=attrs)
