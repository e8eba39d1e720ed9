"""The experiment on parallel MRI with simulated coils."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.result import Result
from bgpipe.model.sense import SenseProblem, centred_fft
from bgpipe.study.keys import Cell
from bgpipe.study.pictures import load_picture
from bgpipe.study.trial import Row, Trial, snr


def birdcage(coils: int, shape: tuple[int, ...]) -> NDArray:
    """Return the fields of wires on a circle of 1.5 half-widths, of unit norm over the coils."""
    y, x = np.meshgrid(*(np.arange(n) * 2 / n - 1 for n in shape), indexing="ij")
    wires = np.exp(2j * np.pi * np.arange(coils) / coils)[:, None, None]
    fields = 1 / (wires * (x + 1j * y - 1.5 * wires).conj())
    return fields / np.linalg.norm(fields, axis=0)


def simulate(cell: Cell, settings: dict[str, Any], rng: np.random.Generator) -> Row:
    """Give the picture a smooth phase, and keep every R-th row of k-space and the calibration."""
    magnitude = load_picture(cell["image"])
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in magnitude.shape), indexing="ij")
    image = magnitude * np.exp(1j * (0.8 * x + 0.5 * y**2))
    offsets = np.arange(len(image)) - len(image) // 2
    rows = (offsets % cell["R"] == 0) | (np.abs(offsets + 0.5) < settings["calibration"] / 2)
    kspace = centred_fft(birdcage(settings["coils"], image.shape) * image) * rows[:, None]
    sampled = kspace[:, rows]
    var_e = np.mean(np.abs(sampled) ** 2) / 10 ** (cell["isnr"] / 10)
    kspace[:, rows] += np.sqrt(var_e / 2) * (rng.standard_normal((*sampled.shape, 2)) @ [1, 1j])
    return {"y": kspace, "truth": image, "var_e": var_e, "picture_clean": magnitude}


def pose(data: Row, cell: Cell, settings: dict[str, Any]) -> Trial:
    """Rebuild the trial from its data. Methods get the true maps, but not the noise's level."""
    problem = SenseProblem(data["y"], birdcage(settings["coils"], data["truth"].shape))
    return Trial(problem, data["truth"], cell, data)


def score(trial: Trial, result: Result) -> Row:
    """Return what is stored of a result, besides its SNR."""
    inside = trial.signal != 0
    return {
        "osnr_inside": snr(trial.signal[inside], result.x[inside]),
        "var_e_hat": float(result.params.get("var_e", np.nan)),
        "picture_restored": np.abs(result.x),
        "picture_error": np.abs(result.x - trial.signal),
    }
