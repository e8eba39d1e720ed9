"""Clean scenes to train on, in units of the noise's standard deviation."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import fft, ndimage

from training import photographs

SIDE = 128
_ROW, _COLUMN = np.mgrid[:SIDE, :SIDE] - SIDE / 2


def scene(rng: Generator, pictures: list[Image.Image]) -> NDArray:
    """Draw a photograph, a collage of them, or what a microscope or a telescope might see."""
    kind = rng.random()
    if kind < 0.66:
        x = photographs.view(rng, pictures, SIDE) if kind < 0.48 else collage(rng, pictures)
        x = optics(rng, x) if rng.random() < 0.15 else x
        x = x * 255 / (between(rng, 10, 60) if rng.random() < 0.6 else between(rng, 1, 120))
    else:
        makers = stars, stars, blobs, filaments, filaments, cells, field, field, fringes, lattice
        x = np.zeros((SIDE, SIDE))  # and now and then it stays a flat field
        for k in rng.integers(len(makers), size=rng.choice(4, p=[0.03, 0.55, 0.3, 0.12])):
            part = makers[k](rng)
            strength = between(rng, 0.3, 30) if rng.random() < 0.8 else between(rng, 10, 1000)
            x += strength * (optics(rng, part) if rng.random() < 0.4 else part)
    return (x if rng.random() < 0.8 else -x).astype(np.float32)


def hard_scene(rng: Generator, pictures: list[Image.Image]) -> NDArray:
    """Draw as `scene` does, with more of what is slowest to learn: detail, cloth and mosaics."""
    if (kind := rng.random()) < 0.55:
        return scene(rng, pictures)
    x = photographs.view(rng, pictures, SIDE)
    x = cloth(rng, x) if kind < 0.7 else mosaic(rng) / 5 if kind < 0.72 else x
    return (x * 255 / between(rng, 8, 60)).astype(np.float32)


def photographic_scene(rng: Generator, pictures: list[Image.Image]) -> NDArray:
    """Draw as `hard_scene` does, with more plain photographs."""
    if rng.random() < 0.7:
        return hard_scene(rng, pictures)
    return (photographs.view(rng, pictures, SIDE) * 255 / between(rng, 8, 60)).astype(np.float32)


def cloth(rng: Generator, x: NDArray) -> NDArray:
    """Cover parts of a picture with fine stripes or checks, which follow its shading."""
    shading = ndimage.gaussian_filter(x, rng.uniform(1, 3))
    for _ in range(rng.integers(1, 5)):
        cover = (1 + np.tanh((smooth(rng, between(rng, 30, 90)) - rng.random() / 2) * 20)) / 2
        weave = sum(fringes(rng, 10) for _ in range(1 + (rng.random() < 0.25)))
        x = x + cover * (shading + between(rng, 0.03, 0.2) * (shading + 0.3) * weave - x)
    return x


def between(rng: Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def optics(rng: Generator, x: NDArray) -> NDArray:
    """Blur as a lens does."""
    return ndimage.gaussian_filter(x, between(rng, 0.4, 2.5) * rng.uniform(0.85, 1.15, 2))


def smooth(rng: Generator, width: float) -> NDArray:
    """Return a Gaussian field of variance 1 whose features are about this wide."""
    knots = rng.standard_normal((int(SIDE / width) + 3,) * 2).astype(np.float32)
    return np.asarray(Image.fromarray(knots).resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def axes(rng: Generator) -> tuple[NDArray, NDArray]:
    """Return the coordinates along and across a random direction."""
    angle = rng.uniform(0, np.pi) if rng.random() < 0.8 else 0.0
    cos, sin = np.cos(angle), np.sin(angle)
    return cos * _ROW + sin * _COLUMN, cos * _COLUMN - sin * _ROW


def field(rng: Generator) -> NDArray:
    """Return a Gaussian texture with a power-law, low-pass or ring-shaped spectrum."""
    rows, columns = fft.fftfreq(2 * SIDE)[:, None], fft.rfftfreq(2 * SIDE)
    f = np.hypot(rows + rng.normal(0, 0.5) * columns, columns * between(rng, 0.5, 2)) + 2e-3
    knee = between(rng, 0.01, 0.4)
    gains = f ** -rng.uniform(0.3, 2.5), np.exp(-((f / knee) ** 2)), 1 / (1 + (f / knee) ** 2)
    gain = (*gains, np.exp(-((4 * (f / knee - 1)) ** 2)))[rng.integers(4)]
    x = fft.irfft2(fft.rfft2(rng.standard_normal((2 * SIDE,) * 2)) * gain)[:SIDE, :SIDE]
    x = (x - x.mean()) / x.std()
    return np.exp(x - 1) if rng.random() < 0.3 else x


def stars(rng: Generator) -> NDArray:
    """Return points of any brightness: single pixels, or seen through a Moffat profile."""
    count, x = int(between(rng, 1, 600)), np.zeros((SIDE, SIDE))
    places = rng.uniform(0, SIDE, (count, 2))
    peaks = np.minimum(rng.random(count) ** -rng.uniform(0.05, 1.5), 1e3)
    if rng.random() < 0.2:
        x[tuple(places.astype(int).T)] = 3 * peaks
        return x
    width, wings = between(rng, 0.5, 3), between(rng, 2, 30)
    for (row, column), peak in zip(places, peaks, strict=True):
        reach = int(width * (4 + 3 * peak ** (0.5 / wings)))
        near = tuple(slice(max(int(c) - reach, 0), int(c) + reach + 1) for c in (row, column))
        square = (_ROW[near] + SIDE / 2 - row) ** 2 + (_COLUMN[near] + SIDE / 2 - column) ** 2
        x[near] += 2 * peak * (1 + square / (2 * wings * width**2)) ** -wings
    return x


def blobs(rng: Generator) -> NDArray:
    """Return elliptical galaxies or spots, from cusped to flat-topped."""
    x, size = np.zeros((SIDE, SIDE)), between(rng, 1.5, 20)
    for _ in range(int(between(rng, 1, 25))):
        along, across = (axis - rng.uniform(-60, 60) for axis in axes(rng))
        radius = np.hypot(along, across * rng.uniform(1, 2.5)) / (size * between(rng, 0.5, 2))
        x += between(rng, 0.5, 5) * np.exp(-np.minimum(radius ** between(rng, 0.7, 5), 50))
    return x


def filaments(rng: Generator) -> NDArray:
    """Return curves of several widths and brightnesses."""
    canvas = Image.new("F", (3 * SIDE,) * 2)
    pen, bend, width = ImageDraw.Draw(canvas), between(rng, 0.01, 0.5), between(rng, 1.5, 9)
    for _ in range(int(between(rng, 2, 200))):
        turns = rng.normal(0, bend, int(between(rng, 3, 60)))
        steps = 8 * np.exp(1j * (rng.uniform(0, 2 * np.pi) + turns.cumsum()))
        path = steps.cumsum() + 3 * SIDE * complex(*rng.random(2))
        points = np.c_[path.real, path.imag].ravel().tolist()
        pen.line(points, between(rng, 1, 5), max(1, round(width * rng.uniform(0.6, 1.4))))
    x = np.asarray(canvas.reduce(3)) * np.exp(rng.uniform(0, 0.5) * smooth(rng, 6))
    return ndimage.gaussian_filter(x, between(rng, 0.3, 1.5)) + rng.random() * (
        ndimage.gaussian_filter(x, 6)  # light from out of focus
    )


def cells(rng: Generator) -> NDArray:
    """Return grainy bodies with bright membranes."""
    level = smooth(rng, between(rng, 8, 50)) - rng.uniform(-0.5, 1)
    depth = level / (np.hypot(*np.gradient(level)) + 1e-3) / between(rng, 0.5, 3)
    body = (1 + np.tanh(depth)) * np.exp(rng.uniform(0, 0.4) * field(rng).clip(-4, 4))
    return rng.random() * body + 3 * rng.random() ** 2 * np.exp(-np.minimum(depth**2, 50))


def fringes(rng: Generator, longest: float = 30) -> NDArray:
    """Return stripes that may bend, sharpen and fade."""
    position = axes(rng)[0] + between(rng, 0.05, 12) * smooth(rng, between(rng, 30, 120))
    period = between(rng, 2.3, longest)
    wave = np.sin(2 * np.pi * position / period + rng.uniform(0, 7))
    wave = np.tanh(wave * between(rng, 0.3, period / 2) + rng.normal(0, 0.3))
    return wave / wave.std() * np.exp(rng.uniform(0, 0.4) * smooth(rng, 40))


def lattice(rng: Generator) -> NDArray:
    """Return a crystal's atoms, a weave or a chequerboard."""
    (along, across), period = axes(rng), between(rng, 3, 24)
    skew = rng.choice([0, 0.5, rng.random()])
    directions = along, skew * along + np.sqrt(1 - skew**2) * across
    first, second = (np.cos(2 * np.pi * d / period + rng.uniform(0, 7)) for d in directions)
    atoms = np.exp(between(rng, 0.2, 3) * (first + second - 2))
    x = atoms if rng.random() < 0.7 else np.tanh(first * second * between(rng, 1, 4 * period))
    return x / (x.std() + 1e-3)


def mosaic(rng: Generator) -> NDArray:
    """Return flat rectangles in rows and columns, as on a test chart or a chip."""
    size = between(rng, 2, 40)
    rows, columns = ((np.arange(SIDE) / size + rng.random()).astype(int) for _ in range(2))
    levels = rng.standard_normal((SIDE, SIDE))
    return (levels if rng.random() < 0.5 else np.sign(levels))[rows[:, None], columns]


def collage(rng: Generator, pictures: list[Image.Image]) -> NDArray:
    """Return overlapping shapes, filled with photographs, shading or stripes, from about 0 to 1."""
    x = photographs.view(rng, pictures, SIDE) if rng.random() < 0.7 else np.zeros((SIDE, SIDE))
    softness, is_flat = between(rng, 0.25, 1), rng.random() < 0.15
    for _ in range(int(between(rng, 2, 16))):
        along, across = (axis - rng.uniform(-60, 60) for axis in axes(rng))
        size, stretch = between(rng, 4, 70), between(rng, 0.3, 8)
        outline = np.hypot if rng.random() < 0.5 else np.maximum
        depth = size - outline(np.abs(along), np.abs(across) * stretch)
        depth = depth + size * rng.uniform(0, 0.3) * rng.integers(2) * smooth(rng, size + 8)
        cover = (1 + np.tanh(depth / (np.hypot(*np.gradient(depth)) + 1e-3) / softness / 1.5)) / 2
        kind, fill = rng.random(), rng.random()
        if not is_flat:
            fill = fill + between(rng, 0.01, 0.2) * smooth(rng, between(rng, 15, 80))
        if not is_flat and kind < 0.3:
            fill = fill + between(rng, 0.02, 0.2) * (fringes if kind < 0.24 else lattice)(rng)
        elif not is_flat and kind < 0.55:
            fill = photographs.view(rng, pictures, SIDE)
        x = x + cover * (fill - x)
    return x
