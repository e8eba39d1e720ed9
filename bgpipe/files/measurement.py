"""What is read from a user's file, and what is asked of the reader."""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import inf, prod
from typing import Any

from numpy.typing import NDArray

from bgpipe.files.stored import Stored
from bgpipe.limits import MAX_SAMPLES, MAX_STREAMED


class TooManySamples(ValueError):
    """A file declares more samples than were allowed."""

    def __init__(self, count: int, limit: int) -> None:
        super().__init__(
            f"it declares {count:,} samples, over the limit of {limit:,}; "
            "--max-samples raises the limit"
        )
        self.count = count


@dataclass(frozen=True)
class Measurement:
    """Samples as they were stored, with what it takes to write a result back in kind.

    Attributes
    ----------
    data : numpy.ndarray
        The samples, in the file's own type; or a `Stored` array, if they were left in the file.
    kind : str
        The file's format.
    axes : str
        A letter for each axis, as tifffile gives them; empty if the file does not say.
    alpha : numpy.ndarray or None
        Opacity, which is carried over and not restored.
    names : tuple of str
        The signals' headings, or the variable's name.
    time : numpy.ndarray or None
        The coordinate of the first axis, if the file has one.
    rows : numpy.ndarray or None
        Where a table's time skips samples, the places in `data` of the rows that it has.
    spacing : dict
        The step along each axis that has one, by its letter. It is in µm if `is_in_microns`.
    extras : dict
        What only some formats keep, such as a header, a colour profile or a table's other columns.
    """

    data: NDArray
    kind: str
    axes: str = ""
    alpha: NDArray | None = None
    names: tuple[str, ...] = ()
    time: NDArray | None = None
    rows: NDArray | None = None
    spacing: dict[str, float] = field(default_factory=dict)
    is_in_microns: bool = False
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def channel_axis(self) -> int | None:
        """The axis of colours, sound channels or chosen columns."""
        return next((self.axes.index(letter) for letter in "SC" if letter in self.axes), None)


@dataclass(frozen=True)
class Selection:
    """Which part of a file to read; each field is an option of the command line."""

    variable: str | None = None
    column: tuple[str, ...] = ()
    matrix: bool = False
    decimal: str | None = None
    max_samples: int | None = None
    header: bool | None = None
    flag: str = "--variable"  # the option that a message should name
    most_held: float = inf  # samples; more than this stay in their file, if its format allows

    def admit(self, shape: Collection[int], is_streamed: bool = False) -> None:
        """Refuse a declared shape that is past the limit."""
        usual = MAX_STREAMED if is_streamed and self.most_held < inf else MAX_SAMPLES
        if (count := prod(map(int, shape))) > (
            limit := usual if self.max_samples is None else self.max_samples
        ):
            raise TooManySamples(count, limit)

    def held(self, array: Stored) -> Any:
        """Return the samples or, if they are too many to hold, the array that reads them."""
        self.admit(array.shape, is_streamed=True)
        return array if array.size > self.most_held else array.whole()

    def pick(self, shapes: dict[str, tuple[int, ...]], is_streamed: bool = False) -> str:
        """Return the name of the array to read, having admitted its shape."""
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items()) or "none"
        arrays = [name for name, shape in shapes.items() if prod(shape) > 1]
        if self.variable is not None:
            arrays = matching(self.variable, shapes)
            if not arrays:
                raise ValueError(f"it has no array {self.variable!r}; its arrays are: {listed}")
        if not arrays:
            raise ValueError("it holds no array of numbers")
        if len(arrays) > 1:
            raise ValueError(f"it holds several arrays; choose with {self.flag}: {listed}")
        self.admit(shapes[arrays[0]], is_streamed)
        return arrays[0]


def matching(wanted: str, names: Collection[str]) -> list[str]:
    """Return the names that equal `wanted`, or failing that, do so but for letter case."""
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if name.casefold() == wanted.strip().casefold()]
