"""The phase transitions."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import description, slices


def transitions(study: xr.Dataset) -> Figure:
    """Draw each method's rate of success over measurements and sparsity, for each matrix."""
    kinds, methods = study.sizes["matrix"], study.sizes["method"]
    figure = style.new_figure(0.7 + kinds * min(2.5, 6.2 / methods))
    panels = figure.subplots(kinds, methods, sharex=True, sharey=True, squeeze=False)
    rates = study[["success"]].mean("seed", skipna=False)
    for ax, (key, part) in zip(panels.flat, slices(rates, ["matrix", "method"]), strict=True):
        rate = part.success.transpose("k", "m").values
        shown = ax.imshow(rate, "cividis", vmin=0, vmax=1, origin="lower", aspect="auto")
        if min(rate.shape) > 1 and np.nanmin(rate) < 0.5 < np.nanmax(rate):
            ax.contour(rate, [0.5], colors=style.PALETTE[1])
        ax.set_xticks(range(study.sizes["m"]), study.m.values)
        ax.set_yticks(range(study.sizes["k"]), study.k.values)
        ax.tick_params(labelsize=6)
        ax.grid(False)
        ax.set(xlabel="measurements $m$", ylabel=f"{key['matrix']}\nnon-zeros $k$")
        if ax.get_subplotspec().is_first_row():
            ax.set_title(drawing.method_label(key["method"], study))
        ax.label_outer()
    facts = description(study)
    above, settings = facts["metrics"]["success"]["options"]["above"], facts["settings"]
    figure.colorbar(
        shown,
        ax=panels,
        label=f"runs with oSNR ≥ {above:g} dB",
        format=PercentFormatter(1),
        aspect=40,
    )
    figure.suptitle(
        f"$n$ = {settings['n']}, iSNR = {settings['isnr']:g} dB, {study.sizes['seed']} seeds; "
        "on the line, half succeed"
    )
    return figure
