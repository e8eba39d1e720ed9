"""Cutting an array into overlapping tiles of a bounded size."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from bgpipe.api.axes import Layout

Index = tuple[slice, ...]

FEW_CHANNELS = 8  # more than this are a batch
# Samples over which a prior's influence fades, by the number of axes.
_REACH = {1: 8192, 2: 48, 3: 8}
_CELL = {1: 1, 2: 16, 3: 1}  # the network gives the same on tiles that start at a multiple of this
_BATCHED = 2**20  # samples of small slices that share a tile


class Tile(NamedTuple):
    """What to read, the part of that to keep, and where it goes."""

    outer: Index
    kept: Index
    place: Index


@dataclass(frozen=True)
class Tiling:
    """Along each axis, the length that a tile keeps and what it reads beyond each end."""

    shape: tuple[int, ...]
    steps: tuple[int, ...]
    halos: tuple[int, ...]

    @staticmethod
    def of(layout: Layout, psf_shape: tuple[int, ...], samples: int) -> "Tiling":
        """Fit a slice's tile into so many samples, or into as few as its overlap allows."""
        shape, signal = np.array(layout.shape), list(layout.signal)
        ndim = max(int(np.count_nonzero(shape[signal] > 1)), 1)
        steps, halos, counts = shape.copy(), np.zeros_like(shape), np.ones_like(shape)
        halos[signal] = (
            -(-(_REACH[ndim] + np.array(psf_shape) * 2 // 3) // _CELL[ndim]) * _CELL[ndim]
        )
        while (
            np.prod(np.minimum(steps + np.minimum(counts - 1, 2) * halos, shape)[signal]) > samples
        ):
            axis = max(signal, key=lambda a: steps[a] / halos[a])
            if steps[axis] < 2 * halos[axis]:
                break
            counts[axis] += 1 + counts[axis] // 16
            steps[axis] = -(-shape[axis] // (counts[axis] * _CELL[ndim])) * _CELL[ndim]
        room = min(samples, _BATCHED) // prod(steps[signal])
        for axis in reversed(layout.batch):
            if axis != layout.colour_axis or shape[axis] > FEW_CHANNELS:
                steps[axis] = np.clip(room, 1, shape[axis])
            room //= steps[axis]
        return Tiling(
            layout.shape, tuple(steps.tolist()), tuple((halos * (steps < shape)).tolist())
        )

    def tiles(self) -> list[Tile]:
        """Return them all."""
        along = []
        for n, step, halo in zip(self.shape, self.steps, self.halos, strict=True):
            spans = [(max(a - halo, 0), a, min(a + step, n)) for a in range(0, n, step)]
            along.append(
                [
                    (slice(o, min(b + halo, n)), slice(a - o, b - o), slice(a, b))
                    for o, a, b in spans
                ]
            )
        return [Tile(*zip(*parts, strict=True)) for parts in product(*along)]
