"""Simulated detectors. Each stores a signal from about 0 to 1, with fresh noise every time."""

import io
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage, signal

from training.scenes import between
from training.signals import drawn

Exposure = Callable[[], NDArray]
WHITE = {"white": 30, "shot": 12, "counts": 5, "clipped": 4, "spiky": 2}  # and how common each is
_BAYER = np.array([[0, 1], [1, 2]])
_TENT = np.outer([1, 2, 1], [1, 2, 1])[..., None]


def kind_for(rng: Generator, scene: str, ndim: int) -> str:
    """Draw a kind of noise that such a scene may have."""
    odds = {"filtered": 15, "intensified": 10, "pink": 20 * (ndim == 1), "scanned": 3 * (ndim > 1)}
    odds |= {"jpeg": 12, "camera": 22} if scene == "photograph" else {"jpeg": 2 * (ndim == 2)}
    return drawn(rng, WHITE | odds)


def detector(rng: Generator, kind: str, x: NDArray, deviation: float) -> Exposure:
    """Return a detector whose noise is about this strong, looking at x."""
    light = x - x.min() + between(rng, 0.002, 0.3) * x.std()
    gain, read = deviation**2 / light.mean(), deviation * between(rng, 0.05, 1)

    def white() -> NDArray:
        return deviation * rng.standard_normal(x.shape)

    def shot() -> NDArray:
        return gain * rng.poisson(light / gain) - light + rng.normal(0, read, x.shape)

    match kind:
        case "white" | "shot":
            return lambda: x + (white if kind == "white" else shot)()
        case "counts":
            return lambda: gain * rng.poisson(light / gain) - (light - x)
        case "multiplied" | "amplified":
            return multiplier(rng, x, deviation, kind == "amplified")
        case "spiky":
            return lambda: x + deviation * rng.standard_t(5, x.shape) / 1.3
        case "clipped":
            low, high = np.quantile(x, [rng.uniform(0, 0.3), rng.uniform(0.9, 1)])
            ends, source = (low, max(high, (low + x.max()) / 2)), rng.choice([white, shot])
            return lambda: np.clip(x.clip(*ends) + source(), *ends)
        case "jpeg":
            quality = rng.integers(60, 97)
            return lambda: _as_jpeg(x + white() * max(1, 0.02 / deviation), quality)
        case "camera":
            expose = camera(rng, x[..., None] * rng.uniform(0.7, 1, 3))
            return lambda: expose().mean(axis=2)
    response, source = _response(rng, kind, x.shape), shot if kind == "intensified" else white
    return lambda: x + fft.irfftn(fft.rfftn(source()) * response, x.shape)


def multiplier(rng: Generator, x: NDArray, deviation: float, is_slow: bool) -> Exposure:
    """Give each photon a random gain, as a photomultiplier does; a slow amplifier smears lines."""
    light = x - x.min() + between(rng, 0.01, 2) * x.std()
    stages, read = between(rng, 1, 10), deviation * between(rng, 0.02, 0.5)
    gain, lag = deviation**2 / light.mean() / (1 + 1 / stages), is_slow * between(rng, 0.08, 0.6)

    def expose() -> NDArray:
        shot = rng.gamma(stages * rng.poisson(light / gain), gain / stages) - light
        return x + signal.lfilter([1 - lag], [1, -lag], shot) + rng.normal(0, read, x.shape)

    return expose


def digitised(rng: Generator, expose: Exposure, deviation: float) -> Exposure:
    """Now and then saturate the brightest samples, or round all to coarse steps."""
    top = np.quantile(expose(), 1 - between(rng, 1e-3, 0.03)) if rng.random() < 0.35 else np.inf
    step = deviation * (between(rng, 0.3, 3) if rng.random() < 0.3 else 1e-3)
    return lambda: np.minimum(step * np.round(expose() / step), top)


def _response(rng: Generator, kind: str, shape: tuple[int, ...]) -> NDArray:
    """Return the filter of correlated noise, whose mean square is 1."""
    axes = np.ix_(*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1]))
    radius = np.sqrt(sum(f**2 * (kind != "scanned" or f is axes[-1]) for f in axes))
    floor = between(rng, 1e-3, 2) * (rng.random() < 0.6)  # read noise, added afterwards
    if kind == "pink":
        hum = (radius + between(rng, 1 / shape[0], 0.01)) / 0.1
        density = floor + hum ** -rng.choice([1, 1, rng.uniform(0.5, 2)])
    else:
        f = radius / between(rng, 0.08 if kind == "filtered" else 0.15, 0.45)
        falls = np.exp(-(f**2)), np.exp(-(f ** between(rng, 1.3, 5))), 1 / (1 + f**2) ** 2
        density = floor + falls[rng.integers(3)]
    return np.sqrt(density / density.mean())


def camera(rng: Generator, colours: NDArray) -> Exposure:
    """Count photons under a mosaic, and develop them as a camera does for a JPEG file."""
    photons, saturation, sharpening = between(rng, 40, 2000), rng.uniform(1, 1.6), rng.random()
    seen = np.eye(3)[np.tile(_BAYER, np.array(colours.shape[:2]) // 2)]
    weights, quality = ndimage.convolve(seen, _TENT), rng.integers(88, 99)
    contrast, softness, colour_softness = rng.uniform([1, -0.3, -0.5], [1.8, 1, 2.5])
    wide, kept = rng.uniform([1, 0.3], [3, 1.3])

    def curve(values: NDArray, power: float) -> NDArray:
        """Flatten the shadows and the highlights, and their noise with them."""
        rising, falling = values.clip(0, 1) ** power, (1 - values.clip(0, 1)) ** power
        return rising / (rising + falling)

    light = photons * curve(0.03 + 0.94 * colours, 1 / contrast) ** 2.2

    def expose() -> NDArray:
        raw = seen * rng.normal(light, np.sqrt(light + 4)) / photons
        green = (ndimage.convolve(raw, _TENT) / weights)[..., 1:2]
        rgb = green + ndimage.convolve(seen * (raw - green), _TENT) / weights
        grey = rgb.mean(axis=2, keepdims=True)
        colour = saturation * _smoothed(rgb - grey, colour_softness)
        grey = min(kept, 1) * _smoothed(grey, softness) + max(1 - kept, 0) * _smoothed(grey, wide)
        rgb = curve((grey + colour).clip(0) ** (1 / 2.2), contrast)
        return _as_jpeg(rgb + sharpening * (rgb - _smoothed(rgb, 1)), quality, subsampling=1)

    return expose


def _smoothed(channels: NDArray, width: float) -> NDArray:
    return ndimage.gaussian_filter(channels, (width, width, 0))


def _as_jpeg(y: NDArray, quality: int, **options: int) -> NDArray:
    stored = Image.fromarray((255 * y).round().clip(0, 255).astype("uint8"))
    stored.save(file := io.BytesIO(), "jpeg", quality=int(quality), **options)
    return np.asarray(Image.open(file)) / 255
