"""The learned image prior: a small network that finds the noise in a plane.

The folder ``training`` makes it, and docs/learned.md describes it.
"""

import os
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from bgpipe.kernels import threads
from bgpipe.priors.spread import EVENLY, Spread
from bgpipe.priors.tunings import SCHEDULES

# A name holds the start of the file's SHA-256, so that new weights make stored results stale.
WEIGHTS = {"denoise": "denoise-ed88b69b.onnx", "deblur": "deblur-4a1d4225.onnx"}
_CELL = 16  # the network halves a plane four times
_TILE, _HALO = 640, 64  # what lies further away changes a sample by under 1% of the noise
_KNOTS = 33  # frequencies from 0 to ½ at which the network is told the density
_LEAST_FLOOR = 1e-3  # of the mean variance, as in training


def denoised(
    plane: NDArray,
    density: NDArray | float,
    spread: Spread = EVENLY,
    turns: int = 0,
    job: str = "denoise",
) -> NDArray:
    """Remove noise of this spectral density, which is laid out as by ``scipy.fft.rfftn``.

    The network sees the plane after so many quarter `turns`. It errs differently after each, so a
    loop that keeps turning it does not pile the same errors up. The weights for the `job`
    ``"deblur"`` were trained within that loop, and are told how far along it is.
    """
    level, colour = _level_and_colour(density, plane.shape)
    colour = np.ascontiguousarray(colour[:, ::-1].mT) if turns % 2 else colour
    plane = np.rot90(plane, turns)
    deviation, padding = float32(np.sqrt(level)), [(0, -n % _CELL) for n in plane.shape]
    y = np.pad(np.divide(plane, deviation, dtype=float32), padding, "symmetric")
    local = np.ones_like(y)
    if spread.local is not None:
        local = np.pad(np.rot90(spread.local, turns), padding, "symmetric").astype(float32)
    told = {"floor": np.array([max(spread.floor, _LEAST_FLOOR)], float32), "density": colour}
    stages = SCHEDULES[2, "deblur", "learned"].length
    told["progress"] = np.full((1, 1), turns / stages if job == "deblur" else 0, float32)
    network, noise = _network(job), np.empty_like(y)

    def solve_tile(spans: tuple[tuple[int, int], ...]) -> None:
        outer = tuple(slice(max(start - _HALO, 0), stop + _HALO) for start, stop in spans)
        inner = tuple(
            slice(a - o.start, b - o.start) for (a, b), o in zip(spans, outer, strict=True)
        )
        planes = {"y": y[outer][None, None], "variance": local[outer][None, None]}
        noise[outer][inner] = network.run(None, planes | told)[0][0, 0][inner]

    cuts = (_CELL * np.linspace(0, n // _CELL, -(-n // _TILE) + 1).astype(int) for n in y.shape)
    threads.each(solve_tile, list(product(*map(pairwise, cuts))))
    return np.ascontiguousarray(
        np.rot90(plane - deviation * noise[: plane.shape[0], : plane.shape[1]], -turns)
    )


def _level_and_colour(density: NDArray | float, shape: tuple[int, ...]) -> tuple[float, NDArray]:
    """Return the variance, and the relative density at the knots for rows of either sign."""
    if not np.ndim(density):
        return float(density), np.ones((1, 2, _KNOTS, _KNOTS), float32)
    rows, columns = (np.linspace(0, n // 2, _KNOTS).round().astype(int) for n in shape)
    knots = np.take(density, [rows, -rows], 0)[..., columns]
    level = float(np.mean(density))
    return level, (knots / level).astype(float32, "C")[None]


@cache
def _network(job: str) -> Any:
    """Load it for one thread, whose sums have a fixed order; tiles use the other cores."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or importing it reports to its makers
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    path = Path(__file__).with_name(WEIGHTS[job])
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
