"""The built-in methods by name, as ``module:function`` strings that are imported when used."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

SPARSE = {
    "auto": "bgpipe.solvers.auto:auto",
    "em": "bgpipe.solvers.paper.em:em",
    "mmap": "bgpipe.solvers.paper.em:mmap",
    "mcmc": "bgpipe.solvers.mcmc.sample:denoise",
    "iht": "bgpipe.solvers.paper.thresholding:iht",
    "fista": "bgpipe.solvers.paper.thresholding:fista",
}
PATHS = {
    "iht": "bgpipe.solvers.paper.thresholding:iht_path",
    "fista": "bgpipe.solvers.paper.thresholding:fista_path",
}
SENSE = {
    "ml": "bgpipe.solvers.mri.linear:ml",
    "tikhonov": "bgpipe.solvers.mri.linear:tikhonov",
    "tv": "bgpipe.solvers.mri.regularised:tv",
    "wavelet": "bgpipe.solvers.mri.regularised:wavelet",
    "wavelet_tv": "bgpipe.solvers.mri.regularised:regularised",
    "auto": "bgpipe.solvers.mri.auto:auto",
}
FRAME = {
    "sample": "bgpipe.solvers.mcmc.sample:sample",
    "map": "bgpipe.solvers.mcmc.most_probable:most_probable",
}


def load(method: str, known: dict[str, str]) -> Callable[..., Any]:
    """Import a method, given one of the `known` names or a ``module:function`` string."""
    if not isinstance(method, str) or (method not in known and ":" not in method):
        raise ValueError(f"method must be one of {list(known)} or 'module:function': {method!r}")
    if method in known:
        return resolve_name(known[method])
    try:
        return resolve_name(method)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load the method {method!r}: {error}") from error
