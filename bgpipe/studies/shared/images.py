"""The experiment on a picture."""

from typing import Any

import numpy as np

from bgpipe.model.problem import Problem
from bgpipe.model.result import Result
from bgpipe.pipeline.trial import Trial
from bgpipe.studies.shared.observation import blurred, detected, gaussian, noisy
from bgpipe.studies.shared.pictures import full_scale, load_picture, load_psf


def simulate(
    rng: np.random.Generator,
    image: str,
    isnr: float,
    basis: str,
    levels: int | None,
    boundary: str,
    eta: float = 0,
    psf: list[str] | None = None,
    noise: dict[str, Any] | None = None,
) -> Trial:
    """Observe a picture. Under unknown borders, its rim is the scene outside the frame."""
    picture, kernel = load_picture(image), load_psf(*psf) if psf else gaussian(eta, 2)
    clean = blurred(picture, kernel)
    if boundary == "unknown" and kernel is not None:
        sides = zip(picture.shape, kernel.shape, strict=True)
        frame = tuple(slice((k - 1) // 2, n - k // 2) for n, k in sides)
        picture, clean = picture[frame], clean[frame]
    if kernel is not None and np.greater(kernel.shape, picture.shape).any():
        raise ValueError(f"the PSF, of shape {kernel.shape}, is too large for {image}")
    y, facts = detected(clean, isnr, rng, **noise) if noise else noisy(clean, isnr, rng)
    facts |= {"peak": full_scale(picture), "picture_clean": picture, "picture_observed": y}
    return Trial(Problem(y, kernel, None, basis, levels, boundary), picture, data=facts)


def record(trial: Trial, result: Result) -> dict[str, Any]:
    """Keep the restored picture."""
    return {"picture_restored": result.x}
