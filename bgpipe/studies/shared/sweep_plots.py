"""Output SNR along the λ paths, beside the methods that need no tuning."""

from itertools import cycle

import numpy as np
import xarray as xr
from matplotlib.figure import Figure, FigureBase

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices

HEIGHT = 3.6


def figure_of(study: xr.Dataset, axis: str, others: list[str]) -> Figure:
    """Draw a curve for each value of `axis`, in a panel for each point of the `others`."""
    cells = list(slices(study, others))
    figure = style.new_figure(HEIGHT * len(cells))
    panels = figure.subfigures(len(cells), squeeze=False)[:, 0]
    for panel, (key, cell) in zip(panels, cells, strict=True):
        draw_sweeps(panel, cell, axis, drawing.key_label(study, key))
    return figure


def draw_sweeps(panel: FigureBase, study: xr.Dataset, axis: str, title: str) -> None:
    """Draw a curve for each value of `axis`, and beside them every method's output SNR."""
    markers = drawing.method_markers(study)
    ax, beside = panel.subplots(1, 2, sharey=True, width_ratios=[4, 0.22 * len(markers) + 0.1])
    swept = [
        method
        for method in markers
        if "sweep_osnr" in study and study.sweep_osnr.sel({"method": method}).notnull().any()
    ]
    dashes = dict(zip(swept, cycle(["-", "--", ":", "-."])))
    handles = []
    for (key, cell), colour in zip(
        slices(study, [axis]), drawing.colours(study.sizes[axis]), strict=True
    ):
        handles.append(drawing.swatch(drawing.key_label(study, key), colour))
        for place, (method, marker) in enumerate(markers.items()):
            run = cell.sel({"method": method})
            drawing.point(beside, place, run.osnr, colour, **marker)
            if method in swept:
                curves = _joined(run.sweep_osnr)
                drawing.band(ax, curves.lam, curves, colour, linestyle=dashes[method])
            elif (run.lam_hat > 0).all():
                drawing.point(
                    ax, float(np.exp(np.log(run.lam_hat).mean())), run.osnr, colour, **marker
                )

    labels = {method: drawing.method_label(method, study) for method in markers}
    for method, marker in markers.items():
        line = {"linestyle": dashes.get(method, "none")}
        handles.append(drawing.swatch(labels[method], **line, **marker))
    ax.set(xscale="log", xlabel=r"$\lambda$", ylabel="oSNR (dB)")
    ax.set_title(f"{title}; {drawing.spread_note(study)}")
    beside.set_xticks(
        range(len(markers)), [drawing.literal(m).replace("_", "\n") for m in markers], rotation=90
    )
    beside.set(xlim=(-0.6, len(markers) - 0.4), title="by method")
    beside.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.02, 1))


def _joined(curves: xr.DataArray) -> xr.DataArray:
    """Keep the method's own values of λ, and bridge those that only some of its seeds tried."""
    curves = curves.dropna("lam", how="all").transpose("seed", "lam")
    places, filled = np.log(curves.lam.values), curves.values.copy()
    for curve in filled:
        if (tried := np.isfinite(curve)).any():
            curve[:] = np.interp(places, places[tried], curve[tried], np.nan, np.nan)
    return curves.copy(data=filled)
