"""What the slides say of denoising under bounded noise."""

import xarray as xr

from bgpipe.pipeline.reports.verdicts import Claim
from bgpipe.studies.shared.criteria import CHAARI, lead


def _gain(text: str, method: str, bound: float) -> Claim:
    def measure(study: xr.Dataset) -> xr.DataArray:
        return study.osnr.sel({"method": method}) - study.osnr_input

    return Claim(CHAARI, text, (method,), "oSNR − input SNR", measure, "≥", bound, " dB")


CLAIMS = [
    _gain("Denoising: the variational solution gains 1.04 dB", "variational", 1.04),
    _gain("Denoising: wavelets gain 1.84 dB", "mcmc", 1.84),
    _gain("Denoising: wavelets with TV gain 2.06 dB", "mcmc_tv", 2.06),
    _gain("Denoising: wavelets gain 1.84 dB with the slides' own move", "slides", 1.84),
    lead(CHAARI, "Denoising: TV adds 0.22 dB", "mcmc_tv", "mcmc", 0.22),
]
