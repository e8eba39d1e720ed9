"""Dask arrays, and volumes whose work space would dwarf them: both are restored tile by tile."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgpipe.api import checks, posing
from bgpipe.api.recipe import Recipe
from bgpipe.api.tiles import Index, Tile, Tiling
from bgpipe.kernels import threads
from bgpipe.limits import TILE
from bgpipe.model.result import Result


def restore(
    y: Any,
    setting: posing.Setting,
    mask: ArrayLike | None,
    fill: bool,
    method: str,
    options: dict[str, Any],
) -> Result:
    """Restore in tiles where that is called for and possible, and otherwise whole."""
    data = y.data if hasattr(y, "coords") else y
    is_lazy = hasattr(data, "map_overlap")
    if not (is_lazy or isinstance(data, np.ndarray)) or not Recipe.applies(
        setting, method, options
    ):
        return posing.restore(y, setting, mask, fill, method, options)
    if data.dtype.kind not in "buif" or not data.ndim or not (is_lazy or data.size > 1.5 * TILE):
        return posing.restore(y, setting, mask, fill, method, options)
    layout = setting.layout(data.shape)
    if is_lazy:
        lazy: Any = (
            data if mask is None else np.where(_lazy_mask(mask, data), np.float32(np.nan), data)
        )
        recipe = Recipe.of(
            lambda index: with_gaps(lazy[index].compute()), layout, setting, fill, options
        )
        return recipe.result(_lazily(recipe, lazy)).labelled_like(y)

    if sum(n > 1 for n in layout.slice_shape) == 3 and prod(layout.slice_shape) > 1.5 * TILE:
        read = reader(data, None if mask is None else checks.mask(mask, data.shape))
        recipe = Recipe.of(read, layout, setting, fill, options)
        if recipe.setting.basis != "identity":  # spikes come with more than x, which tiles drop
            x = np.empty(data.shape, np.float32 if data.dtype == np.float32 else float)
            tile = min(TILE, data.size // 6)  # those in hand are a third of the volume at most
            workers = min(threads.count(), data.size // (3 * tile))
            each_tile(
                recipe, recipe.tiling(tile), read, x.__setitem__, workers, options.get("callback")
            )
            return recipe.result(x).labelled_like(y)
    return posing.restore(y, setting, mask, fill, method, options)


def with_gaps(values: NDArray, bad: NDArray | None = None) -> NDArray:
    """Return floats no wider than they need be, with NaN for each sample that is masked or bad."""
    floats = np.ma.filled(values.astype(np.result_type(values, np.float32), copy=False), np.nan)
    return floats if bad is None else np.where(bad, np.nan, floats)


def reader(data: Any, bad: NDArray | None) -> Callable[[Index], NDArray]:
    """Return the function that reads a part of the data."""
    return lambda index: with_gaps(data[index], None if bad is None else bad[index])


def each_tile(
    recipe: Recipe,
    tiling: Tiling,
    read: Callable[[Index], NDArray],
    write: Callable[[Index, NDArray], object],
    workers: int,
    callback: Callable[..., object] | None,
) -> None:
    """Read, restore and write every tile, so many at a time."""
    tiles = tiling.tiles()

    def work(tile: Tile) -> None:
        block = read(tile.outer)
        write(tile.place, recipe(block, block.dtype)[tile.kept])

    with threads.for_problem(0):
        for done, _ in enumerate(threads.bounded(work, tiles, workers), 1):
            if callback:
                callback({"tile": done, "tiles": len(tiles)})


def _lazy_mask(mask: Any, data: Any) -> Any:
    return mask != 0 if hasattr(mask, "map_overlap") else checks.mask(mask, data.shape)


def _lazily(recipe: Recipe, data: Any) -> Any:
    import dask

    tiling, dtype = recipe.tiling(TILE), np.result_type(data.dtype, np.float32)
    return data.rechunk(tiling.steps).map_overlap(
        _restore_block,
        dict(enumerate(tiling.halos)),
        "none",
        meta=np.empty((0,) * data.ndim, dtype),
        recipe=dask.delayed(recipe.without_sample(), traverse=False),
    )


def _restore_block(block: NDArray, recipe: Recipe) -> NDArray:
    with threads.alone():  # the scheduler has its own
        return recipe(block := with_gaps(block), block.dtype)
