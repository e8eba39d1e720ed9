"""The pipeline's configuration: each study's grid, settings and methods, validated once."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from bgpipe import methods
from bgpipe.study.keys import BUILT_IN_IMAGES, Cell, canonical, image_label

_BLOCK_SAMPLES = 4_000_000  # of simulated data that one job holds, unless one seed is larger


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {value}")
    return value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _existing_image(image: str) -> str:
    if image not in BUILT_IN_IMAGES and not Path(image).expanduser().is_file():
        raise ValueError(f"{image!r} is neither a file nor one of {', '.join(BUILT_IN_IMAGES)}")
    return image


def _distinct_images(images: list[str]) -> list[str]:
    images = list(dict.fromkeys(images))
    if len(set(map(image_label, images))) < len(images):
        raise ValueError("an image is keyed by its file's stem, and two of these share one")
    return sorted(images, key=image_label)


def _wavelet_or_identity(basis: str) -> str:
    if basis not in ("identity", "db4"):  # spares the usual configs the import
        from bgpipe.model.wavelets import orthogonal_filters

        orthogonal_filters(basis)
    return basis


Number = Annotated[float, BeforeValidator(_not_a_flag), AfterValidator(canonical)]
Count = Annotated[PositiveInt, BeforeValidator(_not_a_flag)]
_LIST = BeforeValidator(_as_list), Field(min_length=1)
_AXIS = *_LIST, AfterValidator(lambda values: sorted(set(values)))
Rates = Annotated[list[Annotated[Number, Field(gt=0, lt=1)]], *_AXIS]
Decibels = Annotated[list[Annotated[Number, Field(ge=-100, le=200)]], *_AXIS]
Variances = Annotated[list[Annotated[Number, Field(ge=0, le=1e4)]], *_AXIS]
Images = Annotated[
    list[Annotated[str, AfterValidator(_existing_image)]], *_LIST, AfterValidator(_distinct_images)
]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]*$")]
Names = Annotated[list[Name], *_LIST]


class Strict(BaseModel):
    """A part of the configuration that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)


class Method(Strict):
    """How a study runs a method; docs/configuration.md describes each field."""

    call: str
    options: dict[str, Any] = {}
    basis: str | None = None
    sweep: bool = False
    lam_from: str | None = None
    oracle: bool = False
    studies: Names | None = None


class Study(Strict):
    """A grid of simulated problems, each run by each method on each seed."""

    axes: ClassVar[tuple[str, ...]]
    experiment: ClassVar[str]  # the module that simulates and scores
    built_in: ClassVar[dict[str, Method]]
    default_methods: ClassVar[tuple[str, ...]]
    default_block: ClassVar[int]

    seeds: Count | None = None
    methods: Names | None = None
    block: Count | None = None

    def cells(self) -> Iterator[Cell]:
        """Yield each point of the grid."""
        for values in product(*(getattr(self, axis) for axis in self.axes)):
            yield dict(zip(self.axes, values, strict=True))

    def settings(self) -> dict[str, Any]:
        """Return what, besides its key, decides a run's data."""
        return self.model_dump(mode="json", exclude={*self.axes, *Study.model_fields})

    def block_size(self) -> int:
        """Return the number of seeds in one job, which does not depend on how many there are."""
        return self.block or self.default_block


_DEBLURRERS = {
    "em": Method(call=methods.SPARSE["em"]),
    "auto": Method(call=methods.SPARSE["auto"]),
    "mmap": Method(call="bgpipe.solvers.thresholding:warm_iht", lam_from="em"),
    **{name: Method(call=call, sweep=True) for name, call in methods.PATHS.items()},
}
_DENOISERS = _DEBLURRERS | {
    "mmap": Method(call=methods.SPARSE["mmap"]),
    # Thresholding is cheap and its peak is sharp, so its path is finer.
    "iht": Method(call=methods.PATHS["iht"], sweep=True, options={"per_decade": 10}),
}
_CHOOSER = {"auto": Method(call=methods.SPARSE["auto"], basis="auto")}
_ORACLES = {
    name: Method(call=f"bgpipe.study.oracles:{name}", oracle=True)
    for name in ("known_parameters", "known_support")
}


class _Linear(Study):
    isnr: Decibels
    eta: Variances
    basis: Annotated[str, AfterValidator(_wavelet_or_identity)] = "db4"
    levels: Annotated[Count, Field(le=12)] | None = None


class Deconvolve(_Linear):
    """Bernoulli-Gaussian wavelet coefficients, blurred."""

    axes = ("p", "isnr", "eta")
    experiment = "bgpipe.study.sparse_signals"
    built_in = _DEBLURRERS | {"known_support": _ORACLES["known_support"]}
    default_methods: ClassVar[tuple[str, ...]] = ("em", "auto", "mmap", "iht")
    default_block = 50

    p: Rates
    shape: Annotated[list[Annotated[Count, Field(ge=2)]], *_LIST, Field(max_length=3)] = [200, 200]

    def block_size(self) -> int:
        """Return the number of seeds in one job, fewer if the signals are large."""
        return self.block or max(1, min(self.default_block, _BLOCK_SAMPLES // prod(self.shape)))


class Robustness(Deconvolve):
    """The same under wider blurs, between tuned peers and the bound that knows the support."""

    default_methods = ("em", "auto", "iht", "fista", "known_support")


class Denoise(Deconvolve):
    """Bernoulli-Gaussian samples in noise."""

    built_in = _DENOISERS | _ORACLES
    default_methods = ("em", "auto", "mmap", "iht", "known_parameters")
    default_block = 100

    eta: Annotated[list[Annotated[Number, Field(ge=0, le=0)]], *_AXIS] = [0.0]
    basis: Annotated[str, AfterValidator(_wavelet_or_identity)] = "identity"


class ImageDeconvolve(_Linear):
    """A picture, blurred."""

    axes = ("image", "isnr", "eta")
    experiment = "bgpipe.study.images"
    built_in = _DEBLURRERS | _CHOOSER
    default_methods = ("em", "auto", "mmap", "iht")
    default_block = 5

    image: Images


class ImageDenoise(ImageDeconvolve):
    """A picture in noise."""

    built_in = _DENOISERS | _CHOOSER

    eta: Annotated[list[Annotated[Number, Field(ge=0, le=0)]], *_AXIS] = [0.0]


class Studies(Strict):
    """The studies; one set to null is left out."""

    denoise: Denoise | None = None
    image_denoise: ImageDenoise | None = None
    deconvolve: Deconvolve | None = None
    image_deconvolve: ImageDeconvolve | None = None
    robustness: Robustness | None = None


class Config(Strict):
    """The whole configuration."""

    seeds: Count
    studies: Studies

    @property
    def active(self) -> dict[str, Study]:
        """The studies that are configured, by name."""
        return {name: study for name, study in self.studies if study is not None}

    def methods_of(self, name: str) -> dict[str, Method]:
        """Return the methods that a study runs, with any that they take their λ from."""
        study, chosen = self.active[name], {}
        for method in study.methods or study.default_methods:
            if method not in study.built_in:
                known = ", ".join(study.built_in)
                raise ValueError(f"studies.{name}.methods: {method!r} is not one of {known}")
            if source := study.built_in[method].lam_from:
                chosen[source] = study.built_in[source]
            chosen[method] = study.built_in[method]
        return chosen

    @model_validator(mode="after")
    def _methods_exist(self) -> Self:
        for name in self.active:
            self.methods_of(name)
        return self


def validate(config: Mapping[str, Any]) -> Config:
    """Return the checked configuration, or raise a ValueError that names each bad key."""
    try:
        return Config.model_validate(config)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            key = ".".join(str(part) for part in fault["loc"] if not isinstance(part, int))
            if fault["type"] == "extra_forbidden":
                cause = "unknown key"
            elif fault["type"] == "value_error":
                cause = str(fault["ctx"]["error"])
            elif fault["type"] == "missing":
                cause = "this key is required"
            else:
                cause = f"{fault['msg']}, not {fault['input']!r}"
            lines.append(f"  {key}: {cause}" if key else f"  {cause}")
        raise ValueError("\n".join(["Invalid configuration:", *lines])) from None
