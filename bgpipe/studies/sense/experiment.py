"""The experiment on parallel MRI with simulated coils."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.result import Result
from bgpipe.model.sense import SenseProblem, centred_fft
from bgpipe.pipeline.trial import Trial, snr
from bgpipe.studies.shared.pictures import load_picture


def birdcage(coils: int, shape: tuple[int, ...]) -> NDArray:
    """Return the fields of wires on a circle of 1.5 half-widths, of unit norm over the coils."""
    y, x = np.meshgrid(*(np.arange(n) * 2 / n - 1 for n in shape), indexing="ij")
    wires = np.exp(2j * np.pi * np.arange(coils) / coils)[:, None, None]
    fields = 1 / (wires * (x + 1j * y - 1.5 * wires).conj())
    return fields / np.linalg.norm(fields, axis=0)


def simulate(
    rng: np.random.Generator, image: str, R: int, isnr: float, coils: int, calibration: int
) -> Trial:
    """Give the picture a smooth phase, and keep every R-th row of k-space and the calibration.

    Methods get the true maps, but not the noise's level.
    """
    magnitude = load_picture(image)
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in magnitude.shape), indexing="ij")
    truth = magnitude * np.exp(1j * (0.8 * x + 0.5 * y**2))
    offsets = np.arange(len(truth)) - len(truth) // 2
    rows = (offsets % R == 0) | (np.abs(offsets + 0.5) < calibration / 2)
    maps = birdcage(coils, truth.shape)
    kspace = centred_fft(maps * truth) * rows[:, None]
    sampled = kspace[:, rows]
    var_e = np.mean(np.abs(sampled) ** 2) / 10 ** (isnr / 10)
    kspace[:, rows] += np.sqrt(var_e / 2) * (rng.standard_normal((*sampled.shape, 2)) @ [1, 1j])
    return Trial(
        SenseProblem(kspace, maps), truth, data={"var_e": var_e, "picture_clean": magnitude}
    )


def record(trial: Trial, result: Result) -> dict[str, Any]:
    """Return what is stored of a result, besides its SNR."""
    inside = trial.signal != 0
    return {
        "osnr_inside": snr(trial.signal[inside], result.x[inside]),
        "picture_restored": np.abs(result.x),
        "picture_error": np.abs(result.x - trial.signal),
    }
