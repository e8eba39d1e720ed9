"""Output SNR along the λ paths, beside the methods that need no tuning: Figures 2 and 5."""

from itertools import cycle

import numpy as np
import xarray as xr
from matplotlib.figure import Figure, FigureBase

from bgpipe.figures import style

HEIGHT = 3.6


def denoising(study: xr.Dataset) -> Figure:
    """Draw Figure 2: hard thresholding at each iSNR, for the p nearest the paper's 0.01."""
    return _figure(study.sel(p=[0.01], method="nearest").squeeze("eta"), "isnr", ["p"])


def deconvolution(study: xr.Dataset) -> Figure:
    """Draw Figure 5: IHT at each η."""
    return _figure(study, "eta", ["p", "isnr"])


def _figure(study: xr.Dataset, axis: str, others: list[str]) -> Figure:
    cells = list(style.slices(study, others))
    figure = style.new_figure(HEIGHT * len(cells))
    panels = figure.subfigures(len(cells), squeeze=False)[:, 0]
    for panel, (key, cell) in zip(panels, cells, strict=True):
        draw_sweeps(panel, cell, axis, style.key_label(**key))
    return figure


def draw_sweeps(panel: FigureBase, study: xr.Dataset, axis: str, title: str) -> None:
    """Draw a curve for each value of `axis`, and beside them every method's output SNR."""
    markers = style.method_markers(study)
    ax, beside = panel.subplots(1, 2, sharey=True, width_ratios=[4, 0.22 * len(markers) + 0.1])
    swept = [
        method
        for method in markers
        if "sweep_osnr" in study and study.sweep_osnr.sel({"method": method}).notnull().any()
    ]
    dashes = dict(zip(swept, cycle(["-", "--", ":", "-."])))
    handles = []
    for (key, cell), colour in zip(
        style.slices(study, [axis]), style.colours(study.sizes[axis]), strict=True
    ):
        handles.append(style.swatch(style.key_label(**key), colour))
        for place, (method, marker) in enumerate(markers.items()):
            run = cell.sel({"method": method})
            style.point(beside, place, run.osnr, colour, **marker)
            if method in swept:
                style.band(ax, run.lam, run.sweep_osnr, colour, linestyle=dashes[method])
            elif (run.lam_hat > 0).all():
                style.point(
                    ax, float(np.exp(np.log(run.lam_hat).mean())), run.osnr, colour, **marker
                )

    labels = {method: style.method_label(method, study) for method in markers}
    for method, marker in markers.items():
        line = {"linestyle": dashes.get(method, "none")}
        handles.append(style.swatch(labels[method], **line, **marker))
    ax.set(xscale="log", xlabel=r"$\lambda$", ylabel="oSNR (dB)")
    ax.set_title(f"{title}; {style.spread_note(study)}")
    beside.set_xticks(range(len(markers)), [m.replace("_", "\n") for m in markers], rotation=90)
    beside.set(xlim=(-0.6, len(markers) - 0.4), title="by method")
    beside.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.02, 1))
