"""The studies: each one's grid, settings and methods."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from bgpipe import methods
from bgpipe.study.keys import BUILT_IN_IMAGES, Cell
from bgpipe.study.planning.costs import samples_in
from bgpipe.study.planning.schema import (
    AXIS,
    LIST,
    Basis,
    Call,
    Count,
    Decibels,
    Images,
    Names,
    NoBlur,
    Number,
    Options,
    Rates,
    Strict,
    Variances,
)

_BLOCK_SAMPLES = 4_000_000  # of simulated data that one job holds, unless one seed is larger


class Method(Strict):
    """How a study runs a method; docs/configuration.md describes each field."""

    call: Call
    options: Options = {}
    basis: str | None = None
    sweep: bool = False
    lam_from: str | None = None
    oracle: bool = False
    studies: Names | None = None

    def with_options(self, options: dict[str, Any]) -> "Method":
        """Return the method with these options on top of its own."""
        return self.model_copy(update={"options": self.options | options})


class Study(Strict):
    """A grid of simulated problems, each run by each method on each seed."""

    axes: ClassVar[tuple[str, ...]]
    experiment: ClassVar[str]  # the module that simulates and scores
    built_in: ClassVar[dict[str, Method]]
    default_methods: ClassVar[tuple[str, ...]]
    default_block: ClassVar[int]
    is_linear: ClassVar[bool] = False  # whether its methods take a Problem
    pace: ClassVar[float] = 4e-5  # seconds a sample, for its slowest method

    seeds: Count | None = None
    methods: Names | None = None
    block: Count | None = None
    options: dict[str, Options] = {}

    @classmethod
    def kinds(cls) -> Iterator[type["Study"]]:
        """Yield every kind of study."""
        for kind in cls.__subclasses__():
            yield from [kind] * hasattr(kind, "built_in")
            yield from kind.kinds()

    def samples(self, cell: Cell) -> int:
        """Return about how many samples one run has."""
        if "image" not in cell:
            return prod(self.settings()["shape"])
        return 512**2 if cell["image"] in BUILT_IN_IMAGES else samples_in(cell["image"])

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
    is_linear = True

    isnr: Decibels
    eta: Variances
    basis: Basis = "db4"
    levels: Annotated[Count, Field(le=12)] | None = None


class Deconvolve(_Linear):
    """Bernoulli-Gaussian wavelet coefficients, blurred."""

    axes = ("p", "isnr", "eta")
    experiment = "bgpipe.study.sparse_signals"
    built_in = _DEBLURRERS | {"known_support": _ORACLES["known_support"]}
    default_methods: ClassVar[tuple[str, ...]] = ("em", "auto", "mmap", "iht")
    default_block = 50

    p: Rates
    shape: Annotated[list[Annotated[Count, Field(ge=2)]], *LIST, Field(max_length=3)] = [200, 200]

    def block_size(self) -> int:
        """Return the number of seeds in one job, fewer if the signals are large."""
        return self.block or max(1, min(self.default_block, _BLOCK_SAMPLES // prod(self.shape)))


class Robustness(Deconvolve):
    """The same under wider blurs, between tuned peers and the bound that knows the support."""

    default_methods = ("em", "auto", "iht", "fista", "known_support")
    default_block = 10
    pace = 2e-4


class Denoise(Deconvolve):
    """Bernoulli-Gaussian samples in noise."""

    built_in = _DENOISERS | _ORACLES
    default_methods = ("em", "auto", "mmap", "iht", "known_parameters")
    default_block = 100

    eta: NoBlur = [0.0]
    basis: Basis = "identity"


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

    eta: NoBlur = [0.0]


class Sense(Study):
    """A picture seen by birdcage coils, with every R-th row of k-space."""

    axes = ("image", "R", "isnr")
    experiment = "bgpipe.study.mri"
    built_in = {name: Method(call=call) for name, call in methods.SENSE.items()}
    default_methods = tuple(methods.SENSE)
    default_block = 5

    image: Images
    R: Annotated[list[Count], *AXIS]
    isnr: Decibels
    coils: Count = 8
    calibration: Annotated[int, Field(ge=0)] = 0

    def samples(self, cell: Cell) -> int:
        """Return about how many samples one run has, over its coils."""
        return self.coils * super().samples(cell)


def _sampler(**options: Any) -> Method:
    return Method(call=methods.FRAME["sample"], options=options)


class _OnFrame(Study):
    pace = 8e-3
    default_block = 1

    delta: Annotated[list[Annotated[Number, Field(gt=0)]], *AXIS]
    bases: Annotated[list[Basis], *LIST] = ["db4", "db2"]
    levels: Annotated[Count, Field(le=6)] = 2


class FrameTable(_OnFrame):
    """Generalised-Gaussian coefficients whose hyperparameters are to be found."""

    axes = ("delta",)
    experiment = "bgpipe.study.frame_table"
    built_in = {"mcmc": _sampler(), "slides": _sampler(method="slides")}
    default_methods = tuple(built_in)

    shape: Annotated[list[Annotated[Count, Field(ge=2)]], *LIST, Field(max_length=2)] = [128, 128]


class FrameDenoise(_OnFrame):
    """A small picture in uniform noise."""

    axes = ("image", "delta")
    experiment = "bgpipe.study.frame_denoise"
    built_in = {
        "variational": Method(call=methods.FRAME["map"]),
        "mcmc": _sampler(),
        "mcmc_tv": _sampler(tv=True),
        "slides": _sampler(method="slides"),
    }
    default_methods = tuple(built_in)

    image: Images
    side: Count = 128

    def samples(self, cell: Cell) -> int:
        """Return about how many samples one run has."""
        return 2 * self.side**2


class Studies(Strict):
    """The studies; one set to null is left out."""

    denoise: Denoise | None = None
    image_denoise: ImageDenoise | None = None
    deconvolve: Deconvolve | None = None
    image_deconvolve: ImageDeconvolve | None = None
    robustness: Robustness | None = None
    sense: Sense | None = None
    frame_table: FrameTable | None = None
    frame_denoise: FrameDenoise | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _null_as_text(cls, study: Any) -> Any:
        """Undo ``--config``, which turns every nested value into text."""
        return None if study in ("null", "None") else study
