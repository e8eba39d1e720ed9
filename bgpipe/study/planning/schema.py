"""The kinds of value that the configuration holds, and how it reports a bad one."""

from collections.abc import Mapping
from pathlib import Path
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

from bgpipe.study.keys import BUILT_IN_IMAGES, canonical, image_label
from bgpipe.study.planning.fingerprint import source_of


class Strict(BaseModel):
    """A part of the configuration that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)

    @classmethod
    def checked(cls, config: Mapping[str, Any]) -> Self:
        """Return the validated configuration, or raise a ValueError that names each bad key."""
        try:
            return cls.model_validate(config)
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


def _findable(call: str) -> str:
    module, colon, function = call.partition(":")
    if colon and not (function and source_of(module)):
        raise ValueError(
            f"cannot find {call!r}; it should be 'module:function', installed or in this folder"
        )
    return call


def _typed(options: Any) -> Any:
    """Undo YAML's reading of 1e-3 as text, and ``--config``'s of everything."""
    if isinstance(options, dict | list):
        items = options.items() if isinstance(options, dict) else enumerate(options)
        typed = {key: _typed(value) for key, value in items}
        return typed if isinstance(options, dict) else list(typed.values())
    if isinstance(options, str):
        for kind in (int, float):
            try:
                return kind(options)
            except ValueError:
                pass
        return {"true": True, "false": False}.get(options.lower(), options)
    return options


LIST = BeforeValidator(_as_list), Field(min_length=1)
AXIS = *LIST, AfterValidator(lambda values: sorted(set(values)))
Number = Annotated[float, BeforeValidator(_not_a_flag), AfterValidator(canonical)]
Count = Annotated[PositiveInt, BeforeValidator(_not_a_flag)]
Variance = Annotated[Number, Field(ge=0, le=1e4)]
Rates = Annotated[list[Annotated[Number, Field(gt=0, lt=1)]], *AXIS]
Decibels = Annotated[list[Annotated[Number, Field(ge=-100, le=200)]], *AXIS]
Variances = Annotated[list[Variance], *AXIS]
NoBlur = Annotated[list[Annotated[Number, Field(ge=0, le=0)]], *AXIS]
Images = Annotated[
    list[Annotated[str, AfterValidator(_existing_image)]], *LIST, AfterValidator(_distinct_images)
]
Basis = Annotated[str, AfterValidator(_wavelet_or_identity)]
Call = Annotated[str, AfterValidator(_findable)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]*$")]
Names = Annotated[list[Name], *LIST]
Options = Annotated[dict[str, Any], AfterValidator(_typed)]
