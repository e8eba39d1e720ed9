"""The study's keys, methods and figures."""

from math import prod
from typing import Annotated, Any

from pydantic import Field

from bgpipe.studies.shared import templates, values


class Definition(templates.OnFrame):
    """Generalised-Gaussian coefficients whose hyperparameters are to be found."""

    fixed = {
        "call": f"{__package__}.experiment:simulate",
        "record": f"{__package__}.experiment:record",
        "offers": {
            "mcmc": templates.sampler("slice sampler"),
            "slides": templates.sampler("the slides' move", method="slides"),
        },
        "metrics": {
            "exponent_score": {"call": f"{__package__}.experiment:exponent_score", "units": "dB"}
        },
        "rank_by": "exponent_score",
        "claims": f"{__package__}.claims:CLAIMS",
        "figures": {
            "frame_table": {
                "call": f"{__package__}.figures:table",
                "caption": "Squared relative error of each group's exponent and scale, beside "
                "the range of the slides' table, above the chains of one exponent.",
            },
        },
    }

    shape: Annotated[values.Shape, Field(max_length=2)] = [128, 128]

    def own(self) -> dict[str, Any]:
        """Return the Study's keys."""
        return self.on_frame({}, shape=self.shape) | {"samples": prod(self.shape)}
