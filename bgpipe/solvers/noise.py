"""The level of white noise in a natural signal, read where the signal is flattest."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

_BLOCK_SIDE = {1: 32, 2: 8, 3: 4}
_MAX_BLOCKS = 8192
_MIN_SAMPLES = 2000  # enough to give the variance to 3%


def noise_variance(y: NDArray) -> float:
    """Estimate σe² from the highest cosine frequencies of the blocks with the weakest low ones.

    White noise is independent between frequencies, so that choice of blocks does not bias the
    estimate (Ponomarenko et al., 2007). Constant blocks are masked or saturated, and are left out.
    """
    block = tuple(min(n, _BLOCK_SIDE[y.ndim]) for n in y.shape)
    step = max(1, round((y.size / _MAX_BLOCKS) ** (1 / y.ndim)))
    steps = tuple(slice(None, None, max(step, side // 2)) for side in block)
    blocks = sliding_window_view(y, block)[steps].reshape(-1, *block)
    energy = fft.dctn(blocks, axes=range(1, y.ndim + 1), norm="ortho").reshape(len(blocks), -1) ** 2

    frequency = sum(k / side for k, side in zip(np.indices(block), block, strict=True))
    rank = np.argsort(np.ravel(frequency), kind="stable")[1:]
    low, high = (energy[:, part] for part in np.split(rank, [rank.size * 3 // 4]))
    flat = blocks.reshape(len(blocks), -1)
    # A block that is partly constant is partly masked.
    live = np.mean(flat[:, 1:] == flat[:, :-1], axis=1) < 0.75
    if not live.any() or not high.size:
        return 0.0
    roughness, high = low[live].sum(axis=1), high[live]
    count = max(len(high) // 10, _MIN_SAMPLES // high.shape[1])
    quiet = high[np.argsort(roughness, kind="stable")[: min(count, -(-len(high) * 2 // 3))]]
    return float(quiet.mean())
