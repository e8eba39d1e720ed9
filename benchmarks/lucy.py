"""Richardson-Lucy as its experts run it: padded, on real FFTs in float32. It imports no bgpipe."""

import numpy as np
from scipy import fft


def steps(y, psf, count):
    """Yield the estimate after each step."""
    grid = [
        fft.next_fast_len(n + 2 * k, real=True) for n, k in zip(y.shape, psf.shape, strict=True)
    ]
    margins = [(k, g - n - k) for g, n, k in zip(grid, y.shape, psf.shape, strict=True)]
    inner = tuple(slice(k, k + n) for n, k in zip(y.shape, psf.shape, strict=True))
    data = np.pad(y.clip(1).astype("f4"), margins, "symmetric")
    kernel = np.pad(psf.astype("f4"), [(0, g - k) for g, k in zip(grid, psf.shape, strict=True)])
    forward = fft.rfftn(np.roll(kernel, [-(k // 2) for k in psf.shape], range(psf.ndim)))
    x, back = fft.irfftn(fft.rfftn(data) * forward, grid), forward.conj()
    for _ in range(count):
        x = x * fft.irfftn(fft.rfftn(data / fft.irfftn(fft.rfftn(x) * forward, grid)) * back, grid)
        yield x[inner]
