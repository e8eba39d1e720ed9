"""The experiment on a picture."""

from typing import Any

import numpy as np

from bgpipe.model.result import Result
from bgpipe.study.keys import Cell
from bgpipe.study.pictures import load_picture
from bgpipe.study.trial import Row, Trial, estimates, linear_problem, observe


def simulate(cell: Cell, settings: dict[str, Any], rng: np.random.Generator) -> Row:
    """Observe the picture."""
    image = load_picture(cell["image"])
    data = observe(image, cell, rng)
    return data | {"truth": image, "picture_clean": image, "picture_observed": data["y"]}


def pose(data: Row, cell: Cell, settings: dict[str, Any]) -> Trial:
    """Rebuild the trial from its data."""
    return Trial(linear_problem(data["y"], cell, settings), data["truth"], cell, data)


def score(trial: Trial, result: Result) -> Row:
    """Return what is stored of a result, besides its SNR."""
    return estimates(result) | {"picture_restored": result.x}
