"""A small U-Net that estimates the noise in a plane, given its variance and spectrum."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

KNOTS = 33  # frequencies from 0 to ½, along each axis of the density
_OCTAVES = 0, 2, 4, 8, 13, 19, 26, KNOTS
_RANGE = 16.0  # standard deviations of the noise, beyond which the first layer saturates
_HINTS = 48


class Block(nn.Module):
    """Two convolutions beside a shortcut."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.second.weight.data *= 0.3

    def forward(self, h: Tensor) -> Tensor:
        """Add the correction."""
        return h + self.second(self.first(h).relu())


class Level(nn.Module):
    """One scale of the network, which works at half the resolution of the plane it is shown.

    Its first filters sum to zero and are divided by the local noise, so that neither an offset nor
    a scale matters. They saturate, so that the error beside a bright star stays that of noise.
    """

    def __init__(self, width: int, down: int, up: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.randn(width, 1, 6, 6) / 6)
        self.unevenness = nn.Conv2d(1, width, 4, 2, 1)
        self.hints = nn.Linear(_HINTS, 2 * width)
        self.mix = nn.Conv2d(width, width, 1)
        self.down = nn.Sequential(*(Block(width) for _ in range(down)))
        self.up = nn.Sequential(*(Block(width) for _ in range(up)))
        self.noise = nn.ConvTranspose2d(width, 1, 4, 2, 1)
        for layer in (self.unevenness, self.hints, self.noise):
            layer.weight.data *= 0.1

    def features(self, y: Tensor, variance: Tensor, floor: Tensor, hints: Tensor) -> list[Tensor]:
        """Return what the plane shows at this scale, and the noise's unevenness and deviation."""
        local = functional.avg_pool2d(variance, 2)
        local = torch.maximum(functional.avg_pool2d(local, 3, 1, 1, count_include_pad=False), floor)
        ratio = variance / functional.interpolate(local, scale_factor=2) - 1
        filters = self.filters - self.filters.mean((2, 3), keepdim=True)
        gain, bias = self.hints(hints)[..., None, None].chunk(2, 1)
        seen = functional.conv2d(functional.pad(y, (2,) * 4, "replicate"), filters, stride=2)
        seen = torch.tanh(seen * (local.rsqrt() / _RANGE) * gain.exp()) * (_RANGE / 4)
        return [seen + bias, ratio, functional.interpolate(local.sqrt(), scale_factor=2)]


class Network(nn.Module):
    """Levels at 1/2 to 1/16 of the resolution, each of which adds its part of the noise."""

    def __init__(
        self,
        widths: tuple[int, ...] = (32, 48, 80, 64),
        blocks: tuple[tuple[int, int], ...] = ((1, 1), (1, 1), (1, 1), (2, 0)),
    ) -> None:
        super().__init__()
        self.levels = nn.ModuleList(Level(w, *n) for w, n in zip(widths, blocks, strict=True))
        self.coarsen = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in pairwise(widths))
        self.refine = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        pool = torch.zeros(len(_OCTAVES) - 1, KNOTS)
        for row, (low, high) in zip(pool, pairwise(_OCTAVES), strict=True):
            row[low:high] = 1 / (high - low)
        self.pool = nn.Buffer(pool)
        self.hints = nn.Sequential(nn.Linear(2 * len(pool) ** 2, _HINTS), nn.Tanh())
        self.progress = nn.Linear(1, _HINTS, bias=False)

    def forward(
        self, y: Tensor, variance: Tensor, floor: Tensor, density: Tensor, progress: Tensor
    ) -> Tensor:
        """Return the noise in planes whose sides are multiples of 16.

        `density` is as from `knots_of`, and `progress` is the share of a loop that is done.
        """
        hints = self.hints((self.pool @ density @ self.pool.T + 1e-4).log().flatten(1) / 3)
        hints = hints + self.progress(progress)
        inputs, deviations = [], []
        for level in self.levels:
            seen, ratio, deviation = level.features(y, variance, floor, hints)  # type: ignore[operator]
            inputs.append((seen, ratio))
            deviations.append(deviation)
            # Twice the mean of four samples has the noise of one.
            y, variance = 2 * functional.avg_pool2d(y, 2), functional.avg_pool2d(variance, 2)

        with torch.autocast(y.device.type, torch.bfloat16, enabled=self.training):
            skips: list[Tensor] = []
            for k, (level, (seen, ratio)) in enumerate(zip(self.levels, inputs, strict=True)):
                if self.training:
                    seen = seen.to(torch.bfloat16, memory_format=torch.channels_last)
                h = level.mix(seen) + level.unevenness(ratio)
                skips.append(level.down(h + self.coarsen[k - 1](skips[-1]) if k else h))
            parts, h = [], skips.pop()
            for k, level in reversed(list(enumerate(self.levels))):
                if k < len(self.refine):
                    h = skips.pop() + functional.interpolate(self.refine[k](h), scale_factor=2)
                h = level.up(h)
                parts.append(level.noise(h))

        noise = None
        for part in parts:
            part = part.float() * deviations.pop()
            noise = part if noise is None else part + _doubled(noise) / 2
        assert noise is not None
        return noise


class Shipped(nn.Module):
    """The network less the regional mean of its answer, so that light is kept."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, y: Tensor, *told: Tensor) -> Tensor:
        """Return the noise."""
        noise = self.network(y, *told)
        regional = functional.pad(functional.avg_pool2d(noise, 16), (1,) * 4, "replicate")
        return noise - _doubled(functional.avg_pool2d(regional, 3, 1), 16)


def knots_of(density: Tensor) -> Tensor:
    """Return a square plane's density at the knots, for rows' frequencies of either sign."""
    knots = torch.linspace(0, density.shape[2] // 2, KNOTS, device=density.device).round().long()
    return torch.cat([density[:, :, knots], density[:, :, -knots]], 1)[..., knots]


def _doubled(planes: Tensor, factor: int = 2) -> Tensor:
    return functional.interpolate(planes, scale_factor=factor, mode="bilinear")
