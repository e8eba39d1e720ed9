"""What a method returns."""

from dataclasses import dataclass, field, replace
from statistics import mode
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2  # of every netCDF file that bgpipe writes
ARRAYS = "x", "std", "coef", "inclusion", "coef_std"  # the fields with a value for each place
_MODELS = {
    "identity": "spikes",
    "stationary": "translation-invariant wavelets",
    "learned": "learned image prior",
}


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
    converged : bool or None
        Whether the method met its tolerance; None if it has none, and ran its fixed schedule.
    n_iter : int
        The number of iterations run.
    history : dict of numpy.ndarray
        Scalars with one value per iteration.
    inclusion, coef_std : numpy.ndarray or None
        Each coefficient's posterior probability of being non-zero, and its standard deviation.
    std : numpy.ndarray or None
        The posterior standard deviation of each sample of `x`, for spikes and from the sampler.
    method, basis : str
        What was used.
    channel_axis : int, tuple of int or None
        The axis of `x`, or the axes, whose slices were restored one by one. Each of `params` then
        has a value for each slice, and each of `history` a row, padded with NaN.
    labels : dict
        The ``dims``, ``coords`` and ``attrs`` of an input that was a DataArray.
    noise : Noise, list of Noise or None
        The noise that was fitted or given; with channels, one for each.
    psf : numpy.ndarray or None
        The blur that was used. Where channels had theirs corrected, it has a first axis for them.
    warnings : list of str
        What did not fit, and what to try, in plain sentences.
    baseline : float, numpy.ndarray or None
        What was fitted under sparse coefficients, in the data's units: a constant for each channel
        or, where it drifts, an array like `x`.
    """

    x: NDArray
    coef: NDArray | None = None
    params: dict[str, Any] = field(default_factory=dict)
    converged: bool | None = None
    n_iter: int = 0
    history: dict[str, NDArray] = field(default_factory=dict)
    inclusion: NDArray | None = None
    std: NDArray | None = None
    method: str = ""
    basis: str = ""
    channel_axis: int | tuple[int, ...] | None = None
    labels: dict[str, Any] = field(default_factory=dict)
    noise: Any = None
    psf: NDArray | None = None
    warnings: list[str] = field(default_factory=list)
    baseline: Any = None
    coef_std: NDArray | None = None

    @property
    def model(self) -> str:
        """The basis, in words."""
        return _MODELS.get(self.basis, self.basis)

    @property
    def batch_axes(self) -> tuple[int, ...]:
        """`channel_axis`, as a tuple."""
        axis = self.channel_axis
        return axis if isinstance(axis, tuple) else () if axis is None else (axis,)

    @property
    def status(self) -> str:
        """How the method ended, in words."""
        count = f"{self.n_iter} {{}}{'s' * (self.n_iter != 1)}"
        if self.converged is None:
            return f"done in {count.format('fixed step')}" if self.n_iter else "done"
        return f"{'' if self.converged else 'NOT '}converged after {count.format('iteration')}"

    @staticmethod
    def checked(value: Any, shape: tuple[int, ...], is_complex: bool = False) -> "Result":
        """Return what a method returned as a Result, or say why it is not one."""
        result = Result(value) if isinstance(value, np.ndarray) else value
        if not isinstance(result, Result):
            raise TypeError(f"the method returned {type(value).__name__}, not a Result or an array")
        if np.shape(result.x) != shape:
            raise ValueError(f"the method's x has shape {np.shape(result.x)}, not {shape}")
        if not np.isfinite(result.x).all():
            raise ValueError("the method's x holds NaN or infinite values")
        if np.iscomplexobj(result.x) and not is_complex:
            raise ValueError("the method's x is complex, but the signal is real")
        return result

    @staticmethod
    def stacked(
        results: "list[Result]", axes: tuple[int, ...], counts: tuple[int, ...]
    ) -> "Result":
        """Join the results of so many slices along each of these axes; the last changes fastest."""
        first, ndim = results[0], results[0].x.ndim + len(axes)

        def batched(values: Any) -> NDArray:
            return np.reshape(values, counts + np.shape(values[0]))

        def placed(values: Any) -> NDArray:  # from the end, since a frame's bases come first
            moved = np.moveaxis(batched(values), range(len(axes)), [a - ndim for a in axes])
            return np.ascontiguousarray(moved)

        arrays: dict[str, Any] = {
            name: placed([getattr(result, name) for result in results])
            for name in first._arrays().keys() - {"baseline"}
        }
        if first.baseline is not None:
            levels = np.broadcast_arrays(*(result.baseline for result in results))
            arrays["baseline"] = placed(levels) if levels[0].ndim else batched(levels)
        longest = max((len(row) for r in results for row in r.history.values()), default=0)
        history: dict[str, NDArray] = {}
        for channel, result in enumerate(results):
            for name, row in result.history.items():
                if name not in history:
                    history[name] = np.full((len(results), longest), np.nan)
                history[name][channel, : len(row)] = row
        states = {result.converged for result in results}
        is_psf_shared = all(np.array_equal(result.psf, first.psf) for result in results)  # type: ignore[arg-type]
        said: dict[str, list[int]] = {}
        for channel, result in enumerate(results):
            for warning in result.warnings:
                said.setdefault(warning, []).append(channel)
        return Result(
            noise=first.noise and [result.noise for result in results],
            psf=first.psf if is_psf_shared else _stacked_psfs(results),
            warnings=[
                text if len(channels) == len(results) else f"{_named(channels)}: {text}"
                for text, channels in said.items()
            ],
            method=first.method,
            basis=mode(result.basis for result in results),
            params={name: batched([r.params[name] for r in results]) for name in first.params},
            converged=None if states == {None} else False not in states,
            n_iter=max(result.n_iter for result in results),
            history={name: batched(rows) for name, rows in history.items()},
            channel_axis=axes if len(axes) > 1 else axes[0],
            **arrays,
        )

    def reshaped(self, shape: tuple[int, ...]) -> Self:
        """Return the result with the axes of length 1 that `shape` has."""
        arrays: dict[str, Any] = {}
        for name, values in self._arrays().items():
            union = values.ndim - self.x.ndim  # a frame's coefficients have an axis of bases
            sizes = iter(values.shape[union:])
            padded = (
                [next(sizes) if n > 1 else 1 for n in shape]
                if max(shape) > 1
                else [*shape[:-1], -1]
            )
            arrays[name] = values.reshape(*values.shape[:union], *padded)
        return replace(self, **arrays)

    def labelled_like(self, source: Any) -> Self:
        """Return the result with the labels of `source`, if that is a DataArray."""
        if not hasattr(source, "coords"):
            return self
        return replace(
            self, labels={name: getattr(source, name) for name in ("dims", "coords", "attrs")}
        )

    def _arrays(self) -> dict[str, NDArray]:
        named = {name: getattr(self, name) for name in ARRAYS}
        if np.shape(self.baseline) == self.x.shape:
            named["baseline"] = self.baseline
        return {name: values for name, values in named.items() if values is not None}

    def __repr__(self) -> str:
        facts = [f"method={self.method!r}", f"basis={self.basis!r}", f"shape={np.shape(self.x)}"]
        for name, value in self.params.items():
            shown = f"{value:.4g}" if np.ndim(value) == 0 else f"<array {np.shape(value)}>"
            facts.append(f"{name}={shown}")
        return f"Result({', '.join(facts)}; {self.status})" + "".join(
            f"\nWarning: {w}" for w in self.warnings
        )

    def to_xarray(self) -> "xr.Dataset":
        """Return everything as a Dataset that ``to_netcdf`` can write."""
        import xarray as xr

        axes = range(self.x.ndim)
        names = ["channel" if (axis,) == self.batch_axes else f"dim_{axis}" for axis in axes]
        signal = xr.DataArray(self.x, **self.labels or {"dims": names})
        channel = tuple(signal.dims[axis] for axis in self.batch_axes)
        variables: dict[str, Any] = {}
        for name, values in self._arrays().items():
            on_signal = self.basis == "identity" or name in ("baseline", "std")
            dims = [d if on_signal or d in channel else f"coef_{d}" for d in signal.dims]
            union = ["frame_basis"] * (values.ndim - signal.ndim)
            variables[name] = signal if name == "x" else ([*union, *dims], values)
        for name, value in self.params.items():
            variables.setdefault(name, ((*channel, "frame_basis", "band")[: np.ndim(value)], value))
        if self.psf is not None:
            variables["psf"] = ([f"psf_{axis}" for axis in range(self.psf.ndim)], self.psf)
        variables |= {f"history_{k}": ((*channel, "iteration"), v) for k, v in self.history.items()}
        variables |= {
            "converged": np.nan if self.converged is None else self.converged,
            "n_iter": self.n_iter,
        }

        # A Dataset has one namespace, and images often have an axis that is also called x.
        clashes = {
            name: f"{name}_coordinate" for name in {*signal.coords, *signal.dims} & {*variables}
        }
        dataset = xr.Dataset({f"_{name}": value for name, value in variables.items()})
        dataset = dataset.rename(clashes).rename({f"_{name}": name for name in variables})
        ours = {"method": self.method, "basis": self.basis, "format_version": FORMAT_VERSION}
        noises = self.noise if isinstance(self.noise, list) else filter(None, [self.noise])
        ours |= {
            "status": self.status,
            "warnings": "\n".join(self.warnings),
            "noise": "\n".join(map(str, noises)),
        }
        return dataset.assign_attrs(signal.attrs | ours)


def _stacked_psfs(results: list[Result]) -> NDArray:
    """Stack the channels' PSFs, padding the smaller ones about their centres."""
    psfs: list = [result.psf for result in results]
    sides = np.max([psf.shape for psf in psfs], axis=0)
    before = [sides // 2 - np.array(psf.shape) // 2 for psf in psfs]
    return np.array(
        [np.pad(p, np.c_[b, sides - p.shape - b]) for p, b in zip(psfs, before, strict=True)]
    )


def _named(channels: list[int]) -> str:
    listed = ", ".join(map(str, channels[:5])) + f" and {len(channels) - 5} more" * (
        len(channels) > 5
    )
    return f"Channel{'s' * (len(channels) > 1)} {listed}"
