"""The paper's Figure 6."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.studies.shared import picture_plots


def pictures(study: xr.Dataset) -> Figure:
    """Draw IHT on each image, and the pictures under each blur."""
    return picture_plots.figure_of(
        study, "psf" if "psf" in study.dims else "eta", ["image", "isnr"]
    )
