"""The study's keys, methods and figures."""

from bgpipe.studies.shared import templates, values


class Definition(templates.SparseSignals):
    """Bernoulli-Gaussian samples in noise."""

    largest_block = 100
    fixed = {
        "offers": templates.DENOISERS | templates.ORACLES,
        "default_methods": ["em", "auto", "mmap", "iht", "known_parameters"],
        "claims": f"{__package__}.claims:CLAIMS",
        "figures": {
            "fig1": {
                "call": f"{__package__}.figures:errors",
                "caption": "Relative error of p, σx² and σe² in denoising, against the input "
                "SNR. Bands span the 10th to the 90th percentile over seeds.",
            },
            "fig2": {
                "call": f"{__package__}.figures:sweeps",
                "caption": "Output SNR of hard thresholding against λ, for each input SNR. "
                "Methods that estimate a λ are marked at it, and every method's score"
                " stands on the right.",
            },
        },
    }

    eta: values.NoBlur = [0.0]
    basis: values.Basis = "identity"
