"""The slides' table of hyperparameter errors, above its chains."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices
from bgpipe.studies.shared.trace_plots import draw_traces

_SLIDES_RANGE = 0.010, 0.052  # of the errors in the slides' table


def table(study: xr.Dataset) -> Figure:
    """Draw each group's squared relative error, for the MMSE and the MAP estimates."""
    cells = list(slices(study, ["delta"]))
    figure = style.new_figure(6.0 * len(cells))
    panels = figure.subfigures(2 * len(cells), squeeze=False, height_ratios=[2, 1] * len(cells))
    colours = drawing.method_colours(study)
    for (above, below), (key, cell) in zip(panels.reshape(-1, 2), cells, strict=True):
        axes, labels = above.subplots(2, sharex=True), _group_names(study)
        for ax, name, symbol in zip(axes, ("exponent", "gamma"), ("$p$", r"$\gamma$"), strict=True):
            ax.axhspan(*_SLIDES_RANGE, color="0.9", label="the slides' table")
            for index, (method, colour) in enumerate(colours.items()):
                for estimate, marker, shift in (("mmse", "o", 0), ("map", "x", 0.12)):
                    error = (
                        cell[f"{name}_{estimate}"].sel({"method": method}) / cell[name] - 1
                    ) ** 2
                    places = np.arange(len(labels)) + 0.3 * index + shift - 0.2
                    label = f"{drawing.method_label(method, study)}, {estimate.upper()}"
                    ax.plot(
                        places,
                        error.median("seed").values.ravel(),
                        marker,
                        color=colour,
                        label=label,
                    )
            ax.set(yscale="log", ylabel=f"squared relative error of {symbol}")
        axes[1].set_xticks(range(len(labels)), labels)
        axes[0].set_title(f"{drawing.key_label(study, key)}; median of {study.sizes['seed']} seeds")
        axes[0].legend(loc="upper left", bbox_to_anchor=(1, 1))
        draw_traces(below, cell, f"$p$ of {labels[-1]}", float(cell.exponent[0, -1, -1]))
    return figure


def _group_names(study: xr.Dataset) -> list[str]:
    """Name the groups as the slides do: orientation, then basis and level."""
    bands = study.sizes["band"]
    kinds = "hvd" if (bands - 1) % 3 == 0 else "d"
    levels = range((bands - 1) // len(kinds), 0, -1)
    return [
        name
        for basis in range(1, study.sizes["basis"] + 1)
        for name in [f"$a_{basis}$", *(f"${k}_{{{basis},{j}}}$" for j in levels for k in kinds)]
    ]
