"""The study's keys, methods and figures."""

from typing import Any

from bgpipe import methods
from bgpipe.pipeline.config.method import built_in
from bgpipe.pipeline.config.schema import Count
from bgpipe.studies.shared import templates, values


class Definition(templates.OnFrame):
    """A small picture in uniform noise."""

    fixed = {
        "call": f"{__package__}.experiment:simulate",
        "record": f"{__package__}.experiment:record",
        "offers": {
            "variational": built_in(methods.FRAME["map"], "variational"),
            "mcmc": templates.sampler("wavelets"),
            "mcmc_tv": templates.sampler("wavelets + TV", tv=True),
            "slides": templates.sampler("the slides' move", method="slides"),
        },
        "claims": f"{__package__}.claims:CLAIMS",
        "figures": {
            "frame_denoise": {
                "call": f"{__package__}.figures:denoising",
                "caption": "Denoising under uniform noise with a union of wavelet bases, above "
                "each sampler's chains.",
            },
        },
    }

    image: values.Images
    side: Count = 128

    def own(self) -> dict[str, Any]:
        """Return the Study's keys."""
        first = {"image": values.by_stem(self.image)}
        return self.on_frame(first, side=self.side) | {"samples": 2 * self.side**2}
