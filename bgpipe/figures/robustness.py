"""How each method bears a growing blur."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.figures import errors, style


def against_eta(study: xr.Dataset) -> Figure:
    """Draw each method's output SNR above the errors of the parameters, against η."""
    cells = list(style.slices(study, ["p", "isnr"]))
    figure = style.new_figure(5.2 * len(cells))
    panels = figure.subfigures(2 * len(cells), squeeze=False).reshape(-1, 2)
    markers, colours = style.method_markers(study), style.method_colours(study)
    for (above, below), (key, cell) in zip(panels, cells, strict=True):
        ax = above.subplots()
        for method, marker in markers.items():
            osnr, label = cell.osnr.sel({"method": method}), style.method_label(method, study)
            style.band(ax, cell.eta, osnr, colours[method], label=label, **marker)
        ax.set(xlabel=errors.AXIS_LABELS["eta"], ylabel="oSNR (dB)")
        ax.set_title(f"{style.key_label(**key)}; {style.spread_note(study)}")
        ax.legend()
        errors.draw_errors(below.subplots(1, 3), cell, "eta", [])
    return figure
