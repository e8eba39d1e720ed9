"""Clean traces, planes and volumes of the kinds that people measure, and blurs for them."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage, signal

from training import scenes
from training.scenes import between


def drawn(rng: Generator, odds: dict[str, float]) -> str:
    """Draw a name."""
    return str(rng.choice(list(odds), p=np.divide(list(odds.values()), sum(odds.values()))))


def photograph(rng: Generator, pictures: list[Image.Image], shape: tuple[int, ...]) -> NDArray:
    """Return the busier of two views, in colour, from 0 to 1."""
    views = []
    for picture in (pictures[k] for k in rng.integers(len(pictures), size=2)):
        size = np.array(shape[::-1])
        span = size * min(between(rng, 1, 4), *(picture.size / size))
        corner = rng.random(2) * (picture.size - span).clip(0)
        box = (*corner, *np.minimum(corner + span, picture.size))
        views.append(np.asarray(picture.resize(tuple(size), Image.Resampling.LANCZOS, box)) / 255)
    return max(views, key=np.std)


def plane(rng: Generator, kind: str, shape: tuple[int, ...]) -> NDArray:
    """Return cells, stars, a texture, a drawing or a lone subject, mirrored to fill the shape."""
    if kind == "subject":
        radius = np.hypot(
            *(np.arange(n).reshape(s) - n / 2 for n, s in zip(shape, [(-1, 1), -1], strict=True))
        )
        width = between(rng, 1.5, min(shape) / 5)
        detail = plane(rng, drawn(rng, {"cells": 1, "texture": 1}), shape)
        detail = 1 + rng.integers(2) * detail / (np.abs(detail).max() or 1)
        return detail * np.exp(-np.minimum((radius / width) ** between(rng, 0.8, 6), 50))
    if kind in ("stars", "texture") and rng.random() < (0.6 if kind == "stars" else 0.2):
        return crowd(rng, shape)
    makers = {
        "cells": [scenes.cells, scenes.filaments, scenes.blobs],
        "stars": [scenes.stars, scenes.stars, scenes.stars, scenes.blobs],
        "texture": [scenes.field, scenes.field, scenes.fringes, scenes.lattice],
        "drawing": [scenes.mosaic],
    }[kind]
    parts = (makers[k](rng) for k in rng.integers(len(makers), size=rng.integers(1, 3)))
    x = sum(between(rng, 0.1, 1) * part / (np.ptp(part) or 1) for part in parts)
    x = ndimage.gaussian_filter(x, rng.uniform(-0.5, 1.5))
    return np.pad(x, [(0, n) for n in shape], "symmetric")[: shape[0], : shape[1]]


def crowd(rng: Generator, shape: tuple[int, ...]) -> NDArray:
    """Return stars so many that the faintest merge, as in the Milky Way."""
    fluxes = np.minimum(rng.random(shape) ** -rng.uniform(0.7, 2), between(rng, 10, 3000))
    x = ndimage.gaussian_filter(
        fluxes * (rng.random(shape) < between(rng, 0.005, 0.3)), between(rng, 0.4, 1.5)
    )
    return x + between(rng, 0.01, 3) * x.mean() * plane(rng, "cells", shape)


def trace(rng: Generator, pictures: list[Image.Image], n: int) -> NDArray:
    """Return a mix of steps, kinks, peaks, a chirp, a drift, red noise and a picture's rows."""
    t, rate = np.linspace(0, 1, n), between(rng, 5 / n, 0.02)
    events, white = rng.standard_normal((2, n))
    events *= rng.random(n) < rate
    makers = (
        lambda: np.cumsum(events),
        lambda: np.cumsum(np.cumsum(events)),
        lambda: ndimage.gaussian_filter(events**2, rng.uniform(1.5, 12)),
        lambda: signal.lfilter([1], [1, -rng.uniform(0.7, 0.98)], events**2),
        lambda: np.sin(rng.uniform(10, n / 8) * t ** rng.uniform(1, 3)),
        lambda: ndimage.gaussian_filter(white, between(rng, 2, 100)),
        lambda: signal.lfilter([1], [1, -rng.uniform(0.8, 0.999)], white),
        lambda: np.resize(photograph(rng, pictures, (200, 400))[::5, :, 1], n),
    )
    parts = (makers[k]() for k in rng.choice(len(makers), rng.integers(1, 3), replace=False))
    return sum(part / (part.std() or 1) for part in parts) + 1e-3 * t


def sound(rng: Generator, n: int) -> NDArray:
    """Return a voice with pauses, notes, steady tones, a chirp or a stream of bits."""
    t = np.arange(n)

    def loudness(pauses: float) -> NDArray:
        knots = rng.standard_normal(int(n / between(rng, 300, 4000)) + 4)
        return (ndimage.zoom(knots - np.quantile(knots, pauses), n / knots.size)).clip(0)

    match drawn(rng, {"voice": 5, "notes": 2, "tones": 1, "chirp": 1, "bits": 1}):
        case "voice":
            pitch = between(rng, 0.003, 0.02) * (1 + loudness(0) / 10)
            buzz = np.diff(np.floor(np.cumsum(pitch)), prepend=0) - pitch
            poles = rng.uniform(0.85, 0.99, 3) * np.exp(
                1j * between(rng, 0.03, 0.3) * np.r_[1, 2.5, 5]
            )
            voiced = signal.lfilter([1], np.poly(np.r_[poles, poles.conj()]), buzz)
            breath = between(rng, 0.01, 0.5) * rng.standard_normal(n) * loudness(0.6)
            return (voiced / (voiced.std() or 1) + breath) * loudness(rng.uniform(0.15, 0.6))
        case "notes":
            return sum(loudness(0.5) * np.sin(between(rng, 0.02, 3) * t) for _ in range(5))
        case "tones":
            return sum(np.sin(rng.uniform(0.02, 3.1) * t) / k for k in range(1, rng.integers(2, 6)))
        case "chirp":
            return signal.chirp(t, 0, n, rng.uniform(0.1, 0.5))
    return np.repeat(rng.integers(2, size=n), rng.integers(2, 16))[:n] * 1.0


def volume(rng: Generator, shape: tuple[int, ...]) -> NDArray:
    """Return bodies, their membranes, or a cloud."""
    field = ndimage.gaussian_filter(rng.standard_normal(shape), between(rng, 1, 5))
    depth = field / field.std() - rng.uniform(0, 2)
    x = (depth > 0, np.abs(depth) < 0.3, np.exp(depth))[rng.integers(3)]
    return ndimage.gaussian_filter(1.0 * x, rng.uniform(0, 1.5, 3)) + 1e-3 * field


def rough(rng: Generator, shape: tuple[int, ...]) -> NDArray:
    """Return a surface that is alike at every scale, as ground, clouds and fractures are."""
    radius = np.sqrt(sum(f**2 for f in np.ix_(*(fft.fftfreq(n) for n in shape))))
    gain = (radius + between(rng, 0.002, 0.03)) ** -(len(shape) / 2 + rng.uniform(-0.1, 1))
    x = fft.ifftn(fft.fftn(rng.standard_normal(shape)) * gain).real
    return (x - x.min()) / np.ptp(x)


def spikes(rng: Generator, shape: tuple[int, ...]) -> NDArray:
    """Return Bernoulli-Gaussian samples, of either sign or of one."""
    x = rng.standard_normal(shape) * (rng.random(shape) < between(rng, 0.002, 1))
    x.flat[x.size // 2] = 1
    return np.abs(x) if rng.random() < 0.5 else x


def blur(rng: Generator, ndim: int) -> NDArray:
    """Draw a lens's blur or camera shake; or for a trace, a decay or a seismic wavelet."""
    kind = drawn(rng, {"lens": 3, "shake": ndim == 2, "decay": ndim == 1, "wavelet": ndim == 1})
    t = np.arange(-40, 41)
    if kind == "wavelet":
        square = (np.pi * between(rng, 0.04, 0.2) * t) ** 2
        return (1 - 2 * square) * np.exp(-square)
    if kind == "decay":
        psf = (t >= 0) * rng.uniform(0.6, 0.93) ** np.abs(t)
    elif kind == "shake":
        path = np.cumsum(np.cumsum(rng.standard_normal((40, 2)), axis=0), axis=0)
        path -= path.mean(axis=0)
        path *= rng.uniform(3, 8) / np.abs(path).max()
        psf = ndimage.gaussian_filter(np.histogramdd(path, 21, [(-10.5, 10.5)] * 2)[0], 0.5)
    else:
        width, wings = between(rng, 0.5, (6, 3, 2)[ndim - 1]), between(rng, 2, 100)
        offsets = np.indices((2 * int(4 * width) + 1,) * ndim) - int(4 * width)
        psf = (1 + np.sum(offsets**2, axis=0) / (2 * wings * width**2)) ** -wings
    return psf / psf.sum()


def clean(rng: Generator, pictures: list[Image.Image]) -> tuple[str, NDArray]:
    """Draw a signal of any kind and size, from 0 to 1, and say which kind it is."""
    planes = {"photograph": 30, "cells": 12, "stars": 7, "texture": 7, "subject": 5, "drawing": 1}
    kind = drawn(rng, planes | {"trace": 12, "sound": 12, "volume": 7, "spikes": 7})
    ndim = {"trace": 1, "sound": 1, "volume": 3, "spikes": rng.choice([1, 1, 2, 3])}.get(kind, 2)
    side = between(rng, *[(1000, 80000), (48, 400), (20, 64)][ndim - 1])
    shape = tuple(2 * fft.next_fast_len(int(side * between(rng, 0.4, 0.6))) for _ in range(ndim))
    makers = {
        "photograph": lambda: photograph(rng, pictures, shape) @ rng.dirichlet([1, 2, 1]),
        "trace": lambda: trace(rng, pictures, *shape),
        "sound": lambda: sound(rng, *shape),
        "volume": lambda: volume(rng, shape),
        "spikes": lambda: spikes(rng, shape),
    }
    x = makers[kind]() if kind in makers else plane(rng, kind, shape)
    return (kind, (x - x.min()) / np.ptp(x)) if np.ptp(x) > 1e-9 else clean(rng, pictures)
