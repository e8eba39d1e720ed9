"""The paper's Figures 4 and 5."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.studies.shared import error_plots, sweep_plots


def errors(study: xr.Dataset) -> Figure:
    """Draw the parameters' relative errors against η."""
    return error_plots.figure_of(study, "eta", ["p", "isnr"])


def sweeps(study: xr.Dataset) -> Figure:
    """Draw IHT at each η."""
    return sweep_plots.figure_of(study, "eta", ["p", "isnr"])
