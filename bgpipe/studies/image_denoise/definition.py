"""The study's keys, methods and figures."""

from bgpipe.studies.shared import templates, values


class Definition(templates.Pictures):
    """A picture in noise."""

    fixed = {
        "offers": templates.DENOISERS | templates.CHOOSER,
        "claims": f"{__package__}.claims:CLAIMS",
        "figures": {
            "fig3": {
                "call": f"{__package__}.figures:pictures",
                "caption": "Hard thresholding of a picture's wavelet coefficients against λ, "
                "above the pictures of seed 0.",
            },
        },
    }

    eta: values.NoBlur = [0.0]
