"""The constant under the data, which is taken off before solving and put back after."""

from typing import Any

from numpy.typing import NDArray

from bgpipe.model.convolution import peak_gain

# A PSF that passes less of a constant than this, relative to its peak gain, is a band-pass filter.
_MIN_CONSTANT_GAIN = 0.05


def mean_of(y: NDArray) -> float:
    """Return the mean; that of equal values is exact."""
    low, high = y.min(), y.max()
    return float(low if low == high else y.mean())


def sharp_constant(value: Any, psf: NDArray | None) -> Any:
    """Return the constant or drift that the blur turns into this; 0 if the blur passes none."""
    if psf is None:
        return value
    return value / psf.sum() if abs(psf.sum()) >= _MIN_CONSTANT_GAIN * peak_gain(psf) else 0.0
