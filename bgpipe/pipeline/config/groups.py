"""The configuration of a group of measurement files that are restored alike."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from bgpipe import methods
from bgpipe.pipeline.config.paths import File, Files, Inputs
from bgpipe.pipeline.config.schema import LIST, Count, Options, Strict, Variance, findable

_INPUT_ONLY = {".jpg": ".png", ".jpeg": ".png", ".npz": ".npy"}
Family = Literal["gaussian", "exponential", "pulse"]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class Group(Strict):
    """Files and how to restore them; the other keys are the options of ``bgpipe deconvolve``."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    files: Files
    format: (
        Literal["png", "tif", "tiff", "npy", "csv", "tsv", "txt", "nc", "mat", "wav", "fits"] | None
    ) = None
    psf: Annotated[Family | File, Field(union_mode="left_to_right")] | None = None
    eta: Variance | None = None
    fwhm: Annotated[list[Variance], BeforeValidator(_listed)] | None = None
    optics: Literal["widefield", "confocal"] | None = None
    na: Variance | None = None
    wavelength: Variance | None = None
    refractive_index: Variance | None = None
    pixel_size: Annotated[list[Variance], BeforeValidator(_listed)] | None = None
    raw_psf: bool = False
    causal: bool = False
    nonnegative: bool | Literal["auto"] = "auto"
    psf_variable: str | None = None
    flip_psf: bool = False
    normalize_psf: bool = False
    boundary: Literal["unknown", "periodic"] = "unknown"
    method: str = "auto"
    basis: str = "auto"
    levels: Count | None = None
    channel_axis: int | None = None
    noise: Literal["auto", "white"] = "auto"
    mask: File | None = None
    fill: bool = False
    variable: str | None = None
    column: Annotated[list[str], *LIST] | None = None
    matrix: bool = False
    decimal: Literal[".", ","] | None = None
    max_samples: Count | None = None
    dtype: str | None = None
    options: Options = {}
    inputs: Inputs = []

    @property
    def blurs(self) -> list[str]:
        """The keys that are set, of those that describe a blur."""
        return [key for key in ("psf", "eta", "fwhm", "optics") if getattr(self, key) is not None]

    @property
    def psf_file(self) -> str | None:
        """The PSF's file, unless there is none or `psf` names a family."""
        return None if self.psf in get_args(Family) else self.psf

    def output_name(self, file: str) -> str:
        """Return the restored file's name. Snakemake would expand {} and <>, so they become ()."""
        path = Path(file)
        suffix = (
            f".{self.format}" if self.format else _INPUT_ONLY.get(path.suffix.lower(), path.suffix)
        )
        return (path.stem + suffix).translate(str.maketrans("{}<>", "()()"))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.blurs) > 1:
            raise ValueError(f"give {' or '.join(self.blurs[:2])}, not both")
        if ":" in self.method:
            findable(self.method)
        elif self.method not in methods.SPARSE:
            raise ValueError(f"method {self.method!r} is not one of {', '.join(methods.SPARSE)}")
        claimed: dict[str, str] = {}
        for file in self.files:
            if (other := claimed.setdefault(self.output_name(file), file)) != file:
                raise ValueError(
                    f"{other!r} and {file!r} would share an output; put them in two groups"
                )
        return self
