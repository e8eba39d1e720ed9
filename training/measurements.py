"""Random measurements, on which the reading of noise is trained and the constants are fitted."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy import signal

from training import signals
from training.detectors import Exposure, detector, kind_for
from training.scenes import between


class Measurement(NamedTuple):
    """A sharp signal, its blur if it has one, and a detector that sees it through that."""

    signal: str
    noise: str
    x: NDArray
    psf: NDArray | None
    expose: Exposure


def measurement(
    rng: Generator, pictures: list[Image.Image], is_blurred: bool, is_drowned: bool = False
) -> Measurement:
    """Draw one, from very noisy to nearly clean; or one that white noise all but hides."""
    kind, x = signals.clean(rng, pictures)
    psf, seen = None, x
    if is_blurred:
        psf = signals.blur(rng, x.ndim)
        margins = [(n // 2, n // 2) for n in psf.shape]
        seen = signal.fftconvolve(np.pad(x, margins, "symmetric"), psf, "valid")
    strength = between(rng, 0.04, 1.5) if rng.random() < 0.85 else between(rng, 0.003, 0.04)
    noise = kind_for(rng, kind, x.ndim)
    if is_drowned:
        strength, noise = between(rng, 1.5, 40), str(rng.choice(["white", "shot", "counts"]))
    return Measurement(kind, noise, x, psf, detector(rng, noise, seen, strength * seen.std()))
