"""The configuration of a group of measurement files that are restored alike."""

import glob
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, model_validator

from bgpipe import methods
from bgpipe.study.planning.schema import LIST, Call, Count, Options, Strict, Variance

_INPUT_ONLY = {".jpg": ".png", ".jpeg": ".png", ".npz": ".npy"}


def _existing(path: str) -> str:
    if not Path(path).expanduser().is_file():
        raise ValueError(f"there is no file {path!r}")
    return str(Path(path).expanduser())


def _expanded(patterns: list[str]) -> list[str]:
    found = []
    for pattern in (Path(pattern).expanduser() for pattern in patterns):
        # A real name may hold brackets, which a glob would misread.
        names = [str(pattern)] if pattern.is_file() else glob.glob(str(pattern), recursive=True)  # noqa: PTH207
        # A wide pattern must not feed the pipeline its own outputs.
        ours = Path("results/measurements").resolve()
        names = [n for n in names if Path(n).is_file() and ours not in Path(n).resolve().parents]
        if not names:
            raise ValueError(f"no file matches {str(pattern)!r}")
        found += names
    return sorted(set(found))


class Group(Strict):
    """Files and how to restore them; the other keys are the options of ``bgpipe deconvolve``."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    files: Annotated[list[str], *LIST, AfterValidator(_expanded)]
    format: (
        Literal["png", "tif", "tiff", "npy", "csv", "tsv", "txt", "nc", "mat", "wav", "fits"] | None
    ) = None
    psf: Annotated[str, AfterValidator(_existing)] | None = None
    eta: Variance | None = None
    psf_variable: str | None = None
    flip_psf: bool = False
    normalize_psf: bool = False
    boundary: Literal["unknown", "periodic"] = "unknown"
    method: Call = "auto"
    basis: str = "auto"
    levels: Count | None = None
    channel_axis: int | None = None
    variable: str | None = None
    column: Annotated[list[str], *LIST] | None = None
    matrix: bool = False
    decimal: Literal[".", ","] | None = None
    max_samples: Count | None = None
    dtype: str | None = None
    options: Options = {}

    def output_name(self, file: str) -> str:
        """Return the restored file's name. Braces would be wildcards, so they become brackets."""
        path = Path(file)
        suffix = (
            f".{self.format}" if self.format else _INPUT_ONLY.get(path.suffix.lower(), path.suffix)
        )
        return (path.stem + suffix).replace("{", "(").replace("}", ")")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.psf is not None and self.eta is not None:
            raise ValueError("give psf or eta, not both")
        if ":" not in self.method and self.method not in methods.SPARSE:
            raise ValueError(f"method {self.method!r} is not one of {', '.join(methods.SPARSE)}")
        claimed: dict[str, str] = {}
        for file in self.files:
            if (other := claimed.setdefault(self.output_name(file), file)) != file:
                raise ValueError(
                    f"{other!r} and {file!r} would share an output; put them in two groups"
                )
        return self
