"""The frame sampler's chains."""

import numpy as np
import xarray as xr
from matplotlib.figure import FigureBase

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices


def draw_traces(
    panel: FigureBase, cell: xr.Dataset, label: str, truth: float | None = None
) -> None:
    """Draw the thinned chains of seed 0, for each method that has them."""
    runs = [
        run for _, run in slices(cell, ["method"]) if "trace" in run and run.trace.notnull().any()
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
            title=f"{drawing.method_label(run.method.item(), cell)}\n{facts}",
            xlabel="% of the draws",
        )
    panel.supylabel(label + " (dashed: truth)" * (truth is not None), fontsize="medium")
