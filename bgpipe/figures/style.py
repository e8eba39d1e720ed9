"""One look for every figure: Okabe and Ito's colour-blind-safe palette, at a journal's width."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

if TYPE_CHECKING:
    import xarray as xr

WIDTH = 7.2  # inches, across two columns
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999")
RC: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "axes.axisbelow": True,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
}

_KEYS = {
    "p": "$p$ = {:g}",
    "isnr": "iSNR = {:g} dB",
    "eta": r"$\eta$ = {:g}",
    "image": "{}",
    "R": "$R$ = {:g}",
    "delta": r"$\delta$ = {:g}",
}
_METHODS = {
    "em": ("EM posterior mean", "*"),
    "auto": ("auto", "D"),
    "mmap": ("MMAP", "o"),
    "iht": ("IHT, oracle λ", "s"),
    "fista": ("FISTA, oracle λ", "^"),
    "ml": ("SENSE", "s"),
    "tikhonov": ("Tikhonov", "^"),
    "tv": ("TV", "o"),
    "wavelet": ("W", "v"),
    "wavelet_tv": ("W-TV", "P"),
    "mcmc": ("wavelets", "o"),
    "mcmc_tv": ("wavelets + TV", "P"),
    "slides": ("the slides' move", "v"),
    "known_parameters": ("known parameters", "x"),
    "known_support": ("known support", "+"),
}


def new_figure(height: float) -> Figure:
    """Return an empty figure of the common width."""
    return Figure(figsize=(WIDTH, height), layout="constrained")


def key_label(**key: Any) -> str:
    """Return a part of a run's key as text."""
    # An image's name is the user's text, not mathtext.
    texts = {k: v.replace("$", r"\$") if isinstance(v, str) else v for k, v in key.items()}
    return ", ".join(_KEYS[axis].format(value) for axis, value in texts.items())


def method_label(method: str, study: xr.Dataset) -> str:
    """Return a method's name for a legend; in a comparison, its side follows it."""
    name, space, side = method.partition(" ")
    if side:
        return method_label(name, study) + space + side
    blurred = "eta" in study.coords and bool((study.eta > 0).any())
    if method == "mmap" and blurred:
        return r"IHT at $\lambda^\mathrm{MMAP}$"
    if method == "mcmc" and "image" not in study.coords:
        return "slice sampler"
    if method == "iht" and not blurred:
        return "hard thresholding, oracle λ"
    return _METHODS.get(method, (method,))[0]


def method_markers(study: xr.Dataset) -> dict[str, dict[str, Any]]:
    """Return the marker of each method of a study."""
    spare = cycle("vP<X>hpd")
    shapes = {m: _METHODS[m][1] if m in _METHODS else next(spare) for m in study.method.values}
    return {m: {"marker": s, "markersize": 8 if s == "*" else 4.5} for m, s in shapes.items()}


def method_colours(study: xr.Dataset) -> dict[str, str]:
    """Return the colour of each method of a study."""
    return dict(zip(study.method.values, cycle(PALETTE)))


def colours(count: int) -> list[str]:
    """Return `count` colours."""
    return [PALETTE[i % len(PALETTE)] for i in range(count)]


def slices(study: xr.Dataset, axes: Sequence[str]) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    """Yield each combination of these axes' values, with its part of the study."""
    for values in product(*(study[axis].values.tolist() for axis in axes)):
        key = dict(zip(axes, values, strict=True))
        yield key, study.sel(key)


def spread(values: xr.DataArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean over seeds and the 10th and 90th percentiles; NaN if a seed lacks a value."""
    array = values.transpose("seed", ...).values
    low, high = np.quantile(array, [0.1, 0.9], axis=0)
    return array.mean(axis=0), low, high


def band(ax: Axes, x: Any, values: xr.DataArray, colour: str, **line: Any) -> None:
    """Draw the mean over seeds as a line, inside its spread."""
    mean, low, high = spread(values)
    ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    ax.plot(x, mean, color=colour, **line)


def point(ax: Axes, x: float, values: xr.DataArray, colour: str, **marker: Any) -> None:
    """Draw the mean over seeds as a marker, on a bar that shows its spread."""
    mean, low, high = spread(values)
    ax.plot([x, x], [low, high], color=colour, linewidth=0.8)
    edge = colour if marker["marker"] in "x+" else "black"
    ax.plot(x, mean, color=colour, markeredgecolor=edge, markeredgewidth=0.6, zorder=3, **marker)


def swatch(label: str, colour: str = "0.3", **line: Any) -> Line2D:
    """Return a legend entry."""
    return Line2D([], [], color=colour, label=label, **line)


def spread_note(study: xr.Dataset) -> str:
    """Say what the bands and bars show."""
    count = study.sizes["seed"]
    return f"mean and 10–90% range of {count} seeds" if count > 1 else "one seed"
