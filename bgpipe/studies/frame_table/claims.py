"""What the slides' table says of the hyperparameters."""

import xarray as xr

from bgpipe.pipeline.reports.verdicts import Claim
from bgpipe.studies.shared.criteria import CHAARI, NOT_NEGATIVE


def _error(name: str, estimate: str, bound: float, method: str = "mcmc", how: str = "") -> Claim:
    """Claim that a hyperparameter is found as well as the worst entry of the slides' table."""

    def measure(study: xr.Dataset) -> xr.DataArray:
        found = study[f"{name}_{estimate}"].sel({"method": method})
        return ((found / study[name] - 1) ** 2).median(["basis", "band"])

    text = f"Table: {estimate.upper()} finds the {name}{how}"
    quantity = "squared relative error, median over groups"
    return Claim(CHAARI, text, (method,), quantity, measure, "≤", bound, within=NOT_NEGATIVE)


CLAIMS = [
    *(
        _error(name, estimate, bound)
        for estimate, bound in [("mmse", 0.044), ("map", 0.052)]
        for name in ("exponent", "gamma")
    ),
    _error("gamma", "mmse", 0.044, "slides", " with the slides' own move"),
]
