"""The type in which a result is stored, and the scale that suits that type."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement

_SAMPLES = 2**20  # that a large input is judged on
_NOISY_ONE = 2.0  # floats that peak below this are taken to run from 0 to 1, with noise on top
_FEWEST_LEVELS = 16  # floats that peak lower are scaled up, or rounding would ruin them
_COARSE = 1.5  # integers that vary by less are stored as floats, since rounding would add 20%


@dataclass(frozen=True)
class Encoding:
    """Stores ``scale·x + offset`` as `dtype`."""

    dtype: np.dtype[Any]
    scale: float = 1.0
    offset: float = 0.0

    @staticmethod
    def of(kind: str, like: Measurement, dtype: str | None = None) -> "Encoding":
        """Keep the input's units, unless the format has a full scale or rounding ruins them.

        Sound is scaled from one full scale to the other. Floats that become integers are scaled
        only if they would otherwise fill too few levels, or overflow.
        """
        source, every = like.data.dtype.newbyteorder("="), 1 + like.data.size // _SAMPLES | 1
        values = np.asarray(like.data.flat[::every], complex if source.kind == "c" else float)
        values = values[np.isfinite(values)]
        stored = np.dtype(dtype or _usual_type(kind, like, source, values))
        if kind != "wav" and not (source.kind == "f" and stored.kind in "ui"):
            return Encoding(stored)
        peak = float(np.nanmax(np.abs(like.data), initial=0)) if source.kind == "f" else 0.0
        if kind == "wav":
            (zero, full), (new_zero, new_full) = (
                _silence_and_peak(source),
                _silence_and_peak(stored),
            )
            if like.kind != "wav" and (source.kind == "f" or source.itemsize > 2):
                peak = float(np.nanmax(np.abs(like.data * 1.0), initial=0))
                zero, full = (
                    0,
                    next(top for top in (1, 2**15, 2**31, peak) if peak <= _NOISY_ONE * top),
                )
            return Encoding(stored, new_full / full, new_zero - zero * new_full / full)
        top = float(np.iinfo(stored).max)
        if not peak or _FEWEST_LEVELS <= peak <= _NOISY_ONE * top:
            return Encoding(stored)
        return Encoding(stored, top if _FEWEST_LEVELS / top <= peak <= _NOISY_ONE else top / peak)

    def __call__(self, values: NDArray) -> tuple[NDArray, int]:
        """Return what to store, and how many values had to be clipped."""
        if self.scale != 1 or self.offset:
            values = values * self.scale + self.offset
        if self.dtype.kind not in "ui" or values.dtype == self.dtype:
            return values.astype(self.dtype, copy=False), 0
        limits, values = np.iinfo(self.dtype), np.rint(values, dtype=float)
        clipped = int(np.count_nonzero((values < limits.min) | (values > limits.max)))
        np.clip(values, limits.min, np.nextafter(limits.max + 1.0, 0), out=values)
        return values.astype(self.dtype), clipped

    def harm(self, values: NDArray) -> float:
        """Return the root mean square error of storing these values, over their deviation."""
        some = values.ravel()[:: 1 + values.size // _SAMPLES | 1]
        if self.dtype.kind not in "ui" or not some.std():
            return 0.0
        return float(
            np.sqrt(np.mean(((self(some)[0] - self.offset) / self.scale - some) ** 2)) / some.std()
        )


def _usual_type(kind: str, like: Measurement, source: np.dtype[Any], values: NDArray) -> Any:
    """PNG is integer. TIFF and WAV keep the type of their own kind, if it can hold the result."""
    if kind == "png":
        return np.uint16 if source == np.uint16 or np.nanmax(like.data) > 255 else np.uint8
    if kind in ("tiff", "wav", "zarr") and kind == like.kind and source.kind != "b":
        is_coarse = source.kind in "ui" and 0 < values.std() < _COARSE
        return np.float32 if is_coarse and kind != "wav" and "S" not in like.axes else source
    if kind == "wav" or (
        kind in ("tiff", "fits", "nifti", "zarr") and np.can_cast(source, np.float32)
    ):
        return np.float32
    return np.result_type(source, np.float64)


def _silence_and_peak(dtype: np.dtype[Any]) -> tuple[float, float]:
    """Return a sound's zero in this type, and how far full scale lies from it."""
    half = 2.0 ** (8 * dtype.itemsize - 1)
    return (half * (dtype.kind == "u"), half) if dtype.kind in "ui" else (0.0, 1.0)
