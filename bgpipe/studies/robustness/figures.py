"""How each method bears a growing blur."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices
from bgpipe.studies.shared import error_plots


def against_eta(study: xr.Dataset) -> Figure:
    """Draw each method's output SNR above the errors of the parameters, against η."""
    cells = list(slices(study, ["p", "isnr"]))
    figure = style.new_figure(5.2 * len(cells))
    panels = figure.subfigures(2 * len(cells), squeeze=False).reshape(-1, 2)
    markers, colours = drawing.method_markers(study), drawing.method_colours(study)
    for (above, below), (key, cell) in zip(panels, cells, strict=True):
        ax = above.subplots()
        for method, marker in markers.items():
            osnr, label = cell.osnr.sel({"method": method}), drawing.method_label(method, study)
            drawing.band(ax, cell.eta, osnr, colours[method], label=label, **marker)
        ax.set(xlabel=error_plots.AXIS_LABELS["eta"], ylabel="oSNR (dB)")
        ax.set_title(f"{drawing.key_label(study, key)}; {drawing.spread_note(study)}")
        ax.legend()
        error_plots.draw_errors(below.subplots(1, 3), cell, "eta", [])
    return figure
