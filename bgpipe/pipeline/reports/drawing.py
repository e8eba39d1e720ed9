"""What the figures of studies share: each method's look, and bands over seeds."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bgpipe.figures.style import PALETTE
from bgpipe.pipeline.reports.stored import description, key_text

MARKERS = "oDs^vPX<>h"


def literal(text: str) -> str:
    """Return a user's text so that matplotlib does not take it for mathtext."""
    return text.replace("$", r"\$")


def key_label(study: xr.Dataset, key: dict[str, Any]) -> str:
    """Return a part of a run's key, for a title or a legend."""
    return literal(key_text(study, key))


def method_label(method: str, study: xr.Dataset) -> str:
    """Return a method's name for a legend."""
    return literal(description(study)["methods"][method]["label"])


def method_markers(study: xr.Dataset) -> dict[str, dict[str, Any]]:
    """Return the marker of each method of a study."""
    return {m: {"marker": shape} for m, shape in zip(study.method.values, cycle(MARKERS))}


def method_colours(study: xr.Dataset) -> dict[str, str]:
    """Return the colour of each method of a study."""
    return dict(zip(study.method.values, cycle(PALETTE)))


def colours(count: int) -> list[str]:
    """Return `count` colours."""
    return [PALETTE[i % len(PALETTE)] for i in range(count)]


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
    ax.plot(x, mean, color=colour, markeredgecolor="black", markeredgewidth=0.6, zorder=3, **marker)


def swatch(label: str, colour: str = "0.3", **line: Any) -> Line2D:
    """Return a legend entry."""
    return Line2D([], [], color=colour, label=label, **line)


def spread_note(study: xr.Dataset) -> str:
    """Say what the bands and bars show."""
    count = study.sizes["seed"]
    return f"mean and 10–90% range of {count} seeds" if count > 1 else "one seed"
