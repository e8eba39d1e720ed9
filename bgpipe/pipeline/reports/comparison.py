"""What differs between two results of one study."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from bgpipe.pipeline.keys import text
from bgpipe.pipeline.reports import markdown
from bgpipe.pipeline.reports.intervals import Interval
from bgpipe.pipeline.reports.stored import description

_HEADER = ["Method", "Runs", "oSNR, B − A (dB)", "Largest, oSNR (dB)", "Largest, estimates (dB)"]


class Comparison:
    """Two results, A and B, aligned on the keys that they share."""

    def __init__(self, a: xr.Dataset, b: xr.Dataset) -> None:
        self.whole = a, b
        self.axes = [str(axis) for axis in a.osnr.dims]
        if set(a.osnr.dims) != set(b.osnr.dims):
            raise ValueError(f"its axes are {a.osnr.dims} in A, but {b.osnr.dims} in B")
        shared = {
            axis: [v for v in a[axis].values if v in b[axis].values.tolist()] for axis in self.axes
        }
        self.a, self.b = (
            side.isel({d: [*map(list(side[d].values).index, shared[d])] for d in self.axes})
            for side in (a, b)
        )
        self.is_empty = self.a.osnr.size == 0

    @property
    def largest(self) -> float:
        """The largest difference of any shared run, in dB."""
        return (
            0.0
            if self.is_empty
            else float(max(self._gap("osnr").max(), self._estimate_gap().max()))
        )

    def describe(self) -> Iterator[str]:
        """Yield paragraphs of Markdown."""
        facts = [dict(_flat(_provenance(side))) for side in self.whole]
        for one, two in (facts, facts[::-1]):  # a library that one side never used says nothing
            for name in [k for k in one if k.startswith("versions.") and k not in two]:
                del one[name]
        changed = [
            f"- {name}: `{facts[0].get(name)}` → `{facts[1].get(name)}`"
            for name in sorted(facts[0].keys() | facts[1].keys())
            if facts[0].get(name) != facts[1].get(name) and self._is_shared(name)
        ]
        yield "\n".join(changed) or "Settings, code and versions are the same."
        for label, own, other in (("A", *self.whole), ("B", *self.whole[::-1])):
            for axis in self.axes:
                if lone := [
                    v for v in own[axis].values.tolist() if v not in other[axis].values.tolist()
                ]:
                    count = own.osnr.sel({axis: lone}).size
                    listed = markdown.escaped("; ".join(f"{axis} = {text(v)}" for v in lone))
                    yield f"Only in {label}: the {count} runs with {listed}."
        yield (
            "No run is in both."
            if self.is_empty
            else markdown.table(_HEADER, self._rows()).rstrip()
        )

    def overlay(self) -> xr.Dataset:
        """Return one study in which each method appears once for each side."""
        shared = [name for name in self.a if name in self.b]
        sides = [
            side[shared].assign_coords(
                method=[f"{method} ({label})" for method in side.method.values]
            )
            for label, side in (("A", self.a), ("B", self.b))
        ]
        by_position = [d for d in self.a.dims if d not in self.a.coords]
        sides = [
            side.assign_coords({d: np.arange(side.sizes[d]) for d in by_position if d in side.dims})
            for side in sides
        ]
        both = xr.concat(
            sides, "method", data_vars="minimal", coords="minimal", compat="override", join="outer"
        )
        methods = {
            f"{name} ({label})": method | {k: f"{method[k]} ({label})" for k in ("label", "family")}
            for label, side in (("A", self.a), ("B", self.b))
            for name, method in description(side)["methods"].items()
            if name in side.method.values
        }
        return both.assign_attrs(settings=json.dumps(description(self.b) | {"methods": methods}))

    def _rows(self) -> Iterator[list[str]]:
        change, gaps = self.b.osnr - self.a.osnr, (self._gap("osnr"), self._estimate_gap())
        for method in change.method.values:
            own = change.sel({"method": method})
            paired = Interval.of(own.mean(self.axes[:-2], skipna=False))
            worst = (f"{float(gap.sel({'method': method}).max()):.3g}" for gap in gaps)
            yield [markdown.code(method), str(own.size), f"{paired:+.3f}", *worst]

    def _gap(self, name: str, as_ratio: bool = False) -> xr.DataArray:
        """Return each run's absolute difference; it is endless where one side alone has a value."""
        a, b = self.a[name], self.b[name]
        with np.errstate(all="ignore"):
            gap: Any = abs(10 * np.log10(b / a) if as_ratio else b - a)
        gap = gap.where(a != b, 0).where(a.notnull() | b.notnull(), 0).fillna(np.inf)
        return gap.max([dim for dim in gap.dims if dim not in self.axes])

    def _estimate_gap(self) -> xr.DataArray:
        names = [
            str(name)
            for name in self.a
            if str(name).endswith(("_hat", "_mmse"))
            and name in self.b
            and self.a[name].shape == self.b[name].shape
            and not (self.a[name] < 0).any()  # such a value has no ratio in dB
        ]
        gaps = [xr.zeros_like(self.a.osnr), *(self._gap(name, as_ratio=True) for name in names)]
        return xr.concat(gaps, "estimate").max("estimate")

    def _is_shared(self, fact: str) -> bool:
        lone = set(self.whole[0].method.values) ^ set(self.whole[1].method.values)
        return not any(
            fact.startswith(f"{kind}.{m}.") or fact == f"{kind}.{m}"
            for m in lone
            for kind in ("methods", "code")
        )


def _provenance(study: xr.Dataset) -> dict[str, Any]:
    settings, runs = description(study), json.loads(study.attrs["runs"])
    used = [versions for run in runs.values() for versions in run["versions"]]
    return {
        "simulation": settings["call"],
        "settings": settings["settings"],
        "methods": settings["methods"],
        "metrics": settings["metrics"],
        "files": json.loads(study.attrs["files"]),
        "code": {name: " ".join(run["code_hash"]) for name, run in runs.items()},
        "versions": {
            name: " ".join(sorted({versions[name] for versions in used if name in versions}))
            for name in set().union(*used)
        },
    }


def _flat(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
