"""The study's keys, methods and figures."""

from bgpipe.pipeline.config.method import STANDARD
from bgpipe.studies.shared import templates


class Definition(templates.SparseSignals):
    """Bernoulli-Gaussian wavelet coefficients under wide blurs."""

    largest_block = 10
    fixed = {
        "offers": STANDARD | {"known_support": templates.ORACLES["known_support"]},
        "default_methods": ["em", "auto", "iht", "fista", "known_support"],
        "pace": 2e-4,
        "figures": {
            "robustness": {
                "call": f"{__package__}.figures:against_eta",
                "caption": "Output SNR and parameter errors as the blur widens. IHT and FISTA "
                "have their λ chosen on the truth, and the top curve is told the "
                "support.",
            },
        },
    }
