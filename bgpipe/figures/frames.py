"""The slides' table of hyperparameter errors and their denoising panel, each above its traces."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure, FigureBase

from bgpipe.figures import pictures, style

_SLIDES_RANGE = 0.010, 0.052  # of the errors in the slides' table


def table(study: xr.Dataset) -> Figure:
    """Draw each group's squared relative error, for the MMSE and the MAP estimates."""
    cells = list(style.slices(study, ["delta"]))
    figure = style.new_figure(6.0 * len(cells))
    panels = figure.subfigures(2 * len(cells), squeeze=False, height_ratios=[2, 1] * len(cells))
    colours = style.method_colours(study)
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
                    label = f"{style.method_label(method, study)}, {estimate.upper()}"
                    ax.plot(
                        places,
                        error.median("seed").values.ravel(),
                        marker,
                        color=colour,
                        label=label,
                    )
            ax.set(yscale="log", ylabel=f"squared relative error of {symbol}")
        axes[1].set_xticks(range(len(labels)), labels)
        axes[0].set_title(f"{style.key_label(**key)}; median of {study.sizes['seed']} seeds")
        axes[0].legend(loc="upper left", bbox_to_anchor=(1, 1))
        _draw_traces(below, cell, f"$p$ of {labels[-1]}", float(cell.exponent[0, -1, -1]))
    return figure


def denoising(study: xr.Dataset) -> Figure:
    """Draw the original, the noisy and each restored picture, and the first picture's chains."""
    cells = list(style.slices(study, ["delta"]))
    tile = style.WIDTH / (2 + study.sizes["method"])
    heights = [(tile + 0.15) * study.sizes["image"] + 0.4, 2.0] * len(cells)
    figure = style.new_figure(sum(heights))
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)
    for (above, below), (key, cell) in zip(panels.reshape(-1, 2), cells, strict=True):
        pictures.draw_pictures(above, cell, "image")
        above.suptitle(style.key_label(**key))
        _draw_traces(below, cell.isel(image=0), "last exponent, or\nwith TV, last pixel")
    return figure


def _draw_traces(
    panel: FigureBase, cell: xr.Dataset, label: str, truth: float | None = None
) -> None:
    runs = [
        run
        for _, run in style.slices(cell, ["method"])
        if "trace" in run and run.trace.notnull().any()
    ]
    if not runs:
        return
    for ax, run in zip(
        panel.subplots(1, len(runs), sharey=truth is not None, squeeze=False).flat,
        runs,
        strict=True,
    ):
        first = run.isel(seed=0)
        for chain, colour in zip(first.trace.values, style.PALETTE, strict=False):
            ax.plot(np.linspace(0, 100, chain.size), chain, color=colour, linewidth=0.5)
        if truth is not None:
            ax.axhline(truth, color="black", linestyle="--", linewidth=0.8)
        r_hat = f"≤ {float(first.r_hat):.2f}" if first.r_hat < 100 else "> 100"
        facts = rf"$\hat R$ {r_hat}, accepts {float(first.acceptance):.0%}"
        ax.set(
            title=f"{style.method_label(run.method.item(), cell)}\n{facts}", xlabel="% of the draws"
        )
    panel.supylabel(label + " (dashed: truth)" * (truth is not None), fontsize="medium")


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
