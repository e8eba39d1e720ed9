"""The job that checks the sources' claims against the results."""

from pathlib import Path
from typing import Any

import xarray as xr

from bgpipe.study.reports import markdown
from bgpipe.study.reports.intervals import Interval
from bgpipe.study.reports.published import SOURCES, Claim

_INTRODUCTION = """\
# Claims

Generated from the studies' results. Each value is a mean over seeds with its 95% interval, at the
point of the grid least favourable to the claim. The sources state no numerical criteria: these
are bgpipe's. Parameter errors are relative to each realisation's own values, and "best λ" is chosen
on the truth.
"""
_HEADER = ["Claim", "Criterion", "Measured", "Where", "Holds"]


def judge(claim: Claim, study: xr.Dataset | None) -> tuple[str, str, str]:
    """Return the measured value, where it was measured, and the verdict."""
    if study is None or not set(claim.methods) <= set(study.method.values):
        return "", f"needs {', '.join(claim.methods)} in `{claim.study}`", "not measured"
    values = claim.measure(study)
    if values.size == 0:
        return "", "no such point in the grid", "not measured"
    sign = 1 if claim.relation == "≥" else -1
    worst = values.isel((sign * values.mean("seed", skipna=False)).argmin(...))  # type: ignore[arg-type]
    interval = Interval.of(worst)
    holds = [sign * (value - claim.bound) >= 0 for value in interval]
    verdict = "**yes**" if holds[0] else "**no**"
    if worst.size > 1 and holds[1] != holds[2]:
        verdict += ", but the interval spans the bound"
    key = {str(k): v.item() for k, v in worst.coords.items() if v.ndim == 0 and k != "method"}
    return f"{interval:.3g}{claim.unit}", markdown.key_text(key), verdict


def run(job: dict[str, Any]) -> None:
    """Write the table of claims."""
    studies = {Path(path).stem: xr.open_dataset(path, engine="netcdf4") for path in job["inputs"]}
    parts = [_INTRODUCTION]
    for source, claims in SOURCES.items():
        rows = (
            [
                c.text,
                f"{c.quantity} {c.relation} {c.bound:g}{c.unit}",
                *judge(c, studies.get(c.study)),
            ]
            for c in claims
        )
        parts += [f"## {source}\n", markdown.table(_HEADER, rows)]
    markdown.write(job["output"], "\n".join(parts))
