"""The sources' checkable claims, each with the criterion that tests it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import xarray as xr

Selection = Callable[[xr.Dataset], xr.Dataset]


class Claim(NamedTuple):
    """A claim that the mean over seeds of `measure` keeps to a bound, all over the grid."""

    text: str
    study: str
    methods: tuple[str, ...]
    quantity: str
    measure: Callable[[xr.Dataset], xr.DataArray]
    relation: Literal["≥", "≤"]
    bound: float
    unit: str


_NAMES = {
    "em": "posterior mean",
    "mmap": "IHT at λ^MMAP",
    "iht": "ℓ0 at its best λ",
    "mcmc": "wavelets",
    "mcmc_tv": "wavelets + TV",
    "ml": "SENSE",
    "tv": "TV",
    "wavelet_tv": "wavelet + TV",
    "known_parameters": "posterior mean with the true parameters",
}
_SYMBOLS = {"p": "p", "var_x": "σx²", "var_e": "σe²"}


def _whole(study: xr.Dataset) -> xr.Dataset:
    return study


def _narrow(study: xr.Dataset) -> xr.Dataset:
    return study.sel(eta=slice(None, 0.09))


def _moderate(study: xr.Dataset) -> xr.Dataset:
    return study.sel(eta=slice(None, 0.3))


def _wide(study: xr.Dataset) -> xr.Dataset:
    return study.sel(eta=slice(1, None))


def _lead(
    text: str, study: str, first: str, second: str, bound: float, where: Selection = _whole
) -> Claim:
    """Claim that the first method's output SNR exceeds the second's by at least `bound`."""

    def measure(results: xr.Dataset) -> xr.DataArray:
        osnr = where(results).osnr
        return osnr.sel({"method": first}) - osnr.sel({"method": second})

    quantity = f"oSNR of {_NAMES.get(first, first)} − {_NAMES.get(second, second)}"
    return Claim(text, study, (first, second), quantity, measure, "≥", bound, " dB")


def _recovery(text: str, study: str, where: Selection = _whole) -> list[Claim]:
    """Claim that EM finds each parameter to within 10%."""

    def about(name: str) -> Claim:
        def measure(results: xr.Dataset) -> xr.DataArray:
            runs = where(results).sel({"method": "em"})
            return 100 * abs(runs[f"{name}_hat"] / runs[f"{name}_real"] - 1)

        quantity = f"absolute error of {_SYMBOLS[name]}"
        return Claim(text, study, ("em",), quantity, measure, "≤", 10, "%")

    return [about(name) for name in _SYMBOLS]


def _table_error(name: str, estimate: str, bound: float, method: str = "mcmc") -> Claim:
    """Claim that a hyperparameter is found as well as the worst entry of the slides' table."""

    def measure(results: xr.Dataset) -> xr.DataArray:
        found = results[f"{name}_{estimate}"].sel({"method": method})
        return ((found / results[name] - 1) ** 2).median(["basis", "band"])

    text = f"Table: {estimate.upper()} finds the {name}" + " with the slides' own move" * (
        method != "mcmc"
    )
    quantity = "squared relative error, median over groups"
    return Claim(text, "frame_table", (method,), quantity, measure, "≤", bound, "")


def _gain(text: str, method: str, bound: float) -> Claim:
    """Claim that denoising under bounded noise gains at least `bound`."""

    def measure(results: xr.Dataset) -> xr.DataArray:
        return results.osnr.sel({"method": method}) - results.osnr_input

    return Claim(text, "frame_denoise", (method,), "oSNR − input SNR", measure, "≥", bound, " dB")


_PRECISE = 'Fig. 4: parameters are "recovered precisely whenever η ≤ 0.3", η a '
_BARBAULT = [
    *_recovery("Fig. 1: in denoising, EM recovers the parameters", "denoise"),
    _lead("Fig. 2: the posterior mean reaches the best oSNR", "denoise", "em", "iht", 0),
    _lead("Fig. 2: the estimates are very accurate", "denoise", "em", "known_parameters", -0.05),
    _lead("Fig. 3: on an image it remains very competitive", "image_denoise", "em", "iht", -1),
    _lead("Fig. 3: hard thresholding reaches the best oSNR", "image_denoise", "iht", "em", 0),
    *_recovery(_PRECISE + "variance", "deconvolve", _moderate),
    *_recovery(_PRECISE + "standard deviation (variance ≤ 0.09)", "deconvolve", _narrow),
    _lead(
        "Fig. 5: for wide kernels (η ≥ 1), λ^MMAP outperforms the posterior mean",
        *("deconvolve", "mmap", "em", 0, _wide),
    ),
    _lead("Fig. 5: λ^MMAP is close to the best that ℓ0 reaches", "deconvolve", "mmap", "iht", -1),
    _lead(
        "Fig. 6: the posterior mean is excellent for small kernels (η ≤ 0.09)",
        *("image_deconvolve", "em", "iht", -1, _narrow),
    ),
    _lead("Fig. 6: it collapses for wide ones (η ≥ 1)", "image_deconvolve", "iht", "em", 3, _wide),
    _lead("Fig. 6: λ^MMAP is more robust (η ≥ 1)", "image_deconvolve", "mmap", "em", 0, _wide),
]

_CHAARI = [
    _lead("SENSE: wavelets gain 2.31 dB", "sense", "wavelet", "ml", 2.31),
    _lead("SENSE: wavelets with TV gain 2.64 dB", "sense", "wavelet_tv", "ml", 2.64),
    _lead("SENSE: TV adds 0.33 dB to wavelets", "sense", "wavelet_tv", "wavelet", 0.33),
    _lead("SENSE: wavelets beat TV", "sense", "wavelet", "tv", 0),
    _lead("SENSE: TV alone is worse than no regularisation", "sense", "ml", "tv", 0),
    *(
        _table_error(name, estimate, bound)
        for estimate, bound in [("mmse", 0.044), ("map", 0.052)]
        for name in ("exponent", "gamma")
    ),
    _table_error("gamma", "mmse", 0.044, "slides"),
    _gain("Denoising: the variational solution gains 1.04 dB", "variational", 1.04),
    _gain("Denoising: wavelets gain 1.84 dB", "mcmc", 1.84),
    _gain("Denoising: wavelets with TV gain 2.06 dB", "mcmc_tv", 2.06),
    _gain("Denoising: wavelets gain 1.84 dB with the slides' own move", "slides", 1.84),
    _lead("Denoising: TV adds 0.22 dB", "frame_denoise", "mcmc_tv", "mcmc", 0.22),
]

SOURCES = {"Barbault, Kowalski and Soussen (2022)": _BARBAULT, "Chaari (2011)": _CHAARI}
