"""How much of each image prior to take."""

import numpy as np

from bgpipe.solvers.restoration.risk import Probe

_USUAL, _DOUBT = 0.8, 0.3  # the mean and deviation of the network's share, before seeing the data
_NEGLIGIBLE = 0.2  # a share whose gain, which goes as its square, does not repay its time


def learned_share(probes: list[Probe]) -> float:
    """Return the s for which ``s·learned + (1 − s)·stationary`` best predicts the clean data.

    For predictions w and w + d, Stein's estimate is least at ``s = (⟨y − w, d⟩ − ⟨n, d′n⟩)/‖d‖²``,
    where n is a draw of the noise and d′ is d's derivative. Each sample counts as far as it is
    trusted. That s is weighed, by its own variance, against the share that is usual.
    """
    agreement = size = scatter = 0.0
    for probe in probes:
        wavelets, network = probe.predict("stationary"), probe.predict("learned")
        if probe.problem.psf is not None and probe.is_blank(wavelets):
            continue  # nothing stands out in it, so the network could only invent detail
        gap, slope = network.values - wavelets.values, network.slope - wavelets.slope
        size += np.vdot(gap, probe.trust * gap)
        gap, slope = probe.trust * gap, probe.trust * slope
        agreement += np.vdot(probe.y - wavelets.values, gap) - np.vdot(probe.draw, slope)
        scatter += probe.variance_of(gap) + 2 * probe.variance_of(slope)
    if not scatter:
        return 0.0
    weight = _DOUBT**2 * size / scatter
    share = (weight * agreement + _USUAL) / (weight * size + 1)
    return 1.0 if share >= 1 - _NEGLIGIBLE else 0.0 if share < _NEGLIGIBLE else float(share)
