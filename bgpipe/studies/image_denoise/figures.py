"""The paper's Figure 3."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.studies.shared import picture_plots


def pictures(study: xr.Dataset) -> Figure:
    """Draw hard thresholding of each image, and the pictures at each input SNR."""
    return picture_plots.figure_of(study.squeeze("eta"), "isnr", ["image"])
