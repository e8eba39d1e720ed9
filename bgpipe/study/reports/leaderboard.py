"""The job that ranks a study's methods."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bgpipe.study.reports import markdown
from bgpipe.study.reports.intervals import Interval

_HEADER = ["Method", "Score (dB)", "Behind the leader (dB)", "Converged", "Seconds"]


def run(job: dict[str, Any]) -> None:
    """Write one ranking over the whole grid, and one for each of its points."""
    study = xr.open_dataset(job["inputs"][0], engine="netcdf4")
    meaning, score = "the output SNR", study.osnr
    if "exponent_mmse" in study:  # there the signal is known to within δ, whatever the method
        error = (study.exponent_mmse / study.exponent - 1) ** 2
        meaning = "−10·log₁₀ of the exponents' median squared relative error"
        score = -10 * np.log10(error.median(["basis", "band"]))
    runs = xr.Dataset(
        {"score": score, "converged": study.converged, "seconds": study.seconds}
    ).load()
    axes = [str(axis) for axis in study.osnr.dims[:-2]]
    oracles = [
        name
        for name, method in job["settings"]["methods"].items()
        if method["sweep"] or method["oracle"]
    ]
    parts = [
        f"# Leaderboard: {Path(job['output']).stem}\n",
        f"The score is {meaning}. Differences are paired by seed, and intervals are 95% over "
        f"{study.sizes['seed']} seeds. A † marks a method that sees the truth; "
        "it cannot lead.\n",
        "## Mean over the grid\n",
        markdown.table(_HEADER, _ranking(runs.mean(axes, skipna=False), oracles)),
    ]
    for values in product(*(study[axis].values.tolist() for axis in axes)):
        key = dict(zip(axes, values, strict=True))
        parts += [
            f"## {markdown.key_text(key)}\n",
            markdown.table(_HEADER, _ranking(runs.sel(key), oracles)),
        ]
    markdown.write(job["output"], "\n".join(parts))


def _ranking(runs: xr.Dataset, oracles: list[str]) -> Iterator[list[str]]:
    by_method = {name: runs.sel({"method": name}) for name in runs.method.values}
    ranked = sorted(by_method, key=lambda name: -float(by_method[name].score.mean()))
    leader = next((name for name in ranked if name not in oracles), ranked[0])
    for name in ranked:
        own = by_method[name]
        gap = (
            "leader"
            if name == leader
            else f"{Interval.of(by_method[leader].score - own.score):.2f}"
        )
        yield [
            f"`{name}`" + " †" * (name in oracles),
            f"{Interval.of(own.score):.2f}",
            gap,
            f"{float(own.converged.mean()):.0%}",
            f"{float(own.seconds.mean()):.3g}",
        ]
