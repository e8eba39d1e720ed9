"""Fit the constants of the image model, ``bgpipe.priors.tunings``.

    python benchmarks/fit_shrinkage.py NDIM {denoise,deconvolve} [TAPS]

It minimises the mean log squared error over random crops, blurs and noise levels by Gauss-Newton.
None of these pictures or signals is used to report accuracy.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import ndimage, signal
from skimage import color, data

from bgpipe import Noise, Problem, gaussian_psf
from bgpipe.priors.shrinkage import Rule
from bgpipe.priors.tunings import TUNINGS, Schedule, Tuning
from bgpipe.solvers.monitor import Monitor
from bgpipe.solvers.restoration.restore import restore

NAMES = "astronaut astronaut coins chelsea coffee coffee rocket brick immunohistochemistry text"
PICTURES = [getattr(data, name)() for name in NAMES.split()] + [*data.stereo_motorcycle()[:2]]
PICTURES = [color.rgb2gray(p) if p.ndim == 3 else p / 255 for p in PICTURES]


def picture(rng, side=144):
    x = PICTURES[rng.integers(len(PICTURES))]
    if rng.random() < 0.4 and min(x.shape) > 2 * side:
        x = ndimage.gaussian_filter(x, 0.7)[::2, ::2]
    i, j = (rng.integers(n - side + 1) for n in x.shape)
    return x[i : i + side, j : j + side]


def trace(rng):
    """A mix of steps, kinks, peaks, a chirp, a smooth drift, red noise and a picture's rows."""
    n = rng.choice([512, 1024, 4096, 16384])
    t, events = np.linspace(0, 1, n), rng.standard_normal((3, n)) * (rng.random((3, n)) < 10 / n)
    parts = [
        np.cumsum(events[0]),
        np.cumsum(np.cumsum(events[1])),
        ndimage.gaussian_filter(events[2] ** 2, rng.uniform(1.5, 12)),
        np.sin(rng.uniform(10, n / 8) * t ** rng.uniform(1, 3)),
        ndimage.gaussian_filter(rng.standard_normal(n), n / rng.uniform(10, 100)),
        signal.lfilter([1], [1, -rng.uniform(0.8, 0.999)], rng.standard_normal(n)),
        np.resize(PICTURES[rng.integers(len(PICTURES))][rng.integers(100) :: 9], n),
    ]
    chosen = rng.choice(len(parts), rng.integers(1, 3), replace=False)
    return sum(parts[k] / (parts[k].std() or 1) for k in chosen) + 1e-3 * t


def shake(rng, ndim):
    path = np.cumsum(np.cumsum(rng.standard_normal((40, ndim)), axis=0), axis=0)
    path -= path.mean(axis=0)
    path *= rng.uniform(3, 8) / np.abs(path).max()
    return ndimage.gaussian_filter(np.histogramdd(path, 21, [(-10.5, 10.5)] * ndim)[0], 0.5) / 40


def case(rng, ndim, blurred):
    x = picture(rng) if ndim == 2 else trace(rng)
    eta = np.exp(rng.uniform(np.log(0.3), np.log(5 if ndim == 2 else 30)))
    psf = (
        (shake(rng, ndim) if rng.random() < 0.25 else gaussian_psf(eta, ndim)) if blurred else None
    )
    clean = x if psf is None else ndimage.convolve(x, psf, mode="wrap")
    power = np.mean(clean**2) if ndim == 2 else clean.var()
    var_e = power / 10 ** (rng.uniform(7 if ndim == 2 else -3, 38 if blurred else 28) / 10)
    y = clean + np.sqrt(var_e) * rng.standard_normal(x.shape)
    return x - y.mean(), Problem(y - y.mean(), psf), var_e


def main(ndim, job, taps=None):
    ndim, blurred = int(ndim), job == "deconvolve"
    start, rng = TUNINGS[ndim, blurred], np.random.default_rng(0)
    cases = [case(rng, ndim, blurred) for _ in range(80 if ndim == 2 else 120)]

    def tuning(logs, digits=9):
        values = [float(f"{value:.{digits}g}") for value in np.exp(logs)]
        rule, rest = values[: len(start.rule)], values[len(start.rule) :]
        schedule = Schedule(*rest) if blurred else None
        return Tuning(tuple(map(int, taps or start.taps)), Rule(*rule), schedule)

    def error(one, logs):
        x, problem, var_e = one
        noise = Noise(var_e)
        return (
            restore(replace(problem, noise=noise), noise, 99, Monitor(), tuning(logs)).x - x
        ).ravel()

    def loss(logs):
        return np.mean([10 * np.log10(np.mean(error(one, logs) ** 2)) for one in cases])

    with np.errstate(divide="ignore"):  # a constant that is 0 stays 0
        logs = np.log([*start.rule, *(start.schedule or ())])
    for _ in range(6):
        normal, gradient = 3e-5 * len(cases) * np.eye(logs.size), 0
        for one in cases:
            e = error(one, logs)
            jacobian = np.array(
                [(error(one, logs + h) - e) / 0.02 for h in 0.02 * np.eye(logs.size)]
            )
            normal, gradient = (
                normal + jacobian @ jacobian.T / (e @ e),
                gradient + jacobian @ e / (e @ e),
            )
        step = np.linalg.solve(normal, gradient)
        logs = min((logs - length * step for length in (0, 0.3, 1, 2)), key=loss)
    print(f"{loss(logs):.3f} dB", tuning(logs, 3))


if __name__ == "__main__":
    main(*sys.argv[1:])
