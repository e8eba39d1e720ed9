"""The study's keys, methods and figures."""

from bgpipe.pipeline.config.method import STANDARD
from bgpipe.studies.shared import templates


class Definition(templates.SparseSignals):
    """Bernoulli-Gaussian wavelet coefficients, blurred."""

    largest_block = 50
    fixed = {
        "offers": STANDARD | {"known_support": templates.ORACLES["known_support"]},
        "default_methods": ["em", "auto", "mmap", "iht"],
        "claims": f"{__package__}.claims:CLAIMS",
        "figures": {
            "fig4": {
                "call": f"{__package__}.figures:errors",
                "caption": "Relative error of p, σx² and σe² in deconvolution, against the "
                "blur's variance η. A wide axis is linear within ±10% and logarithmic"
                " beyond.",
            },
            "fig5": {
                "call": f"{__package__}.figures:sweeps",
                "caption": "Output SNR of warm-started IHT against λ, for each η, with the "
                "posterior mean of Algorithm 1, IHT run at its λ, and auto.",
            },
        },
    }
