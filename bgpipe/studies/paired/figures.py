"""The files, as each method restores them."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.figures import style
from bgpipe.studies.shared import picture_plots


def pictures(study: xr.Dataset) -> Figure:
    """Draw the first few references, each beside its measurement and every restoration."""
    study = study.isel(image=slice(2 * picture_plots.MOST_SHOWN))
    study = study.isel(method=(study.osnr != study.osnr_input).any(["image", "seed"]).values)
    tile = style.WIDTH / (2 + study.sizes["method"])
    figure = style.new_figure((tile + 0.15) * study.sizes["image"] + 0.3)
    picture_plots.draw_pictures(figure, study, "image")
    return figure
