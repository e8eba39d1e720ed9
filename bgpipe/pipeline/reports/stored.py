"""What a study's dataset says of itself, and its points and scores."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from bgpipe.pipeline.keys import text
from bgpipe.pipeline.reports.intervals import UNBOUNDED, Range

_parsed = lru_cache(json.loads)


def description(study: xr.Dataset) -> dict[str, Any]:
    """Return the settings that the study was collected with."""
    return _parsed(study.attrs["settings"])


def axes_of(study: xr.Dataset) -> list[str]:
    """Return the grid's axes."""
    return [str(dim) for dim in study.osnr.dims if dim not in ("seed", "method")]


def slices(study: xr.Dataset, axes: Sequence[str]) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    """Yield each combination of these axes' values, with its part of the study."""
    for values in product(*(study[axis].values.tolist() for axis in axes)):
        key = dict(zip(axes, values, strict=True))
        yield key, study.sel(key)


def key_text(study: xr.Dataset, key: dict[str, Any]) -> str:
    """Return a part of a run's key as plain text, in the study's own words for its axes."""
    labels = description(study)["labels"]
    parts = (labels.get(axis, f"{axis} = {{}}").replace("{}", text(v)) for axis, v in key.items())
    return ", ".join(filter(None, parts))


class Scores:
    """A study's metrics, with the best setting of each grid of options added as an oracle.

    Attributes
    ----------
    runs : xarray.Dataset
        The metrics, ``converged`` and ``seconds``.
    metrics : list of str
        The metrics' names, with the one that ranks first.
    oracles : set of str
        The methods that see the truth.
    labels : dict of str
        Each method's name in a figure.
    ranges : dict
        The values that each metric can take.
    settings : dict
        The methods among which each added oracle chose.
    """

    def __init__(self, study: xr.Dataset) -> None:
        facts = description(study)
        self._metrics, methods = facts["metrics"], facts["methods"]
        names = dict.fromkeys([facts["rank_by"], "osnr", *self._metrics])
        self.metrics = [name for name in names if name in study]
        self.runs = study[list({*self.metrics, "converged", "seconds"})].astype(float).load()
        self.oracles = {name for name, method in methods.items() if method["sees_truth"]}
        self.labels = {name: method["label"] for name, method in methods.items()}
        self.ranges = {metric: self._range(metric) for metric in self.metrics}
        self.settings: dict[str, list[str]] = {}
        for family in dict.fromkeys(method["family"] for method in methods.values()):
            members = [name for name, method in methods.items() if method["family"] == family]
            if len(members) > 1:
                self._add_best(f"{family}(best)", members)

    def sign(self, metric: str) -> int:
        """Return 1 if more of the metric is better, and −1 if less is."""
        is_low = metric == "seconds" or self._metrics.get(metric, {}).get("best") == "low"
        return -1 if is_low else 1

    def title(self, metric: str) -> str:
        """Return the metric's name with its units."""
        units = self.runs[metric].attrs["units"]
        return metric if units in ("1", "s") else f"{metric} ({units})"

    def _range(self, metric: str) -> Range:
        """Take a metric that is not in dB, and is never negative here, for one that cannot be."""
        low, high = self._metrics.get(metric, {}).get("range", UNBOUNDED)
        values = self.runs[metric]
        return (low if values.attrs["units"] == "dB" or (values < 0).any() else max(low, 0)), high

    def _add_best(self, name: str, members: list[str]) -> None:
        """At each point, take the setting whose mean over seeds ranks first."""
        family, metric = self.runs.sel({"method": members}), self.metrics[0]
        merit = self.sign(metric) * family[metric].mean("seed", skipna=False)
        best = family.isel(method=merit.fillna(-np.inf).argmax("method"))
        best = best.drop_vars("method").expand_dims(method=[name])
        self.runs = xr.concat([self.runs, best], "method")
        self.oracles.add(name)
        self.labels[name], self.settings[name] = name, members
