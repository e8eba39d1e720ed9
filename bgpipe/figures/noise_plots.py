"""The fitted noise against the data: by brightness, and by frequency."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from numpy.typing import NDArray

from bgpipe.figures import style
from bgpipe.fitting.blocks import Blocks, density_at, radii
from bgpipe.fitting.noise import readings_of
from bgpipe.model.noise import Noise


def draw(
    panel: FigureBase, channels: list[tuple[NDArray, NDArray, Noise | None]], leaves_room: bool
) -> None:
    """Draw each channel's data and residual as dots, and its noise as lines."""
    by_level, by_frequency = (panel.add_subplot(1, 2 + leaves_room, place) for place in (1, 2))
    for (y, residual, noise), colour in zip(channels, cycle(style.PALETTE)):
        _draw_law(by_level, y.astype(float), noise, colour)
        level = np.nanmean(noise.variance_at(y)) if noise else 0
        _draw_spectrum(by_frequency, residual, noise, level, colour)
    by_level.set(title="flat parts (dots) and fit", xlabel="level", ylabel="variance")
    by_level.set_ylim(0)
    by_frequency.set(title="residual (dots) and fit", xlabel="cycles a sample", ylabel="density")
    for ax in (by_level, by_frequency):
        if not ax.lines:  # the data are too few to read
            ax.remove()


def _draw_law(ax: Axes, y: NDArray, noise: Noise | None, colour: str) -> None:
    """Draw the readings of the top frequencies, scaled to the whole by the fitted spectrum."""
    level, variance, _ = readings_of(y)
    if level.size < 2:
        return
    if noise and noise.spectrum is not None:
        shape = (8,) * y.ndim
        top = radii(shape) >= np.quantile(radii(shape), 0.75)
        variance = variance / density_at(noise.unit_spectrum, shape)[top].mean()
    ax.plot(level, variance, "o", color=colour, markersize=3)
    if noise and not np.ndim(noise.variance):
        levels = np.linspace(level.min(), level.max(), 100)
        ax.plot(levels, noise.stored_variance(levels), color=colour)


def _draw_spectrum(
    ax: Axes, residual: NDArray, noise: Noise | None, level: float, colour: str
) -> None:
    blocks = Blocks.of(residual, {1: 64, 2: 16, 3: 8}[residual.ndim], 2000, aligned=False)
    if not blocks.samples.any() or blocks.samples.shape[1] < 16:
        return
    ring = np.ceil(32 * radii(blocks.shape)).astype(int)
    rings = np.unique(ring[ring > 0])

    def by_ring(values: NDArray) -> NDArray:
        return np.bincount(ring, values)[rings] / np.bincount(ring)[rings]

    ax.semilogy(
        rings / 32, by_ring(blocks.energies().mean(axis=0)), "o", color=colour, markersize=3
    )
    if noise and level:
        shape = (
            np.ones(ring.size)
            if noise.spectrum is None
            else density_at(noise.unit_spectrum, blocks.shape)
        )
        ax.semilogy(rings / 32, level * by_ring(shape), color=colour)
