"""The job that gathers the measurements' estimated parameters into one table."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from bgpipe.atomic import replacing


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> None:
    """Write a row for each file, or for each channel of a file that has several."""
    rows = []
    for path, group in zip(inputs, settings["groups"], strict=True):
        summary = json.loads(Path(path).read_bytes())
        params = {
            name: np.atleast_1d(value)
            for name, value in summary["params"].items()
            if np.ndim(value) < 2
        }
        facts = {
            name: summary[name]
            for name in ("input", "output", "method", "basis", "converged", "n_iter", "clipped")
        }
        for channel in range(max(map(len, params.values()), default=1)):
            values = {name: value[channel] for name, value in params.items()}
            rows.append({"group": group, "channel": channel} | facts | values)
    with (
        replacing(outputs[0]) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
