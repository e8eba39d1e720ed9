"""What the tiles of one measurement have in common."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bgpipe.fitting import gaps
from bgpipe.fitting.dark import dark_level
from bgpipe.fitting.noise import noise_of
from bgpipe.model.noise import Noise
from bgpipe.model.problem import IMAGE_BASES, Problem, Shared
from bgpipe.solvers.restoration.restore import Restoration


def shared(
    sample: Problem, mosaic: NDArray, noise: Noise, params: dict[str, float], is_given: bool
) -> Problem:
    """Return a problem that any tile's data can be put in.

    The sample was restored with this `noise` and found these `params`. The `mosaic` of small parts
    from all over shows more of the range of brightness, and so the noise's law and the dark level.
    """
    factor = params.get("mismatch", 1.0)
    if sample.basis not in IMAGE_BASES:
        return replace(sample, y=np.empty(0), noise=noise.times(factor), is_psf_fitted=True)
    if not is_given:
        wide = noise_of(replace(sample, y=mosaic))
        is_refined = sample.psf is not None and wide.is_white and noise.is_white
        # The mosaic's joins pass for correlation or hide it, so the sample decides on that.
        is_alike = (wide.spectrum is None) == (noise.spectrum is None)
        noise = wide if is_alike and not is_refined else noise
    noise = noise.times(factor)
    common = Shared(params.get("learned_share", 0.0))
    if sample.psf is not None:
        whole, mosaic = Restoration(replace(sample, noise=noise), noise), gaps.filled(mosaic)
        common = common._replace(
            dark=dark_level(mosaic, whole.psf, noise, sample.nonnegative),
            variance=float(np.mean(noise.stored_variance(mosaic))) or whole.level,
            scale=whole.spectrum.scale * whole.unit**2,
            slope=whole.spectrum.slope,
        )
    return replace(sample, y=np.empty(0), noise=noise, shared=common)
