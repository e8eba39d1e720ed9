"""The keys and methods that the paper's studies share, and those that the frame studies do."""

from math import prod
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from bgpipe import methods
from bgpipe.pipeline.config.method import STANDARD, Method, built_in
from bgpipe.pipeline.config.schema import LIST, Count, Number, Strict
from bgpipe.pipeline.config.study import Template
from bgpipe.studies.shared import values

_BLOCK_SAMPLES = 4_000_000  # of simulated data that one job holds, unless one seed is larger

DENOISERS = STANDARD | {
    "mmap": built_in(methods.SPARSE["mmap"], "MMAP"),
    # Thresholding is cheap and its peak is sharp, so its path is finer.
    "iht": STANDARD["iht"].but({"per_decade": 10}, label="hard thresholding, oracle λ"),
}
CHOOSER = {"auto": STANDARD["auto"].but(basis="auto")}
ORACLES = {
    name: built_in(f"bgpipe.studies.shared.oracles:{name}", name.replace("_", " "), oracle=True)
    for name in ("known_parameters", "known_support")
}
MEANINGS = "bgpipe.studies.shared.meanings:MEANINGS"
LABELS = {
    "isnr": "iSNR = {} dB",
    "eta": "η = {}",
    "image": "{}",
    "psf": "PSF {}",
    "delta": "δ = {}",
}


class Linear(Template):
    """A signal behind a Gaussian blur, in white noise."""

    isnr: values.Decibels
    eta: values.Variances
    basis: values.Basis = "db4"
    levels: Annotated[Count, Field(le=12)] | None = None

    def linear(self, first: dict[str, Any], **settings: Any) -> dict[str, Any]:
        """Return the Study's keys, given its first axis and its other settings."""
        return {
            "grid": first | {"isnr": self.isnr, "eta": self.eta},
            "settings": {"basis": self.basis, "levels": self.levels} | settings,
            "labels": LABELS | ({} if any(self.eta or ()) else {"eta": ""}),
            "meanings": MEANINGS,
        }


class SparseSignals(Linear):
    """Bernoulli-Gaussian coefficients."""

    largest_block: ClassVar[int]

    p: values.Rates
    shape: Annotated[values.Shape, Field(max_length=3)] = [200, 200]

    def own(self) -> dict[str, Any]:
        """Return the Study's keys; a job holds fewer seeds if the signals are large."""
        return self.linear({"p": self.p}, shape=self.shape) | {
            "call": "bgpipe.studies.shared.sparse_signals:simulate",
            "samples": prod(self.shape),
            "block": max(1, min(self.largest_block, _BLOCK_SAMPLES // prod(self.shape))),
        }


class Detector(Strict):
    """How the noise of a given input SNR departs from white; docs/configuration.md has the keys."""

    shot: Annotated[Number, Field(ge=0, le=1)] = 0
    smoothing: Annotated[Number, Field(ge=0, le=10)] = 0
    clip: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None


class Pictures(Linear):
    """Pictures."""

    image: values.Images
    boundary: Literal["periodic", "unknown"] = "periodic"
    noise: Detector | None = None

    def own(self) -> dict[str, Any]:
        """Return the Study's keys."""
        settings = self.model_dump(include={"boundary", "noise"}, exclude_none=True)
        return self.linear({"image": values.by_stem(self.image)}, **settings) | {
            "call": "bgpipe.studies.shared.images:simulate",
            "record": "bgpipe.studies.shared.images:record",
            "default_methods": ["em", "auto", "mmap", "iht"],
            "samples": values.largest(self.image),
            "block": 5,
        }


def sampler(label: str, **options: Any) -> Method:
    """Return the frame sampler with these options."""
    return built_in(methods.FRAME["sample"], label, options=options)


class OnFrame(Template):
    """A signal in bounded noise, on a union of wavelet bases."""

    delta: Annotated[list[Annotated[Number, Field(gt=0)]], *LIST]
    bases: Annotated[list[values.Basis], *LIST] = ["db4", "db2"]
    levels: Annotated[Count, Field(le=6)] = 2

    def on_frame(self, first: dict[str, Any], **settings: Any) -> dict[str, Any]:
        """Return the Study's keys, given any first axis and its other settings."""
        return {
            "grid": first | {"delta": self.delta},
            "settings": {"bases": self.bases, "levels": self.levels} | settings,
            "default_methods": list(self.fixed["offers"]),
            "labels": LABELS,
            "meanings": MEANINGS,
            "is_open": False,
            "block": 1,
            "pace": 8e-3,
        }
