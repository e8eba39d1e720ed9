"""A published claim, and its verdict on a study's results."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr

from bgpipe.pipeline.reports.intervals import UNBOUNDED, Interval, Range
from bgpipe.pipeline.reports.stored import key_text, slices


class Claim(NamedTuple):
    """A claim that the mean over seeds of `measure` keeps to a bound, all over the grid.

    Attributes
    ----------
    source, text : str
        Who made it, and in what words.
    needs : tuple of str
        The methods that it speaks of.
    quantity, unit : str
        What `measure` returns from the study's dataset.
    within : tuple of float
        The values that the quantity can take.
    """

    source: str
    text: str
    needs: tuple[str, ...]
    quantity: str
    measure: Callable[[xr.Dataset], xr.DataArray]
    relation: Literal["≥", "≤"]
    bound: float
    unit: str = ""
    within: Range = UNBOUNDED


class Verdict(NamedTuple):
    """A verdict, with the value and the point of the grid that decide it."""

    measured: str
    where: str
    word: Literal["holds", "fails", "undecided", "not measured"]


def judge(claim: Claim, study: xr.Dataset) -> Verdict:
    """Say whether a claim holds at every point, fails at some point, or is undecided."""
    if not set(claim.needs) <= set(study.method.values):
        return Verdict("", f"needs {', '.join(claim.needs)}", "not measured")
    values = claim.measure(study)
    if values.size == 0 or values.isnull().any():
        cause = "a run is missing" if values.size else "no such point in the grid"
        return Verdict("", cause, "not measured")
    sign, points = 1 if claim.relation == "≥" else -1, []
    for key, point in slices(
        values.to_dataset(name="value"), [str(d) for d in values.dims if d != "seed"]
    ):
        interval = Interval.of(point.value, claim.within)
        margin, *ends = sign * (np.array(interval) - claim.bound)
        grade = 0 if max(ends) < 0 else 2 if min(ends) >= 0 else 1  # one seed's ends are NaN
        points.append((grade, margin, interval, key))
    grade, _, interval, key = min(points, key=lambda point: point[:2])
    measured = f"{interval:.3g}{claim.unit}" + ", one seed" * bool(np.isnan(interval.low))
    return Verdict(measured, key_text(study, key), ("fails", "undecided", "holds")[grade])
