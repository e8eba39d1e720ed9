"""The loop of ``bgpipe.solvers.restoration`` in PyTorch, so that a network can learn within it."""

from math import pi

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from training.network import Network, Shipped, knots_of
from training.noises import Draws, Measured, frequencies, measured
from training.scenes import between

STAGES = 8
_REACH = 15
_ROW, _COLUMN = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1]


def psf(rng: Generator) -> NDArray:
    """Draw camera shake, defocus, or a lens's or the air's blur."""
    if (kind := rng.random()) < 0.42:
        speeds = ndimage.gaussian_filter1d(rng.standard_normal((200, 2)), between(rng, 3, 60), 0)
        path = speeds.cumsum(axis=0)
        path -= path.mean(axis=0)
        path *= rng.uniform(2, 13) / np.abs(path).max()
        edges = np.arange(-_REACH, _REACH + 2) - 0.5
        blur = ndimage.gaussian_filter(np.histogramdd(path, [edges] * 2)[0], rng.uniform(0.3, 0.9))
    else:
        skew, stretch = rng.normal(0, 0.3, 2) * (rng.random() < 0.4)
        radius = np.hypot(_ROW + skew * _COLUMN, _COLUMN * np.exp(stretch))
        square, wings = (radius / between(rng, 0.6, 3.2)) ** 2 / 2, between(rng, 1.5, 8)
        disc = (between(rng, 1.2, 7) - radius).clip(0, 1)
        blur = disc if kind < 0.5 else (1 + square / wings) ** -wings
        blur = blur if kind < 0.64 else np.exp(-square)
    return (blur / blur.sum()).astype(np.float32)


def blurred(x: Tensor, psfs: Tensor) -> tuple[Measured, Tensor]:
    """Return measurements of periodic scenes, and the transfer functions that the loop is told."""
    draws, margin = Draws(x), x.shape[2] - psfs.shape[2]
    transfer = torch.fft.rfft2(functional.pad(psfs, (0, margin) * 2).roll((-_REACH,) * 2, (2, 3)))
    # No real PSF is exact, and no fitted level of the noise.
    wider = draws.uniform(-0.08, 0.2) * (draws.uniform() < 0.15)
    true = transfer * torch.exp(-2 * pi**2 * wider * torch.hypot(*frequencies(x)) ** 2)
    seen = measured(torch.fft.irfft2(torch.fft.rfft2(x) * true))
    variance = functional.avg_pool2d(seen.variance, 9, 1, 4, count_include_pad=False)
    density = seen.density * draws.between(0.93, 1.07)
    return seen._replace(variance=variance, density=density), transfer


class Loop(nn.Module):
    """A network and the constants of its ``Schedule``."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.prior = Shipped(network)
        self.memory = nn.Parameter(torch.tensor(0.5))
        self.ends = nn.Parameter(torch.tensor([[1e-3, 0.15, 3, 0.04], [4, 0.3, 3, 5e-4]]).log())

    def forward(self, seen: Measured, transfer: Tensor) -> Tensor:
        """Return the scenes."""
        data, gain, noise = torch.fft.rfft2(seen.y), transfer.abs() ** 2, seen.density
        signal = _power_law(seen.y, gain, noise)
        x = guess = torch.zeros_like(seen.y)
        for k in range(STAGES):
            stage = self.ends[0].lerp(self.ends[1], k / (STAGES - 1))
            damping, flattening, threshold, leak = stage.exp()
            ridge = damping * (noise / signal) ** flattening
            misfit = data - transfer * torch.fft.rfft2(guess)
            noisy = x + torch.fft.irfft2(misfit * transfer.conj() / (gain + ridge))
            density = (threshold * noise * gain + leak * ridge**2 * signal) / (gain + ridge) ** 2
            level = density.mean((2, 3), keepdim=True)
            knots = knots_of(density / level)
            found = self.prior(
                noisy.rot90(k, (2, 3)) * level.rsqrt(),
                seen.variance.rot90(k, (2, 3)),
                seen.floor,
                knots.flip(1).mT if k % 2 else knots,
                torch.full_like(level, k / STAGES).flatten(1),
            )
            x = noisy - found.rot90(-k, (2, 3)) * level.sqrt()
            guess = x + self.memory * (x - noisy)
        return x


def _power_law(y: Tensor, gain: Tensor, noise: Tensor) -> Tensor:
    """Return the scene's density ``scale·L^−slope``, by Fisher scoring of Whittle's likelihood."""
    laplacian = sum((2 * torch.sin(pi * f)) ** 2 for f in frequencies(y))
    level = laplacian.clamp((2 * pi / y.shape[2]) ** 2).log()
    power = torch.fft.rfft2(y, norm="ortho").abs() ** 2 * (laplacian > 0)
    scale = (y.var((2, 3), keepdim=True) / 10).log()
    slope = torch.ones_like(scale)
    for _ in range(12):
        passed = gain * torch.exp(scale - slope * level) * (laplacian > 0)
        share, excess = passed / (passed + noise), power / (passed + noise) - 1
        a, b, c, u, v = (
            (share * term).sum((2, 3), keepdim=True)
            for term in (share, -share * level, share * level**2, excess, -excess * level)
        )
        a, c = a + 1, c + 1  # damping, for scenes that hardly show
        moves = torch.stack([c * u - b * v, a * v - b * u]) / (a * c - b * b).clamp(1)
        moves = moves / moves.abs().amax(0).clamp(1)
        scale, slope = scale + moves[0], (slope + moves[1] / 1.5).clamp(0, 4)
    return torch.exp(scale - slope * level)
