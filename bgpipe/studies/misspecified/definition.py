"""The study's keys, methods and figures."""

from typing import Annotated, Any, Literal

from pydantic import Field

from bgpipe.pipeline.config.method import STANDARD
from bgpipe.pipeline.config.schema import LIST, Number
from bgpipe.pipeline.config.study import Template
from bgpipe.studies.shared import templates, values

SIDE = 128


class Definition(Template):
    """Stars or a picture behind a Gaussian blur, whose width the methods are told wrongly."""

    fixed = {
        "call": f"{__package__}.experiment:simulate",
        "meanings": templates.MEANINGS,
        "labels": {"scene": "{}", "error": "width {}%"},
        "offers": STANDARD | templates.CHOOSER,
        "default_methods": ["auto", "em", "iht", "fista"],
        "block": 5,
        "figures": {
            "misspecified": {
                "call": f"{__package__}.figures:against_error",
                "caption": "Output SNR against the error in the PSF's width. IHT and FISTA have "
                "their λ chosen on the truth, for each run, and are told that stars are spikes. "
                "Auto is not: stars that are wider than the PSF are the same data as blobs, and it "
                "takes them for blobs.",
            },
        },
    }

    scene: Annotated[list[Literal["stars", "camera", "ascent", "aero"]], *LIST]
    error: Annotated[list[Annotated[Number, Field(gt=-100, le=100)]], *LIST]
    eta: Annotated[Number, Field(gt=0, le=16)] = 2
    isnr: values.Decibel = 30

    def own(self) -> dict[str, Any]:
        """Return the Study's keys."""
        return {
            "grid": self.model_dump(include={"scene", "error"}),
            "settings": self.model_dump(include={"eta", "isnr"}) | {"side": SIDE},
            "samples": SIDE**2,
            "pace": 4e-4,
        }
