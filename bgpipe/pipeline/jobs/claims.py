"""The job that checks published claims against the results."""

from collections import defaultdict
from pkgutil import resolve_name
from typing import Any

import xarray as xr

from bgpipe.pipeline.reports import markdown
from bgpipe.pipeline.reports.stored import description
from bgpipe.pipeline.reports.verdicts import judge

_INTRODUCTION = """\
# Claims

Each value is a mean over seeds with its 95% interval, at the point of the grid least favourable to
the claim. A claim **holds** if the interval keeps to the bound at every point, and **fails** if at
some point it lies wholly beyond. It is **undecided** if an interval spans the bound, or there is
one seed. The criteria are the studies' own, not the sources'. Parameter errors are relative to
each realisation's own values, and "best λ" is chosen on the truth.
"""
_HEADER = ["Claim", "Criterion", "Measured", "Where", "Verdict"]


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> None:
    """Write a table of claims for each source."""
    rows = defaultdict(list)
    for path in inputs:
        study = xr.open_dataset(path, engine="netcdf4", auto_complex=True)
        for claim in resolve_name(settings["claims"][description(study)["name"]]):
            measured, where, word = judge(claim, study)
            criterion = f"{claim.quantity} {claim.relation} {claim.bound:g}{claim.unit}"
            rows[claim.source].append(
                [claim.text, criterion, measured, markdown.escaped(where), f"**{word}**"]
            )
    tables = (f"## {source}\n\n{markdown.table(_HEADER, rows[source])}" for source in rows)
    markdown.write("\n".join([_INTRODUCTION, *tables]), *outputs)
