"""Shrinking a picture and adding bounded noise."""

from typing import Any

import numpy as np

from bgpipe.model.hierarchy import FrameProblem
from bgpipe.model.result import Result
from bgpipe.pipeline.trial import Trial
from bgpipe.studies.shared.chains import chain_facts
from bgpipe.studies.shared.pictures import full_scale, load_picture


def simulate(
    rng: np.random.Generator, image: str, delta: float, side: int, bases: list[str], levels: int
) -> Trial:
    """Average blocks of the picture down to about `side` pixels, and add noise within δ."""
    picture = load_picture(image)
    block = max(1, min(picture.shape) // side)
    rows, columns = (n // block for n in picture.shape)
    small = (
        picture[: rows * block, : columns * block]
        .reshape(rows, block, columns, block)
        .mean(axis=(1, 3))
    )
    y = small + rng.uniform(-delta, delta, small.shape)
    facts = {"peak": full_scale(small), "picture_clean": small, "picture_observed": y}
    return Trial(FrameProblem(y, delta, tuple(bases), levels), small, data=facts)


def record(trial: Trial, result: Result) -> dict[str, Any]:
    """Return how the chains mixed, and the restored picture."""
    return chain_facts(result) | {"picture_restored": result.x}
