"""Linear maps that commute with shifts, stored as one sparse stencil for each kind of site."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.wavelets import Wavelet


class Stencils(NamedTuple):
    """Column n of the map is stencil ``kind[n]`` placed at site n of a periodic grid.

    Entries ``bounds[k]:bounds[k + 1]`` are stencil k's. Their `offsets` run along three axes, the
    grid's being the last, and lie in ``[0, size)``.
    """

    kind: NDArray
    bounds: NDArray
    offsets: NDArray
    values: NDArray

    @classmethod
    def packed(
        cls, kind: NDArray, bounds: NDArray, offsets: NDArray, values: NDArray
    ) -> "Stencils":
        """Convert to the types that kernels take."""
        padded = np.zeros((len(offsets), 3), np.uint32)
        padded[:, 3 - offsets.shape[1] :] = offsets
        return cls(kind.ravel().astype(np.int32), bounds.astype(np.int64), padded, values)


def sites(grid: tuple[int, ...], wavelet: Wavelet | None) -> NDArray:
    """Return the coefficient at each site, placed so that shifting the signal shifts the sites."""
    order = np.arange(prod(grid)).reshape(grid)
    for band in wavelet.bands if wavelet else ():
        half = 2 ** (band.level - 1)
        places = tuple(slice(detail * half, None, 2 * half) for detail in band.detail)
        order[places] = np.arange(band.span.start, band.span.stop).reshape(band.shape)
    return order


def kinds(grid: tuple[int, ...], period: int) -> NDArray:
    """Return each site's place in its cell of side `period`."""
    cell = np.arange(period ** len(grid)).reshape((period,) * len(grid))
    return np.tile(cell, [n // period for n in grid])


def probe(
    linear: Callable[[NDArray], NDArray],
    source: NDArray,
    target: NDArray,
    period: int,
    negligible: float,
) -> Stencils:
    """Find the stencils of a map that commutes with shifts by `period`.

    `source` and `target` are the `sites` of its input and output. The target may have a leading
    axis more, of planes.
    """
    site_of = np.empty(target.size, int)
    site_of[target.ravel()] = np.arange(target.size)
    offsets, values = [], []
    for site in np.ndindex((period,) * source.ndim):
        column = linear(np.eye(1, source.size, int(source[site]))[0])
        kept = np.flatnonzero(np.abs(column) > negligible)
        origin = (0,) * (target.ndim - source.ndim) + site
        places = np.transpose(np.unravel_index(site_of[kept], target.shape))
        offsets.append((places - origin) % target.shape)
        values.append(column[kept])
    kind, bounds = kinds(source.shape, period), np.cumsum([0, *map(len, values)])
    return Stencils.packed(kind, bounds, np.concatenate(offsets), np.concatenate(values))
