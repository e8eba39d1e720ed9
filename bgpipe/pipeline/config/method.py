"""How a study runs a method."""

import json
import subprocess
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo, field_validator

from bgpipe import methods
from bgpipe.pipeline.config.paths import Inputs
from bgpipe.pipeline.config.schema import Axis, Names, Options, Seconds, Strict, findable
from bgpipe.pipeline.keys import text


def _environment(name: str) -> str:
    """Return the path of an environment's YAML file or of its folder."""
    path = Path(name).expanduser()
    if (path.suffix in (".yaml", ".yml") and path.is_file()) or (path / "bin/python").is_file():
        return str(path)
    try:
        folders = json.loads(subprocess.check_output(["conda", "env", "list", "--json"]))["envs"]
    except (OSError, subprocess.CalledProcessError):
        folders = []
    for folder in folders:
        if Path(folder).name == name:
            return folder
    raise ValueError(f"{name!r} is not a YAML file, an environment's folder or its name in conda")


class Method(Strict):
    """A method's entry in the configuration; docs/extending.md describes each field."""

    conda: Annotated[str, AfterValidator(_environment)] | None = None
    call: str
    options: Options = {}
    grid: dict[str, Axis] = {}
    inputs: Inputs = []
    basis: str | None = None
    sweep: bool = False
    lam_from: str | None = None
    oracle: bool = False
    timeout: Seconds | None = None
    label: str | None = None
    studies: Names | None = None

    def but(self, options: dict[str, Any] | None = None, **fields: Any) -> "Method":
        """Return the method with these options on top of its own, and these fields."""
        return self.model_copy(update=fields | {"options": self.options | (options or {})})

    def settings(self, name: str) -> dict[str, "Method"]:
        """Return one method for each point of the grid, such as ``ridge(alpha=0.1)``."""
        each = {}
        for point in product(*(axis.items() for axis in self.grid.values())):
            chosen = dict(zip(self.grid, point, strict=True))
            suffix = ", ".join(f"{option}={text(label)}" for option, (label, _) in chosen.items())
            suffix = suffix and f"({suffix})"
            options = {option: value for option, (_, value) in chosen.items()}
            each[name + suffix] = self.but(options, label=(self.label or name) + suffix)
        return each

    @field_validator("call")
    @classmethod
    def _exists(cls, call: str, info: ValidationInfo) -> str:
        # In its own environment, it may be installed there alone.
        return findable(call) if ":" in call and info.data.get("conda", True) is None else call


def built_in(call: str, label: str, **fields: Any) -> Method:
    """Return one of bgpipe's own methods, which needs no checking."""
    return Method.model_construct(call=call, label=label, **fields)


# What a study of Problems can run by name, unless it offers others.
STANDARD = {
    "em": built_in(methods.SPARSE["em"], "the paper's EM"),
    "auto": built_in(methods.SPARSE["auto"], "auto"),
    "mmap": built_in("bgpipe.solvers.paper.thresholding:warm_iht", "IHT at λᴹᴹᴬᴾ", lam_from="em"),
    "iht": built_in(methods.PATHS["iht"], "IHT, oracle λ", sweep=True),
    "fista": built_in(methods.PATHS["fista"], "FISTA, oracle λ", sweep=True),
}
