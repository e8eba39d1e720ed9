"""Try the defaults' constants on simulations: python -m training.constants PICTURES {noise,...}.

Each is made smaller and larger in turn, and the mean change in dB is printed with its standard
error. A loss against the data themselves counts twice. A constant is right when neither way gains.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

import bgpipe
from bgpipe.model.convolution import is_wavelet
from bgpipe.model.psfs import rescaled
from training import photographs, signals
from training.detectors import camera
from training.measurements import measurement

_STEP, _MOST_SAMPLES = 1.5, 40_000


class Case(NamedTuple):
    """A truth, its data, and the call that restores them."""

    x: NDArray
    y: NDArray
    restore: Callable[..., bgpipe.Result]


def _grey(rng: Generator, pictures: list[Image.Image], is_blurred: bool) -> Case:
    one = measurement(rng, pictures, is_blurred)
    is_unfit = one.signal == "spikes" or one.noise in ("camera", "clipped")  # x is not their truth
    if is_unfit or one.x.size > _MOST_SAMPLES or (is_blurred and is_wavelet(one.psf)):
        return _grey(rng, pictures, is_blurred)
    y = one.expose()
    if not is_blurred:
        return Case(one.x, y, bgpipe.denoise)
    told = rescaled(one.psf, rng.choice([1, rng.uniform(0.75, 1.25)]))
    if one.signal == "sound" or np.any(2 * np.array(told.shape) > y.shape):
        return _grey(rng, pictures, is_blurred)
    is_hot = rng.random(y.shape) < rng.choice([0, 0, 5e-4])
    y = np.where(is_hot, y.max() + np.ptp(y) / 2, y)
    return Case(one.x, y, partial(bgpipe.deconvolve, psf=told))


def _in_colour(rng: Generator, pictures: list[Image.Image]) -> Case:
    expose = camera(rng, signals.photograph(rng, pictures, (192, 192)))
    x = np.mean([expose() for _ in range(24)], axis=0)
    return Case(x, expose(), partial(bgpipe.denoise, channel_axis=2))


# How a case is drawn, how many are, and the constants by module.
JOBS = {
    "noise": (
        partial(_grey, is_blurred=False),
        600,
        {
            "fitting.noise": "_LEAST_ODDS _BARE _OVERSTATED _STRIPED _WHITE _GAUSSIAN _CROWDED",
            "fitting.noise_law": "_MODEL_ERROR _LEAK _EVIDENCE",
            "fitting.scan_lines": "_MOST_PEAKED _CLEARLY",
        },
    ),
    "colour": (_in_colour, 60, {"api.colour": "_PROCESSED _PROCESSED_COLOUR _COLOUR_NOISE"}),
    "blur": (
        partial(_grey, is_blurred=True),
        300,
        {
            "solvers.restoration.restore": "_LEAST_DENSITY _RIM_PRECISION",
            "solvers.restoration.psf_fit": "_CLEARLY _SURELY _GROSSLY _CLEAR_MISMATCH",
            "solvers.restoration.bright": "_SIGNIFICANT _BRIGHT",
            "fitting.outliers": "_SIGNIFICANT _LONELY _ALLOWANCE",
            "fitting.dark": "_BACKGROUND _STARRY _TAIL",
        },
    ),
}


def _scores(job: str, case: Case) -> list[float]:
    """Return the case's score as things are, and then with each constant changed each way."""

    def score() -> float:
        errors = case.y - case.x, case.restore(case.y, basis="stationary").x - case.x
        gain = 10 * np.log10(np.mean(errors[0] ** 2) / np.mean(errors[1] ** 2))
        return float(gain + min(gain, 0))

    scores = [score()]
    for module, name in _constants(job):
        for factor in (1 / _STEP, _STEP):
            with patch(f"{module}.{name}", factor * getattr(import_module(module), name)):
                scores.append(score())
    return scores


def _constants(job: str) -> list[tuple[str, str]]:
    return [(f"bgpipe.{m}", name) for m, names in JOBS[job][2].items() for name in names.split()]


def main() -> None:
    """Print a row for each constant."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder of JPEG files")
    parser.add_argument("job", choices=JOBS)
    options = parser.parse_args()
    (draw, count, _), pictures = JOBS[options.job], photographs.load(options.pictures)
    cases = [draw(np.random.default_rng([1, seed]), pictures) for seed in range(count)]
    with ProcessPoolExecutor() as pool:
        scores = np.array(list(pool.map(partial(_scores, options.job), cases)))
    changes = (scores[:, 1:] - scores[:, :1]).T.reshape(-1, 2, count)
    print(f"{scores[:, 0].mean():.3f} dB; with a constant over and times {_STEP}:")
    for (module, name), both in zip(_constants(options.job), changes, strict=True):
        cells = (f"{way.mean():+.3f} ± {way.std() / count**0.5:.3f}" for way in both)
        print(f"{module}.{name}", *cells, sep="\t")


if __name__ == "__main__":
    main()
