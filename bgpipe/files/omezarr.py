"""OME-Zarr, and plain Zarr arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.api.tiles import Index
from bgpipe.files.measurement import Measurement, Selection
from bgpipe.files.stored import Stored

_MICRONS = {"nanometer": 1e-3, "micrometer": 1.0, "millimeter": 1e3}
_KINDS = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}


def is_store(path: Path) -> bool:
    """Say whether a folder is a Zarr array or group."""
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def read(path: Path, selection: Selection) -> Measurement:
    """Read an image at its full resolution, or an array."""
    import zarr

    node: Any = zarr.open(path, mode="r")
    if selection.variable:
        if isinstance(node, zarr.Array) or selection.variable not in node:
            raise ValueError(f"it has no array or image {selection.variable!r}")
        node = node[selection.variable]
    attributes, axes, spacing, units = node.attrs.asdict(), "", {}, set()
    if pyramids := attributes.get("ome", attributes).get("multiscales"):
        level, named = pyramids[0]["datasets"][0], pyramids[0].get("axes", "tczyx")
        named = [axis if isinstance(axis, dict) else {"name": axis} for axis in named]
        axes, array = "".join(axis["name"][0].upper() for axis in named), node[level["path"]]
        scales = level.get("coordinateTransformations", [{}])[0].get("scale", ())
        for letter, axis, step in zip(axes, named, scales, strict=False):
            if letter in "ZYX":
                units.add(unit := _MICRONS.get(axis.get("unit")))
                spacing[letter] = step * (unit or 1)
    elif isinstance(node, zarr.Array):
        array = node
    else:
        members = dict(node.members(None))
        shapes = {name: m.shape for name, m in members.items() if isinstance(m, zarr.Array)}
        array = members[selection.pick(shapes, is_streamed=True)]
    return Measurement(
        selection.held(Stored(array.shape, array.dtype, array.__getitem__)),
        "zarr",
        axes,
        spacing=spacing,
        is_in_microns=bool(units) and None not in units,
        extras={"zarr": (attributes, node.metadata.zarr_format)} if pyramids else {},
    )


@contextmanager
def sink(
    path: Path, dtype: np.dtype[Any], like: Measurement, chunks: tuple[int, ...]
) -> Iterator[Callable[[Index, NDArray], None]]:
    """Make a store with one resolution. Each chunk must be written whole, and by one thread."""
    import zarr

    attributes, version = deepcopy(like.extras.get("zarr")) or (_described(like), 3)
    told: dict[str, Any] = {"shape": like.data.shape, "dtype": dtype, "chunks": chunks}
    if not attributes:
        yield zarr.create_array(path, **told).__setitem__
        return
    pyramids = attributes.get("ome", attributes)["multiscales"]
    del pyramids[1:], pyramids[0]["datasets"][1:]
    group = zarr.open_group(
        path, mode="w", attributes=attributes, zarr_format=2 if version == 2 else 3
    )
    if version == 3:
        told["dimension_names"] = [axis["name"] for axis in pyramids[0]["axes"]]
    else:
        told["chunk_key_encoding"] = {"name": "v2", "separator": "/"}
    yield group.create_array(pyramids[0]["datasets"][0]["path"], **told).__setitem__


def write(path: Path, values: NDArray, like: Measurement) -> None:
    """Write it all at once."""
    sides = (1,) * values.ndim + ((2**20,), (1024, 1024), (16, 256, 256))[min(values.ndim, 3) - 1]
    chunks = tuple(np.minimum(sides[-values.ndim :], values.shape).tolist())
    with sink(path, values.dtype, replace(like, data=values), chunks) as put:
        put((slice(None),) * values.ndim, values)


def _described(like: Measurement) -> dict[str, Any]:
    """Return OME-Zarr 0.5's description, or none if the axes are not in an order that it has."""
    axes = like.axes.replace("Q", "Z").replace("I", "Z")
    if not axes.endswith("YX") or axes != "".join(letter for letter in _KINDS if letter in axes):
        return {}
    named = [
        {"name": letter.lower(), "type": _KINDS[letter]}
        | ({"unit": "micrometer"} if like.is_in_microns and letter in like.spacing else {})
        for letter in axes
    ]
    scale = {"type": "scale", "scale": [like.spacing.get(letter, 1.0) for letter in axes]}
    levels = [{"path": "0", "coordinateTransformations": [scale]}]
    return {"ome": {"version": "0.5", "multiscales": [{"axes": named, "datasets": levels}]}}
