"""The clean pictures that studies start from."""

from pathlib import Path

import numpy as np
import pywt.data
from numpy.typing import NDArray

from bgpipe.study.keys import BUILT_IN_IMAGES


def load_picture(image: str) -> NDArray:
    """Return a built-in picture or a file's, as grey levels in its own units."""
    if image in BUILT_IN_IMAGES:
        return getattr(pywt.data, image)().astype(float)
    import imageio.v3 as iio

    return np.asarray(iio.imread(Path(image).expanduser()), float)
