"""The configuration of a group of measurement files that are restored alike."""

from dataclasses import Field as Option
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import ConfigDict, Field, create_model, model_validator

from bgpipe import methods
from bgpipe.limits import extension_of
from bgpipe.measurements import options as declared
from bgpipe.pipeline.config.paths import File, Files, Inputs
from bgpipe.pipeline.config.schema import LIST, Number, Options, Strict, Whole, findable

_INPUT_ONLY = {".jpg": ".png", ".jpeg": ".png", ".npz": ".npy"}
_INPUT_ONLY |= dict.fromkeys((".zarr", ".ome.zarr"), ".ome.tif")  # a rule's output is one file
_LONGEST_NAME = 255 - len(".plot.png")
Extension = Literal[
    "png", "tif", "tiff", "ome.tif", "npy", "csv", "tsv", "txt", "nc", "mat", "wav",
    "fits", "fits.gz", "fits.fz", "nii", "nii.gz",
]  # fmt: skip


def _key(option: Option[Any]) -> tuple[Any, Any]:
    """Return the type that checks an option's value, and its default."""

    def checked(kind: Any) -> Any:
        if get_origin(kind) is tuple:
            return Annotated[list[checked(get_args(kind)[0])], *LIST]  # type: ignore[misc]
        if kind in (int, float):
            return Annotated[
                Whole if kind is int else Number, Field(ge=option.metadata.get("least"))
            ]
        return File if kind is Path else kind

    first, *others = map(checked, declared.alternatives(option))
    kind = Annotated[Union[first, *others], Field(union_mode="left_to_right")] if others else first  # type: ignore[valid-type]
    return (kind | None, None) if option.default in (None, ()) else (kind, option.default)


if TYPE_CHECKING:
    Declared = Strict
else:
    Declared = create_model(
        "Declared", __base__=Strict, **{f.name: _key(f) for f in fields(declared.Options)}
    )


class Group(Declared):
    """Files and how to restore them; the other keys are the options of ``bgpipe deconvolve``."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    files: Files
    format: Extension | None = None
    options: Options = {}
    inputs: Inputs = []

    @property
    def chosen(self) -> declared.Options:
        """The keys that are the command's options."""
        names = {option.name for option in fields(declared.Options)}
        return declared.Options(**self.model_dump(include=names, exclude_none=True))

    def output_name(self, file: str) -> str:
        """Return the restored file's name. Snakemake would expand {} and <>, so they become ()."""
        name, old = Path(file).name, extension_of(Path(file))
        new = f".{self.format}" if self.format else _INPUT_ONLY.get(old.lower(), old)
        return (name.removesuffix(old) + new).translate(str.maketrans("{}<>", "()()"))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(blurs := self.chosen.blurs) > 1:
            raise ValueError(f"give {' or '.join(blurs[:2])}, not both")
        if ":" in (method := self.chosen.method):
            findable(method)
        elif method not in methods.SPARSE:
            raise ValueError(f"method {method!r} is not one of {', '.join(methods.SPARSE)}")
        claimed: dict[str, str] = {}
        for file in self.files:
            if len(self.output_name(file).encode()) > _LONGEST_NAME:
                raise ValueError(f"the name of {file!r} leaves no room for its plot's; shorten it")
            if (other := claimed.setdefault(self.output_name(file), file)) != file:
                raise ValueError(
                    f"{other!r} and {file!r} would share an output; put them in two groups"
                )
        return self
