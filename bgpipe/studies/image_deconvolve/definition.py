"""The study's keys, methods and figures."""

import zipfile
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ValidationInfo, model_validator

from bgpipe.pipeline.config.method import STANDARD
from bgpipe.pipeline.config.schema import LIST
from bgpipe.studies.shared import templates, values


def _kernel_files(patterns: list[str], info: ValidationInfo) -> list[str]:
    files = [file for pattern in patterns for file in values.data_files(pattern, info)]
    return list(values.by_stem(files).values())


class Definition(templates.Pictures):
    """A picture under Gaussian blurs or, in their place, the kernels of some files."""

    fixed = {
        "offers": STANDARD | templates.CHOOSER,
        "claims": f"{__package__}.claims:CLAIMS",
        "figures": {
            "fig6": {
                "call": f"{__package__}.figures:pictures",
                "caption": "Warm-started IHT on a blurred picture against λ, above the pictures "
                "of seed 0.",
            },
        },
    }

    eta: values.Variances | None = None  # type: ignore[assignment]
    psf: Annotated[list[str], *LIST, AfterValidator(_kernel_files)] | None = None

    def own(self) -> dict[str, Any]:
        """Return the Study's keys. Each array of an NPZ file is a kernel."""
        keys = super().own()
        if self.psf:
            del keys["grid"]["eta"]
            kernels = keys["grid"].setdefault("psf", {})
            for stem, file in values.by_stem(self.psf).items():
                if Path(file).suffix.lower() == ".npz" and zipfile.is_zipfile(file):
                    with zipfile.ZipFile(file) as archive:
                        names = [name.removesuffix(".npy") for name in archive.namelist()]
                    kernels |= {f"{stem}.{name}": [file, name] for name in names}
                else:
                    kernels[stem] = [file]
        return keys

    @model_validator(mode="after")
    def _has_a_blur(self) -> Self:
        if not (self.eta or self.psf):
            raise ValueError("give eta or psf")
        return self
