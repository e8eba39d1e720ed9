"""Keeping the light that a step would add or remove."""

import numpy as np
from numpy.typing import NDArray

from bgpipe.kernels.filters import box_mean


def repaid(light: NDArray, added: NDArray, reach: tuple[int, ...]) -> NDArray:
    """Take what was added off the light within reach, in proportion to that light."""

    def around(values: NDArray) -> NDArray:
        return box_mean(values, [2 * k + 1 for k in reach])

    owed = added / np.maximum(around(light), around(np.abs(added)) + 1e-20)
    return light * np.maximum(1 - around(owed), 0)
