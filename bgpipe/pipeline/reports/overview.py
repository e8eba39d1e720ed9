"""The figures that any study can have: its scores over the grid, and against time."""

import textwrap
from collections.abc import Iterator
from itertools import cycle
from math import ceil, prod
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from bgpipe.figures import style
from bgpipe.pipeline.keys import text
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.intervals import Interval
from bgpipe.pipeline.reports.stored import Scores, axes_of, slices

_MOST_PANELS = 12
_MOST_TICKS = 12


def scores(study: xr.Dataset) -> Figure:
    """Draw each method along the longest axis, with a panel for each point of the others."""
    ranking, axes = Scores(study), axes_of(study)
    along = max(
        axes,
        key=lambda a: (study.sizes[a] > 1, _is_numeric(study[a]), study.sizes[a]),
        default=None,
    )
    others, note = _shown(study, [axis for axis in axes if axis != along])
    runs = ranking.runs.mean([a for a in axes if a not in (along, *others)], skipna=False)
    parts = list(slices(runs, others))
    metrics = ranking.metrics[: max(1, _MOST_PANELS // len(parts))]
    figure, panels = _panels(len(metrics), len(parts))
    looks = _looks(ranking)
    for metric in metrics:
        first = None
        for key, part in parts:
            ax = next(panels)
            _draw_scores(ax, part[metric], along, ranking, looks)
            ax.set(
                title=textwrap.fill(drawing.key_label(study, key), 36),
                ylabel=drawing.literal(ranking.title(metric)),
            )
            if (first := first or ax) is not ax:
                ax.sharey(first)
        if first:
            first.autoscale(axis="y")
    seeds = study.sizes["seed"]
    _add_legend(
        figure, (f"mean and 95% interval of {seeds} seeds" if seeds > 1 else "one seed") + note
    )
    return figure


def against_time(study: xr.Dataset) -> Figure:
    """Draw each method's output SNR against its time, with a panel for each point."""
    axes, looks = axes_of(study), _looks(Scores(study))
    shown, note = _shown(study, axes)
    parts = list(slices(study, shown))
    figure, panels = _panels(1, len(parts))
    for (key, part), ax in zip(parts, panels, strict=False):
        for method in study.method.values:
            runs = part.sel({"method": method})
            seconds, osnr = (_mean_curve(runs[f"progress_{name}"]) for name in ("seconds", "osnr"))
            ax.plot(seconds, osnr, markevery=[-1] if seconds.size > 20 else None, **looks[method])
        ax.set(
            xscale="log",
            xlabel="time (s)",
            ylabel="osnr (dB)",
            title=textwrap.fill(drawing.key_label(study, key), 36),
        )
        ax.xaxis.set_minor_formatter(NullFormatter())
    _add_legend(figure, f"mean of {study.sizes['seed']} seeds" + note)
    return figure


def _mean_curve(values: xr.DataArray) -> np.ndarray:
    """Average runs checkpoint by checkpoint; one that has ended stays at its last value."""
    curves = values.transpose(..., "checkpoint").values.reshape(-1, values.sizes["checkpoint"])
    lengths = np.isfinite(curves).sum(axis=1, keepdims=True)
    return np.take_along_axis(curves, np.minimum(np.arange(lengths.max()), lengths - 1), 1).mean(
        axis=0
    )


def _draw_scores(
    ax: Axes, values: xr.DataArray, along: str | None, ranking: Scores, looks: dict[str, Any]
) -> None:
    values = values if along else values.expand_dims("point")
    ticks = values[along or "point"]
    is_line = _is_numeric(ticks) and ticks.size > 1
    within = ranking.ranges[str(values.name)]
    for index, (method, look) in enumerate(looks.items()):
        by_tick = values.sel({"method": method}).transpose(ticks.name, "seed").values
        mean, low, high = np.transpose([Interval.of(seeds, within) for seeds in by_tick])
        places = np.arange(ticks.size) + 0.7 * ((index + 0.5) / len(looks) - 0.5)
        if is_line:
            ax.fill_between(
                ticks, low, high, color=look["color"], alpha=0.12 * look["alpha"], linewidth=0
            )
            ax.plot(ticks, mean, **look)
        else:
            ax.vlines(places, low, high, color=look["color"], alpha=look["alpha"], linewidth=0.8)
            ax.plot(places, mean, **look | {"linestyle": "none"})
    if is_line and ticks[0] > 0 and ticks[-1] / ticks[0] >= 30:
        ax.set_xscale("log")
    elif not is_line:
        step = ceil(ticks.size / _MOST_TICKS)
        names = [
            drawing.literal(text(tick)) if along else "" for tick in ticks.values[::step].tolist()
        ]
        tilt = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 24 else {}
        ax.set_xticks(range(0, ticks.size, step), names, **tilt)  # type: ignore[arg-type]
        ax.set_xlim(-0.5, ticks.size - 0.5)
    units = ticks.attrs.get("units", "1")
    ax.set_xlabel(ticks.attrs.get("long_name", along or "") + f" ({units})" * (units != "1"))


def _looks(ranking: Scores) -> dict[str, dict[str, Any]]:
    """Give each method a colour. Oracles are dashed, and a grid's other settings faint."""
    best_of = {member: best for best, members in ranking.settings.items() for member in members}
    main = [name for name in ranking.labels if name not in best_of]
    colours, markers = dict(zip(main, cycle(style.PALETTE))), cycle(drawing.MARKERS)
    return {
        name: {
            "label": drawing.literal(label) + " †" * (name in ranking.oracles),
            "color": colours[best_of.get(name, name)],
            "alpha": 0.45 if name in best_of else 1.0,
            "linestyle": "--" if name in ranking.oracles else "-",
            "marker": next(markers),
        }
        for name, label in ranking.labels.items()
    }


def _shown(study: xr.Dataset, axes: list[str]) -> tuple[list[str], str]:
    """Return the axes that fit as panels, and a note of those that are averaged instead."""
    shown = sorted(axes, key=study.sizes.__getitem__)
    while prod(study.sizes[axis] for axis in shown) > _MOST_PANELS:
        shown.pop()
    averaged = [axis for axis in axes if axis not in shown]
    return [
        axis for axis in axes if axis in shown
    ], f", averaged over {', '.join(averaged)}" * bool(averaged)


def _panels(groups: int, each: int) -> tuple[Figure, Iterator[Axes]]:
    count = groups * each
    columns = each if 1 < each <= 3 else 2 if count == 4 else min(count, 3)
    rows = ceil(count / columns)
    figure = style.new_figure(0.7 + rows * (3.2 if count == 1 else 2.2))
    return figure, (figure.add_subplot(rows, columns, index + 1) for index in range(count))


def _add_legend(figure: Figure, note: str) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    note += "; † sees the truth" * any(label.endswith("†") for label in labels)
    figure.legend(
        handles, labels, loc="outside lower center", ncols=min(4, len(labels)), title=note
    )


def _is_numeric(ticks: xr.DataArray) -> bool:
    return ticks.dtype.kind in "iuf"
