"""The job that generates a block's data."""

from importlib import import_module
from typing import Any

import numpy as np

from bgpipe.study.keys import entropy
from bgpipe.study.running.blocks import write_rows
from bgpipe.study.trial import Row


def draw(settings: dict[str, Any], seed: int) -> Row:
    """Simulate one run's data."""
    rng = np.random.default_rng(entropy(settings["cell"], seed))
    return import_module(settings["experiment"]).simulate(settings["cell"], settings["study"], rng)


def run(job: dict[str, Any]) -> None:
    """Simulate and store each seed of the block."""
    write_rows(job, [draw(job["settings"], seed) for seed in range(*job["settings"]["seeds"])])
