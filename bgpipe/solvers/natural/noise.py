"""The level of the noise in a natural signal, read where the signal is flattest."""

from functools import cache, reduce
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

_BLOCK_SIDE = {1: 32, 2: 8, 3: 4}
_MAX_BLOCKS = 8192
_MIN_SAMPLES = 2000  # enough to give the variance to 3%


class Noise(NamedTuple):
    """The variance of the white noise that the data hold, or that would cover a correlated one."""

    variance: float
    is_white: bool


def _block_energies(y: NDArray) -> NDArray:
    """Return the squared cosine transform of blocks of y, in rows from low to high frequency.

    Means are left out, and so are blocks that are largely constant: they are masked or saturated.
    """
    block = tuple(min(n, _BLOCK_SIDE[y.ndim]) for n in y.shape)
    step = max(1, round((y.size / _MAX_BLOCKS) ** (1 / y.ndim)))
    steps = tuple(slice(None, None, max(step, side // 2)) for side in block)
    blocks = sliding_window_view(y, block)[steps].reshape(-1, prod(block))
    repeats = np.count_nonzero(blocks[:, 1:] == blocks[:, :-1], axis=1)
    energy = blocks @ _cosines(block).astype(y.dtype)
    return np.square(energy, out=energy)[repeats < 0.75 * (prod(block) - 1)]


@cache
def _cosines(block: tuple[int, ...]) -> NDArray:
    """Return a block's cosine basis without the constant, in columns of rising frequency."""
    basis = reduce(np.kron, [fft.dct(np.eye(side), norm="ortho") for side in block])
    frequency = sum(k / side for k, side in zip(np.indices(block), block, strict=True))
    return basis[:, np.argsort(np.ravel(frequency), kind="stable")[1:]]


def noise_level(y: NDArray) -> Noise:
    """Estimate σe² from the highest frequencies of the blocks with the weakest low ones.

    White noise is independent between frequencies, so that choice of blocks does not bias the
    estimate (Ponomarenko et al., 2007).
    """
    energy = _block_energies(y)
    if not energy.size:
        return Noise(0.0, True)
    if y.ndim > 1 and (plateau := _correlated_level(energy)):
        return Noise(plateau, False)
    low, high = np.split(energy, [energy.shape[1] * 3 // 4], axis=1)
    count = min(max(len(high) // 10, _MIN_SAMPLES // high.shape[1]), -(-len(high) * 2 // 3))
    return Noise(float(high[np.argsort(low.sum(axis=1), kind="stable")[:count]].mean()), True)


def _correlated_level(energy: NDArray) -> float:
    """Return the low-frequency level of correlated noise, such as resampling leaves, or 0.

    Unlike texture, such noise is the same all over the background, its spectrum is flat before it
    falls, and the subject stands out from it.
    """
    if len(energy) < 30 or energy.shape[1] < 63:
        return 0.0
    low, middle, high = (energy[:, part].mean(axis=1) for part in np.s_[:9, 9:27, 47:])
    quiet, usual = np.quantile(middle, [0.1, 0.7])
    if usual >= 2.5 * quiet:
        return 0.0
    level, knee, tail = np.median([low, middle, high], axis=1)
    is_rounded = knee > 1.8 * tail and level < 3 * knee and level * tail < 0.7 * knee**2
    return float(level) if is_rounded and low.max() > 10 * level else 0.0
