"""Keeping the light that a step would add or remove."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage


def repaid(light: NDArray, added: NDArray, reach: tuple[int, ...]) -> NDArray:
    """Take what was added off the light within reach, in proportion to that light."""

    def around(values: NDArray) -> NDArray:
        return ndimage.uniform_filter(values, [2 * k + 1 for k in reach], mode="wrap")

    owed = added / np.maximum(around(light), around(np.abs(added)) + 1e-20)
    return light * np.maximum(1 - around(owed), 0)
