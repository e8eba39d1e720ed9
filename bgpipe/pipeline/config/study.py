"""A study: a grid of simulated problems, each run by each method on each seed."""

from collections.abc import Iterator
from itertools import product
from math import inf
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bgpipe.pipeline.config.method import STANDARD, Method
from bgpipe.pipeline.config.paths import Inputs
from bgpipe.pipeline.config.schema import (
    Axis,
    Call,
    Count,
    Identifier,
    Name,
    Names,
    Options,
    Seconds,
    Strict,
)
from bgpipe.pipeline.keys import Key

_METRICS = {
    "psnr": {"units": "dB"},
    "ssim": {"range": [-1, 1]},
    "precision": {"range": [0, 1]},
    "recall": {"range": [0, 1]},
}
# The pipeline's own variables and dimensions, and the arguments of simulate and rebuild_run.
_TAKEN = {"seed", "method", "checkpoint", "y", "truth", "osnr", "osnr_input", "seconds", "n_iter"}
_TAKEN |= {"converged", "sweep_osnr", "progress_osnr", "progress_seconds", "rng", "name", "results"}


class Metric(Strict):
    """A function of a trial and a result that returns a number."""

    call: Call
    options: Options = {}
    best: Literal["high", "low"] = "high"
    units: str = "1"
    range: tuple[Annotated[float, Field(allow_inf_nan=True)], ...] = Field(
        (-inf, inf), min_length=2, max_length=2
    )

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, entry: Any) -> Any:
        entry = {"call": entry} if isinstance(entry, str) else entry
        call = entry.get("call") if isinstance(entry, dict) else None
        if not isinstance(call, str) or ":" in call:
            return entry
        if call not in _METRICS:
            raise ValueError(
                f"{call!r} is neither 'module:function' nor one of {', '.join(_METRICS)}"
            )
        return _METRICS[call] | entry | {"call": f"bgpipe.pipeline.metrics:{call}"}


class Figure(Strict):
    """A function from a study's dataset to a matplotlib figure."""

    call: Call
    caption: str = ""

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, entry: Any) -> Any:
        return {"call": entry} if isinstance(entry, str) else entry


def _by_name(metrics: Any) -> Any:
    """Let a list name built-in metrics, and a null stand for the one of that name."""
    metrics = dict.fromkeys(map(str, metrics)) if isinstance(metrics, list) else metrics
    return {k: v or k for k, v in metrics.items()} if isinstance(metrics, dict) else metrics


def _free(names: dict[str, Any]) -> dict[str, Any]:
    for name in names:
        if name in _TAKEN or name.endswith("_hat") or name.startswith("kept_"):
            raise ValueError(f"the name {name!r} is the pipeline's own; choose another")
    return names


class Common(Strict):
    """The keys that every study takes; docs/studies.md describes them."""

    seeds: Count | None = None
    block: Count | None = None
    methods: Names | None = None
    options: dict[str, Options] = {}
    timeout: Seconds | None = None
    metrics: Annotated[
        dict[Identifier, Metric], BeforeValidator(_by_name), AfterValidator(_free)
    ] = {}
    rank_by: str = "osnr"
    figures: dict[Name, Figure] = {}
    keep_estimates: bool = True
    against_time: bool = False


class Study(Common):
    """A study as the engine runs it. A user's is this itself, and a built-in one becomes one."""

    call: Call
    grid: Annotated[dict[Identifier, Axis], AfterValidator(_free)] = {}
    settings: Options = {}
    inputs: Inputs = []
    record: Call | None = None
    meanings: Call | None = None
    claims: Call | None = None
    labels: dict[str, str] = {}
    offers: dict[str, Method] = Field(default_factory=STANDARD.copy)
    default_methods: list[str] = ["auto"]
    is_open: bool = True  # whether a user's methods join it without being listed
    samples: Count = 1_000_000  # of one run; with `pace`, it sizes what a cluster is asked for
    pace: Seconds = 4e-5  # of the slowest method, for each sample

    def points(self) -> Iterator[tuple[Key, dict[str, Any]]]:
        """Yield each point of the grid: its key, and the values that the simulation gets."""
        for labels in product(*self.grid.values()):
            key = dict(zip(self.grid, labels, strict=True))
            yield key, {axis: self.grid[axis][label] for axis, label in key.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, names in {"settings": self.settings, "metrics": self.metrics}.items():
            if both := self.grid.keys() & names.keys():
                raise ValueError(f"{both.pop()!r} is in both grid and {key}")
        if self.rank_by not in (known := ["osnr", "seconds", *self.metrics]):
            raise ValueError(f"rank_by: {self.rank_by!r} is not one of {', '.join(known)}")
        return self


class Template(Common):
    """A study that ships with a package, whose own keys fill in a `Study`."""

    fixed: ClassVar[dict[str, Any]]  # the Study's keys that no configuration changes

    keep_estimates: bool = False

    def own(self) -> dict[str, Any]:
        """Return the Study's keys that follow from the template's own."""
        raise NotImplementedError

    def study(self) -> Study:
        """Return the study; the configuration's metrics and figures join its own."""
        keys: dict[str, Any] = {"keep_estimates": self.keep_estimates} | self.fixed | self.own()
        for name in Common.model_fields.keys() & self.model_fields_set:
            given = getattr(self, name)
            if given is not None:
                keys[name] = keys.get(name, {}) | given if isinstance(given, dict) else given
        return Study(**keys)
