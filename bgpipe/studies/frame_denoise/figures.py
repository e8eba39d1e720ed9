"""The slides' denoising panel, above its chains."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices
from bgpipe.studies.shared import picture_plots
from bgpipe.studies.shared.trace_plots import draw_traces


def denoising(study: xr.Dataset) -> Figure:
    """Draw the original, the noisy and each restored picture, and the first picture's chains."""
    study = study.isel(image=slice(picture_plots.MOST_SHOWN))
    cells = list(slices(study, ["delta"]))
    tile = style.WIDTH / (2 + study.sizes["method"])
    heights = [(tile + 0.15) * study.sizes["image"] + 0.4, 2.0] * len(cells)
    figure = style.new_figure(sum(heights))
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)
    for (above, below), (key, cell) in zip(panels.reshape(-1, 2), cells, strict=True):
        picture_plots.draw_pictures(above, cell, "image")
        above.suptitle(drawing.key_label(study, key))
        draw_traces(below, cell.isel(image=0), "last exponent, or\nwith TV, last pixel")
    return figure
