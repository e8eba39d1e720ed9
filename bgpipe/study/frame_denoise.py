"""The slides' experiment on denoising: a small picture in uniform noise."""

from typing import Any

import numpy as np

from bgpipe.model.result import Result
from bgpipe.study.frame_trials import chain_facts, problem_of
from bgpipe.study.keys import Cell
from bgpipe.study.pictures import load_picture
from bgpipe.study.trial import Row, Trial, snr


def simulate(cell: Cell, settings: dict[str, Any], rng: np.random.Generator) -> Row:
    """Average blocks of the picture down to about `side` pixels, and add noise within δ."""
    picture = load_picture(cell["image"])
    block = max(1, min(picture.shape) // settings["side"])
    rows, columns = (n // block for n in picture.shape)
    image = (
        picture[: rows * block, : columns * block]
        .reshape(rows, block, columns, block)
        .mean(axis=(1, 3))
    )
    y = image + rng.uniform(-cell["delta"], cell["delta"], image.shape)
    return {
        "y": y,
        "truth": image,
        "osnr_input": snr(image, y),
        "picture_clean": image,
        "picture_observed": y,
    }


def pose(data: Row, cell: Cell, settings: dict[str, Any]) -> Trial:
    """Rebuild the trial from its data."""
    return Trial(problem_of(data["y"], cell, settings), data["truth"], cell, data)


def score(trial: Trial, result: Result) -> Row:
    """Return what is stored of a result, besides its SNR."""
    lam = float(result.params.get("lam", np.nan))
    return chain_facts(result) | {"lam_hat": lam, "picture_restored": result.x}
