"""The sweeps on an image, above the pictures themselves."""

import textwrap
from itertools import islice

import xarray as xr
from matplotlib.figure import Figure, FigureBase

from bgpipe.figures import style
from bgpipe.pipeline.reports import drawing
from bgpipe.pipeline.reports.stored import slices
from bgpipe.studies.shared import sweep_plots

MOST_SHOWN = 4  # a folder of pictures would make a figure metres long


def figure_of(study: xr.Dataset, axis: str, others: list[str]) -> Figure:
    """Draw the sweeps and the pictures along `axis`, for the first few points of the `others`."""
    cells = list(islice(slices(study, others), MOST_SHOWN))
    tile = style.WIDTH / (2 + study.sizes["method"])
    heights = [sweep_plots.HEIGHT, (tile + 0.15) * study.sizes[axis] + 0.2] * len(cells)
    figure = style.new_figure(sum(heights))
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).reshape(-1, 2)
    for (above, below), (key, cell) in zip(panels, cells, strict=True):
        sweep_plots.draw_sweeps(above, cell, axis, drawing.key_label(study, key))
        draw_pictures(below, cell, axis)
    return figure


def draw_pictures(panel: FigureBase, study: xr.Dataset, axis: str) -> None:
    """Draw a row for each value of `axis`: the clean, measured and restored pictures of seed 0."""
    rows = panel.subplots(study.sizes[axis], 2 + study.sizes["method"], squeeze=False)
    for axes, (key, cell) in zip(rows, slices(study.isel(seed=0), [axis]), strict=True):
        tiles = [("clean", cell.picture_clean, None)]
        tiles.append(("measured", cell.picture_observed, cell.osnr_input))
        for method in cell.method.values:
            run = cell.sel({"method": method})
            tiles.append((drawing.method_label(method, study), run.picture_restored, run.osnr))
        limits = {"vmin": float(cell.picture_clean.min()), "vmax": float(cell.picture_clean.max())}
        for ax, (name, picture, osnr) in zip(axes, tiles, strict=True):
            if len(shown := unpadded(picture)) == 1:  # a trace
                ax.plot(shown[0], color="black", linewidth=0.4)
            else:
                ax.imshow(shown, cmap="gray", **limits)
            ax.set(xticks=[], yticks=[], frame_on=False)
            if osnr is not None:
                ax.set_xlabel(f"{float(osnr):.1f} dB", labelpad=1)
            if ax.get_subplotspec().is_first_row():
                ax.set_title(name if "$" in name else textwrap.fill(name, 18))
        axes[0].set_ylabel(drawing.key_label(study, key))


def unpadded(picture: xr.DataArray) -> xr.DataArray:
    """Drop the NaN that pad a picture to the size of the study's largest."""
    return picture.dropna("row", how="all").dropna("column", how="all")
