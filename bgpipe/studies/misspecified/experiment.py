"""Blurring a scene with one Gaussian, and handing over another."""

import numpy as np

from bgpipe.model.convolution import gaussian_psf
from bgpipe.model.problem import Problem
from bgpipe.pipeline.trial import Trial, snr
from bgpipe.studies.shared.observation import blurred, noisy
from bgpipe.studies.shared.pictures import load_picture

_STARS = 0.004  # of the pixels


def simulate(
    rng: np.random.Generator, scene: str, error: float, eta: float, isnr: float, side: int
) -> Trial:
    """Blur stars or a picture's middle by variance η; the PSF given is `error` percent wider."""
    if scene == "stars":
        x = (rng.random((side, side)) < _STARS) * rng.lognormal(0, 0.5, (side, side))
    else:
        picture = load_picture(scene)
        x = picture[tuple(slice((n - side) // 2, (n + side) // 2) for n in picture.shape)]
    y, facts = noisy(blurred(x, gaussian_psf(eta)), isnr, rng)
    told = gaussian_psf(eta * (1 + error / 100) ** 2)
    problem = Problem(y, told, basis="identity" if scene == "stars" else "db4")
    return Trial(problem, x, data=facts | {"input_snr": snr(x, y)})
