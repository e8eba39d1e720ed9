"""The sweeps on an image, above the pictures themselves: Figures 3 and 6."""

import textwrap

import xarray as xr
from matplotlib.figure import Figure, FigureBase

from bgpipe.figures import style, sweeps


def denoising(study: xr.Dataset) -> Figure:
    """Draw Figure 3: hard thresholding of each image, and the pictures at each iSNR."""
    return _figure(study.squeeze("eta"), "isnr", ["image"])


def deconvolution(study: xr.Dataset) -> Figure:
    """Draw Figure 6: IHT on each image, and the pictures at each η."""
    return _figure(study, "eta", ["image", "isnr"])


def _figure(study: xr.Dataset, axis: str, others: list[str]) -> Figure:
    cells = list(style.slices(study, others))
    tile = style.WIDTH / (2 + study.sizes["method"])
    heights = [sweeps.HEIGHT, (tile + 0.15) * study.sizes[axis] + 0.2] * len(cells)
    figure = style.new_figure(sum(heights))
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).reshape(-1, 2)
    for (above, below), (key, cell) in zip(panels, cells, strict=True):
        sweeps.draw_sweeps(above, cell, axis, style.key_label(**key))
        draw_pictures(below, cell, axis)
    return figure


def draw_pictures(panel: FigureBase, study: xr.Dataset, axis: str) -> None:
    """Draw a row for each value of `axis`: the clean, measured and restored pictures of seed 0."""
    rows = panel.subplots(study.sizes[axis], 2 + study.sizes["method"], squeeze=False)
    for axes, (key, cell) in zip(rows, style.slices(study.isel(seed=0), [axis]), strict=True):
        tiles = [("clean", cell.picture_clean, None)]
        tiles.append(("measured", cell.picture_observed, cell.osnr_input))
        for method in cell.method.values:
            run = cell.sel({"method": method})
            tiles.append((style.method_label(method, study), run.picture_restored, run.osnr))
        limits = {"vmin": float(cell.picture_clean.min()), "vmax": float(cell.picture_clean.max())}
        for ax, (name, picture, osnr) in zip(axes, tiles, strict=True):
            ax.imshow(unpadded(picture), cmap="gray", **limits)
            ax.set(xticks=[], yticks=[], frame_on=False)
            if osnr is not None:
                ax.set_xlabel(f"{float(osnr):.1f} dB", labelpad=1)
            if ax.get_subplotspec().is_first_row():
                ax.set_title(name if "$" in name else textwrap.fill(name, 18))
        axes[0].set_ylabel(style.key_label(**key))


def unpadded(picture: xr.DataArray) -> xr.DataArray:
    """Drop the NaN that pad a picture to the size of the study's largest."""
    return picture.dropna("row", how="all").dropna("column", how="all")
