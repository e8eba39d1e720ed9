"""Random measurements, on which the reading of noise is trained and the constants are fitted."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy import signal

from training import signals
from training.detectors import Exposure, detector, digitised, kind_for
from training.scenes import between


class Measurement(NamedTuple):
    """A sharp signal, its blur if it has one, and a detector that sees it through that."""

    signal: str
    noise: str
    x: NDArray
    psf: NDArray | None
    expose: Exposure


def measurement(
    rng: Generator, pictures: list[Image.Image], is_blurred: bool, style: str = "usual"
) -> Measurement:
    """Draw one, from very noisy to nearly clean.

    In the style ``"drowned"``, white noise all but hides it. In ``"awkward"``, the signal may look
    like noise, and the detector may have several faults at once.
    """
    kind, x = signals.clean(rng, pictures)
    is_awkward = style == "awkward"
    if is_awkward and rng.random() < 0.2:
        kind, x = "rough", signals.rough(rng, x.shape)
    psf, seen = None, x
    if is_blurred:
        psf = signals.blur(rng, x.ndim)
        margins = [(n // 2, n // 2) for n in psf.shape]
        seen = signal.fftconvolve(np.pad(x, margins, "symmetric"), psf, "valid")
    is_noisy = rng.random() < (0.55 if is_awkward else 0.85)
    strength = between(rng, 0.04, 1.5) if is_noisy else between(rng, 0.003, 0.04)
    noise = kind_for(rng, kind, x.ndim)
    if style == "drowned":
        strength, noise = between(rng, 1.5, 40), str(rng.choice(["white", "shot", "counts"]))
    elif is_awkward and rng.random() < 0.3:
        strength, noise = between(rng, 0.1, 5), str(rng.choice(["multiplied", "amplified"]))
    expose = detector(rng, noise, seen, deviation := strength * seen.std())
    if is_awkward:
        expose = digitised(rng, expose, deviation)
    return Measurement(kind, noise, x, psf, expose)
