"""Criteria that test the sources' claims."""

from collections.abc import Callable
from math import inf

import xarray as xr

from bgpipe.pipeline.reports.verdicts import Claim

Selection = Callable[[xr.Dataset], xr.Dataset]

BARBAULT, CHAARI = "Barbault, Kowalski and Soussen (2022)", "Chaari (2011)"
NOT_NEGATIVE = 0, inf
_SYMBOLS = {"p": "p", "var_x": "σx²", "var_e": "σe²"}


def blurs(low: float = 0, high: float = inf) -> Selection:
    """Select the Gaussian blurs with a variance in this range, if there are any."""

    def select(study: xr.Dataset) -> xr.Dataset:
        return study.sel(eta=slice(low, high)) if "eta" in study.dims else study.isel(seed=[])

    return select


def lead(
    source: str, text: str, first: str, second: str, bound: float, where: Selection | None = None
) -> Claim:
    """Claim that the first method's output SNR exceeds the second's by at least `bound`."""

    def measure(study: xr.Dataset) -> xr.DataArray:
        osnr = (where(study) if where else study).osnr
        return osnr.sel({"method": first}) - osnr.sel({"method": second})

    quantity = f"oSNR of `{first}` − `{second}`"
    return Claim(source, text, (first, second), quantity, measure, "≥", bound, " dB")


def recovery(text: str, where: Selection) -> list[Claim]:
    """Claim that EM finds each parameter to within 10%."""

    def about(name: str) -> Claim:
        def measure(study: xr.Dataset) -> xr.DataArray:
            runs = where(study).sel({"method": "em"})
            return 100 * abs(runs[f"{name}_hat"] / runs[f"{name}_real"] - 1)

        quantity = f"absolute error of {_SYMBOLS[name]}"
        return Claim(BARBAULT, text, ("em",), quantity, measure, "≤", 10, "%", NOT_NEGATIVE)

    return [about(name) for name in _SYMBOLS]
