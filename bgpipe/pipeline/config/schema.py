"""The kinds of value that the configuration holds, and how it reports a bad one."""

from collections.abc import Mapping
from math import isfinite
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
)

from bgpipe.pipeline.freshness.code import source_of
from bgpipe.pipeline.keys import canonical


class Strict(BaseModel):
    """A part of the configuration that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)

    @classmethod
    def checked(cls, config: Mapping[str, Any], **context: Any) -> Self:
        """Return the validated configuration, or raise a ValueError that names each bad key."""
        try:
            return cls.model_validate(config, context=context)
        except ValidationError as error:
            raise ValueError(
                "\n  ".join(["Invalid configuration:", *map(_explain, error.errors())])
            ) from None


def _explain(fault: Any) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str) and part != "[key]")
    causes = {"extra_forbidden": "unknown key", "missing": "this key is required"}
    cause = causes.get(fault["type"], f"{fault['msg']}, not {fault['input']!r}")
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    return f"{key}: {cause}" if key else cause


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {value}")
    return value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def findable(call: str) -> str:
    """Check that a ``module:function`` is one whose module exists."""
    module, _, function = call.partition(":")
    if not (function and source_of(module)):
        raise ValueError(
            f"cannot find {call!r}; it should be 'module:function', installed or in this folder"
        )
    return call


def typed(options: Any) -> Any:
    """Undo YAML's reading of 1e-3 as text, and ``--config``'s of everything."""
    if isinstance(options, dict):
        return {key: typed(value) for key, value in options.items()}
    if isinstance(options, list | tuple):
        return [*map(typed, options)]
    if isinstance(options, str):
        for kind in (int, float):
            try:
                return kind(options)
            except ValueError:
                pass
        return {"true": True, "false": False}.get(options.lower(), options)
    if not isinstance(options, int | float | None):
        raise ValueError(f"{options!r} must be a number, a text, a list or a mapping; quote it")
    return options


def _labelled(axis: Any) -> dict[Any, Any]:
    """Return an axis's values by their labels. Numbers are sorted, and texts keep their order."""
    if isinstance(axis, dict):
        labelled = {str(label): value for label, value in axis.items()}
    else:
        values = [canonical(value) for value in typed(_as_list(axis))]
        if any(isinstance(value, list | dict) for value in values):
            raise ValueError("give such values names, as in {small: [8, 8], large: [64, 64]}")
        labelled = {v if _is_number(v) else str(v): v for v in values}
    if not labelled:
        raise ValueError("an axis needs at least one value")
    return dict(sorted(labelled.items())) if all(map(_is_number, labelled)) else labelled


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)


LIST = BeforeValidator(_as_list), Field(min_length=1)
Number = Annotated[float, BeforeValidator(_not_a_flag), AfterValidator(canonical)]
Whole = Annotated[int, BeforeValidator(_not_a_flag)]
Count = Annotated[PositiveInt, BeforeValidator(_not_a_flag)]
Seconds = Annotated[Number, Field(gt=0, le=1e8)]
Variance = Annotated[Number, Field(ge=0, le=1e4)]
Axis = Annotated[dict[Any, Any], BeforeValidator(_labelled), AfterValidator(typed)]
Call = Annotated[str, AfterValidator(findable)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]*$", max_length=100)]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=100)]
Names = Annotated[list[Name], *LIST]
Options = Annotated[dict[str, Any], AfterValidator(typed)]
