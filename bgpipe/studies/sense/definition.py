"""The study's keys, methods and figures."""

from typing import Annotated, Any

from pydantic import Field

from bgpipe import methods
from bgpipe.pipeline.config.method import built_in
from bgpipe.pipeline.config.schema import Count
from bgpipe.pipeline.config.study import Template
from bgpipe.studies.shared import templates, values

_LABELS = {"ml": "SENSE", "tikhonov": "Tikhonov", "tv": "TV", "wavelet": "W", "wavelet_tv": "W-TV"}


class Definition(Template):
    """A picture seen by birdcage coils, with every R-th row of k-space."""

    fixed = {
        "call": f"{__package__}.experiment:simulate",
        "record": f"{__package__}.experiment:record",
        "meanings": templates.MEANINGS,
        "labels": templates.LABELS,
        "offers": {
            name: built_in(call, _LABELS.get(name, name)) for name, call in methods.SENSE.items()
        },
        "default_methods": list(methods.SENSE),
        "is_open": False,
        "block": 5,
        "claims": f"{__package__}.claims:CLAIMS",
        "figures": {
            "sense": {
                "call": f"{__package__}.figures:panel",
                "caption": "SENSE reconstructions from simulated coils, and the modulus of their"
                " errors. No method sees the truth or the noise level.",
            },
        },
    }

    image: values.Images
    R: values.Counts
    isnr: values.Decibels
    coils: Count = 8
    calibration: Annotated[int, Field(ge=0)] = 0

    def own(self) -> dict[str, Any]:
        """Return the Study's keys."""
        return {
            "grid": {"image": values.by_stem(self.image), "R": self.R, "isnr": self.isnr},
            "settings": {"coils": self.coils, "calibration": self.calibration},
            "samples": self.coils * values.largest(self.image) // 2,
        }
