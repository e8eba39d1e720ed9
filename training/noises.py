"""Noise for a batch of scenes: white, shot, uneven or coloured, with what the network is told."""

from math import log, pi
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_SHOT, _UNEVEN, _CORRELATED = 0.17, 0.04, 0.15  # shares of the scenes


class Measured(NamedTuple):
    """Noisy scenes, each sample's variance, its floor, and the density as ``rfft2`` lays it out."""

    y: Tensor
    variance: Tensor
    floor: Tensor
    density: Tensor


class Draws(NamedTuple):
    """Random numbers, one for each scene of a batch."""

    batch: Tensor

    def uniform(self, low: float = 0.0, high: float = 1.0) -> Tensor:
        """Draw them evenly."""
        return low + (high - low) * torch.rand(len(self.batch), 1, 1, 1, device=self.batch.device)

    def between(self, low: float, high: float) -> Tensor:
        """Draw their logarithms evenly."""
        return self.uniform(log(low), log(high)).exp()


def frequencies(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return those of the rows and of the columns of ``rfft2(x)``."""
    rows = torch.fft.fftfreq(x.shape[2], device=x.device)
    return rows[:, None], torch.fft.rfftfreq(x.shape[3], device=x.device)


def measured(x: Tensor, sharpened: float = 0.0) -> Measured:
    """Add noise whose mean variance is 1; in a share of the scenes, as deblurring leaves it.

    As in ``bgpipe.fitting``, the variance of shot noise is read from the samples.
    """
    uniform, between = Draws(x).uniform, Draws(x).between
    light = x - x.amin((2, 3), keepdim=True)
    mean = light.mean((2, 3), keepdim=True) + 1e-3
    has_shot, background = uniform() < _SHOT, between(0.003, 2) * (uniform() < 0.9)
    gain, read = has_shot / (1 + background) / mean, background / (1 + background)
    read = torch.where(has_shot, read, 1)
    photons = light / gain.clamp(1e-5)
    shot = torch.poisson(photons.clamp(max=1e4)) - photons.clamp(max=1e4)
    shot = shot * gain * (photons / 1e4).clamp(1).sqrt()

    knots = torch.randn(len(x), 1, 6, 6, device=x.device) * uniform() * (uniform() < _UNEVEN)
    uneven = functional.interpolate(knots, x.shape[2:], mode="bicubic").exp()
    read = read * uneven / uneven.mean((2, 3), keepdim=True)
    noise = shot + read.sqrt() * torch.randn_like(x)

    kind, knee, order = uniform(), between(0.05, 0.6), between(1.3, 5)
    is_correlated, is_sharpened = kind < _CORRELATED, kind > 1 - sharpened
    stretch = torch.where(uniform() < 0.8, 1, between(0.15, 6))
    white, dip = between(1e-4, 1), uniform(0, 0.8) * (uniform() < 0.25)
    width, damping, angle = between(0.4, 2.5), between(1e-3, 10), uniform(0, pi)
    streak = between(3, 20) * (uniform() < 0.5)

    rows, columns = frequencies(x)
    f = torch.hypot(rows * stretch, columns / stretch) / knee
    hump = torch.exp(-(f**order)) * (1 - dip * torch.exp(-4 * f**2))  # sharpening makes a dip
    # What a regularised inverse of defocus or of camera shake makes of white noise.
    square, along = rows**2 + columns**2 + 1e-4, rows * angle.cos() + columns * angle.sin()
    blur = torch.exp(-4 * pi**2 * square * torch.where(streak > 0, width / 3, width) ** 2)
    blur = blur / (1 + (streak * along) ** 2) / (1 + streak * square.sqrt())
    inverse = blur / (blur + damping * square) ** 2 + 10 * white**2
    density = torch.where(is_correlated, white + hump, torch.where(is_sharpened, inverse, 1))
    density = density / density.mean((2, 3), keepdim=True)
    noise = torch.fft.irfft2(torch.fft.rfft2(noise) * density.sqrt())

    variance = read + gain * (light + noise * (uniform() < 0.9))
    blurred = functional.avg_pool2d(variance, 3, 1, 1, count_include_pad=False)
    variance = torch.where(uniform() < 0.2, blurred, variance)
    floor = (read.amin((2, 3), keepdim=True) / 2).clamp(1e-3)

    # A fitted spectrum is never exact, least of all at low frequencies.
    tilt = uniform(-0.5, 0.3) * torch.exp(-torch.hypot(rows, columns) / 0.08)
    told = density * torch.exp(is_correlated * (tilt + uniform(-0.15, 0.15)))
    return Measured(x + noise, variance, floor, told)
