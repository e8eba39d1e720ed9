"""Fit the constants of the image priors and their loop, ``bgpipe.priors.tunings``.

    python benchmarks/fit_tunings.py NDIM {denoise,deblur,sense} {stationary,learned} [PICTURES]

It minimises the mean log squared error over random crops, blurs and noise levels by Gauss-Newton.
PICTURES is a folder of photographs, in place of scikit-image's. The network has seen those, so its
schedule for SENSE needs others; that for deblurring is trained with it. None of these pictures or
signals is used to report accuracy.
"""

import sys
from functools import partial
from pathlib import Path

import common as bench  # isort: skip
import numpy as np
from PIL import Image
from scipy import ndimage, signal
from skimage import color, data

import bgpipe
from bgpipe.model.sense import centred_fft
from bgpipe.priors.shrinkage import Rule
from bgpipe.priors.tunings import SCHEDULES, WAVELETS, Schedule, Stage
from bgpipe.studies.sense.experiment import birdcage
from bgpipe.studies.shared.observation import blurred

NAMES = "astronaut astronaut coins chelsea coffee coffee rocket brick immunohistochemistry text"
PICTURES = [getattr(data, name)() for name in NAMES.split()] + [*data.stereo_motorcycle()[:2]]
PICTURES = [color.rgb2gray(p) if p.ndim == 3 else p / 255 for p in PICTURES]


def picture(rng, side):
    """The busier of two crops."""
    crops = []
    for x in (PICTURES[k] for k in rng.integers(len(PICTURES), size=2)):
        if rng.random() < 0.4 and min(x.shape) > 2 * side:
            x = ndimage.gaussian_filter(x, 0.7)[::2, ::2]
        i, j = (rng.integers(n - side + 1) for n in x.shape)
        crops.append(x[i : i + side, j : j + side])
    return max(crops, key=np.std)


def lights(rng, side):
    """Stars or spots over a haze, whose range of brightness no photograph has."""
    x = (rng.random((side, side)) < rng.uniform(0.002, 0.03)) * rng.lognormal(0, 1, (side, side))
    haze = ndimage.gaussian_filter(rng.standard_normal(x.shape), rng.uniform(2, 10), mode="wrap")
    return ndimage.gaussian_filter(x, rng.uniform(0.7, 2), mode="wrap") + 0.2 * haze.clip(0)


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


def case(rng, ndim, job):
    """Return a truth, and the call that estimates it."""
    plane = picture if rng.random() < 0.8 else lights
    x = plane(rng, 112) if ndim == 2 else trace(rng)
    if job == "sense":
        return scan(rng, x)
    eta = np.exp(rng.uniform(np.log(0.3), np.log(5 if ndim == 2 else 30)))
    psf = shake(rng, ndim) if rng.random() < 0.4 else bgpipe.gaussian_psf(eta, ndim)
    clean = x if job == "denoise" else blurred(x, psf)
    power = np.mean(clean**2) if ndim > 1 else clean.var()
    var_e = power / 10 ** (rng.uniform(7 if ndim > 1 else -3, 28 if job == "denoise" else 42) / 10)
    y = rng.normal(clean, np.sqrt(var_e))
    if job == "denoise":
        return x, partial(bgpipe.denoise, y, var_e=var_e)
    return x, partial(bgpipe.deconvolve, y, psf, boundary="periodic", var_e=var_e)


def scan(rng, x):
    """A body in an ellipse, with an uneven phase, seen by eight coils."""
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in x.shape), indexing="ij")
    radius = np.hypot(rows, 1.1 * columns)
    phase = rng.uniform(2, 20) * ndimage.gaussian_filter(rng.standard_normal(x.shape), 8)
    x, maps = x * (radius < 0.9) * np.exp(1j * phase), birdcage(8, x.shape)
    maps = maps * (radius < rng.choice([1, 2]))
    offsets = np.arange(len(x)) - len(x) // 2
    kept = (offsets % rng.integers(2, 6) == 0) | (np.abs(offsets + 0.5) < rng.choice([0, 6, 6, 6]))
    deviation = np.linalg.norm(x) / np.sqrt(2 * x.size) / 10 ** (rng.uniform(18, 38) / 20)
    noise = deviation * (rng.standard_normal((*maps.shape, 2)) @ [1, 1j])
    return x, partial(bgpipe.sense, (centred_fft(maps * x) + noise) * kept[:, None], maps)


def main(ndim, job, basis, folder=None):
    if folder:
        files = (Image.open(path).convert("L") for path in sorted(Path(folder).glob("*.jpg")))
        PICTURES[:] = [np.asarray(file.reduce(-(-file.width // 800))) / 255 for file in files]
    rng, key = np.random.default_rng(0), (int(ndim), job)
    cases = [case(rng, *key) for _ in range({"sense": 24}.get(job, 60 if ndim == "2" else 120))]
    wavelets = WAVELETS[key] if basis == "stationary" and job != "sense" else None
    schedule = SCHEDULES.get((*key, basis))

    def install(logs, digits=9):
        values = [float(f"{value:.{digits}g}") for value in np.exp(logs)]
        if wavelets:
            WAVELETS[key] = wavelets._replace(rule=Rule(*values[: len(wavelets.rule)]))
        if schedule:
            memory, first, last = values[-9], Stage(*values[-8:-4]), Stage(*values[-4:])
            SCHEDULES[*key, basis] = Schedule(schedule.length, memory, first, last)

    def error(one, logs):
        install(logs)
        return (one[1](basis=basis).x - one[0]).view(float).ravel()

    def loss(logs):
        return np.mean([10 * np.log10(np.mean(error(one, logs) ** 2)) for one in cases])

    start = [*wavelets.rule] if wavelets else []
    start += [schedule.memory, *schedule.first, *schedule.last] if schedule else []
    with np.errstate(divide="ignore"):  # a constant that is 0 stays 0
        logs = np.log(start)
    bench.row(f"{loss(logs):.3f} dB")
    for _ in range(4):
        normal, gradient = 1e-4 * len(cases) * np.eye(logs.size), 0
        for one in cases:
            e = error(one, logs)
            jacobian = np.array(
                [(error(one, logs + h) - e) / 0.03 for h in 0.03 * np.eye(logs.size)]
            )
            normal += jacobian @ jacobian.T / (e @ e)
            gradient += jacobian @ e / (e @ e)
        step = np.linalg.solve(normal, gradient)
        logs = min((logs - length * step for length in (0, 0.3, 1, 2)), key=loss)
        score = loss(logs)
        install(logs, 3)
        bench.row(f"{score:.3f} dB", wavelets and WAVELETS[key], SCHEDULES.get((*key, basis)))


if __name__ == "__main__":
    main(*sys.argv[1:])
