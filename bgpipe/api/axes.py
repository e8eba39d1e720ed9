"""Which axes of an array hold one signal, and which count its slices."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

SPATIAL = "ZYXQI"  # Q and I are tifffile's labels for an axis of which nothing is known
_COLOURS = "SC"


@dataclass(frozen=True)
class Layout:
    """An array's shape and a letter for each axis, as tifffile labels them.

    Attributes
    ----------
    batch : tuple of int
        The axes whose slices are restored one by one.
    """

    shape: tuple[int, ...]
    labels: str
    batch: tuple[int, ...]

    @staticmethod
    def of(
        shape: tuple[int, ...],
        axes: str | None = None,
        channel_axis: int | None = None,
        psf: NDArray | str | None = None,
    ) -> "Layout":
        """Check what a user said. A flat PSF has a stack along Z taken plane by plane."""
        if not shape:
            raise ValueError("y must be an array, not a single number")
        if axes is None and channel_axis is None and looks_like_colour(shape):
            raise ValueError(
                f"y has shape {shape}, like a colour image: pass channel_axis=-1, "
                "or axes='YXZ' to restore it as a volume"
            )
        labels = "Q" * len(shape) if axes is None else _checked(axes, shape)
        if channel_axis is not None:
            is_valid = isinstance(channel_axis, Integral) and -len(shape) <= channel_axis < len(
                shape
            )
            if not is_valid or len(shape) == 1:
                raise ValueError(f"channel_axis={channel_axis!r} does not suit y, of shape {shape}")
            if labels[axis := channel_axis % len(shape)] in SPATIAL:
                letter = "R" if set(labels) & set(_COLOURS) else "C"
                labels = labels[:axis] + letter + labels[axis + 1 :]
        signal = SPATIAL if set(labels) & set(SPATIAL) else "T"
        if isinstance(psf, np.ndarray) and psf.ndim == 2 and set("ZYX") <= set(labels):
            signal = signal.replace("Z", "")
        batch = tuple(axis for axis, letter in enumerate(labels) if letter not in signal)
        if len(batch) == len(shape):
            raise ValueError(f"axes {labels!r} leave no signal; one must be X, Y, Z or T")
        if sum(n > 1 for axis, n in enumerate(shape) if axis not in batch) > 3:
            raise ValueError(
                f"y has shape {shape}, but at most 3 axes are supported in one signal; "
                "name the others with axes, such as 'TZYX', or with channel_axis"
            )
        return Layout(shape, labels, batch)

    @property
    def signal(self) -> tuple[int, ...]:
        """The axes of one slice."""
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.batch)

    @property
    def slice_shape(self) -> tuple[int, ...]:
        """The shape of one slice."""
        return tuple(self.shape[axis] for axis in self.signal)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The number of slices along each axis of the batch."""
        return tuple(self.shape[axis] for axis in self.batch)

    @property
    def colour_axis(self) -> int | None:
        """The axis of colours or channels."""
        return next((self.labels.index(c) for c in _COLOURS if c in self.labels), None)

    def slices(self, data: NDArray) -> list[NDArray]:
        """Return views of the slices, with the batch's last axis changing fastest."""
        moved = np.moveaxis(data, self.batch, range(len(self.batch)))
        return [moved[index] for index in np.ndindex(self.batch_shape)]

    def colour_groups(self) -> list[list[int]]:
        """Return the numbers of the slices that differ only in their colour."""
        numbers = np.arange(np.prod(self.batch_shape, dtype=int)).reshape(self.batch_shape)
        if (axis := self.colour_axis) is None:
            return numbers.reshape(-1, 1).tolist()
        return (
            np.moveaxis(numbers, self.batch.index(axis), -1).reshape(-1, self.shape[axis]).tolist()
        )


def looks_like_colour(shape: tuple[int, ...]) -> bool:
    """Say whether a shape is that of an RGB or RGBA image."""
    return len(shape) == 3 and shape[2] in (3, 4) and max(shape[:2]) > 4


def _checked(axes: str, shape: tuple[int, ...]) -> str:
    if not (
        isinstance(axes, str) and axes.isascii() and axes.isalpha() and len(axes) == len(shape)
    ):
        raise ValueError(f"axes must have a letter for each axis of shape {shape}, not {axes!r}")
    axes = axes.upper()
    if repeated := [letter for letter in "TZYXSC" if axes.count(letter) > 1]:
        raise ValueError(f"axes {axes!r} name {repeated[0]} twice")
    return axes
