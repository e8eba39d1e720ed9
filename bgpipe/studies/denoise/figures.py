"""The paper's Figures 1 and 2."""

import xarray as xr
from matplotlib.figure import Figure

from bgpipe.studies.shared import error_plots, sweep_plots


def errors(study: xr.Dataset) -> Figure:
    """Draw the parameters' relative errors against the input SNR."""
    return error_plots.figure_of(study.squeeze("eta"), "isnr", ["p"])


def sweeps(study: xr.Dataset) -> Figure:
    """Draw hard thresholding at each input SNR, for the p nearest the paper's 0.01."""
    return sweep_plots.figure_of(
        study.sel(p=[0.01], method="nearest").squeeze("eta"), "isnr", ["p"]
    )
