"""The kinds of value that the built-in studies' keys take."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo

from bgpipe.pipeline.config.paths import matches, results_of
from bgpipe.pipeline.config.schema import LIST, Count, Number, Variance
from bgpipe.pipeline.planning.costs import samples_in

BUILT_IN_IMAGES = ("camera", "ascent", "aero", "brain")


def data_files(pattern: str, info: ValidationInfo) -> list[str]:
    """Return the files that a name or a pattern stands for; of a folder, those that hold data."""
    found = matches(pattern, results_of(info), folders=True)
    if Path(pattern).expanduser().is_dir():
        from bgpipe.files import FORMATS

        found = [file for file in found if Path(file).suffix.lower() in FORMATS]
        # Text beside pictures describes them.
        found = [f for f in found if FORMATS[Path(f).suffix.lower()].name != "table"] or found
    if not found:
        raise ValueError(f"{pattern!r} holds no file that bgpipe reads")
    return found


def by_stem(files: list[str]) -> dict[str, Any]:
    """Return files under the names that key them."""
    named: dict[str, str] = {}
    for file in files:
        if (other := named.setdefault(Path(file).stem, file)) != file:
            raise ValueError(f"a file is keyed by its stem, which {other!r} and {file!r} share")
    return dict(sorted(named.items()))


def largest(images: list[str]) -> int:
    """Return about how many samples the largest of these has."""
    return max(512**2 if image in BUILT_IN_IMAGES else samples_in(image) for image in images)


def _images(names: list[str], info: ValidationInfo) -> list[str]:
    found = []
    for name in names:
        try:
            found += [name] if name in BUILT_IN_IMAGES else data_files(name, info)
        except ValueError:
            raise ValueError(
                f"{name!r} names no file of data, and is not one of {', '.join(BUILT_IN_IMAGES)}"
            ) from None
    return list(by_stem(found).values())


def _wavelet_or_identity(basis: str) -> str:
    if basis not in ("identity", "db4"):  # spares the usual configs the import
        from bgpipe.model.wavelets import orthogonal_filters

        orthogonal_filters(basis)
    return basis


Rates = Annotated[list[Annotated[Number, Field(gt=0, lt=1)]], *LIST]
Decibel = Annotated[Number, Field(ge=-100, le=200)]
Decibels = Annotated[list[Decibel], *LIST]
Variances = Annotated[list[Variance], *LIST]
NoBlur = Annotated[list[Annotated[Number, Field(ge=0, le=0)]], *LIST]
Counts = Annotated[list[Count], *LIST]
Shape = Annotated[list[Annotated[Count, Field(ge=2)]], *LIST]
Images = Annotated[list[str], *LIST, AfterValidator(_images)]
Basis = Annotated[str, AfterValidator(_wavelet_or_identity)]
