"""What a wrong width costs."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices


def against_error(study: xr.Dataset) -> Figure:
    """Draw each method's output SNR against the width's error, above that of the blurred data."""
    figure = style.new_figure(3.2)
    panels = figure.subplots(1, study.sizes["scene"], squeeze=False).flat
    markers, colours = drawing.method_markers(study), drawing.method_colours(study)
    for ax, (key, cell) in zip(panels, slices(study, ["scene"]), strict=True):
        for method, marker in markers.items():
            osnr, label = cell.osnr.sel({"method": method}), drawing.method_label(method, study)
            drawing.band(ax, cell.error, osnr, colours[method], label=label, **marker)
        ax.axhline(float(cell.input_snr.mean()), color="0.5", linestyle=":", label="the input")
        ax.set(xlabel="error in the PSF's width (%)", ylabel="oSNR (dB)", title=key["scene"])
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(drawing.spread_note(study))
    return figure
