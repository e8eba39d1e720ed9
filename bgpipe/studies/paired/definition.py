"""The study's keys, methods and figures."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from bgpipe.pipeline.config.method import STANDARD, built_in
from bgpipe.pipeline.config.paths import File
from bgpipe.pipeline.config.study import Template
from bgpipe.studies.shared import templates, values


def _by_name(pattern: Any, info: ValidationInfo) -> dict[str, str]:
    """Name the files by what the pattern's wildcards match, or else by their stems."""
    if not isinstance(pattern, str):
        raise ValueError("expected a file, a folder or a pattern such as 'data/*_noisy.png'")
    files = values.data_files(pattern, info)
    if "*" not in pattern or Path(pattern).expanduser().exists():
        return values.by_stem(files)
    parts = re.split(r"(?:\*\*/)?\*+", str(Path(pattern).expanduser()))
    shape = "(.*)".join(re.escape(part).replace(r"\?", ".") for part in parts)
    found = {file: re.fullmatch(shape, file) for file in files}
    named = {"_".join(match.groups()) if match else file: file for file, match in found.items()}
    if len(named) < len(files):
        raise ValueError(f"two files that match {pattern!r} would share a name")
    return named


Named = Annotated[dict[str, str], BeforeValidator(_by_name)]


class Definition(Template):
    """Noisy files, each beside a reference of the same name."""

    fixed = {
        "call": f"{__package__}.experiment:load",
        "record": f"{__package__}.experiment:record",
        "meanings": templates.MEANINGS,
        "labels": templates.LABELS,
        "offers": STANDARD
        | templates.CHOOSER
        | {"as_measured": built_in(f"{__package__}.experiment:as_measured", "as measured")},
        "default_methods": ["as_measured", "auto", "em", "iht"],
        "metrics": {"psnr": None, "ssim": None},
        "rank_by": "psnr",
        "seeds": 1,
        "keep_estimates": True,
        "figures": {
            "paired_pictures": {
                "call": f"{__package__}.figures:pictures",
                "caption": "The references, the measurements and each method's restoration, with"
                " their SNR.",
            },
        },
    }

    noisy: Named
    reference: Named
    psf: File | None = None
    basis: values.Basis = "db4"
    rescale: bool = False

    def own(self) -> dict[str, Any]:
        """Return the Study's keys."""
        noisy, reference = self.noisy, self.reference
        if len(noisy) == len(reference) == 1:
            reference = dict(zip(noisy, reference.values(), strict=True))
        for name in sorted(noisy.keys() - reference.keys()):
            raise ValueError(f"paired: {noisy[name]} has no reference called {name!r}")
        return {
            "grid": {"image": {name: [noisy[name], reference[name]] for name in sorted(noisy)}},
            "settings": {"psf": self.psf, "basis": self.basis, "rescale": self.rescale},
            "samples": values.largest(list(noisy.values())),
        }
