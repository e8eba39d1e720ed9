"""The job that gathers the measurements' estimated parameters into one table."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from bgpipe.atomic import replacing


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> None:
    """Write a row for each file, or for each slice of a file that has several."""
    rows = []
    for path, group in zip(inputs, settings["groups"], strict=True):
        summary = json.loads(Path(path).read_bytes())
        axes, counts = summary["batch"]["axes"], tuple(summary["batch"]["shape"])
        params = {k: np.array(v) for k, v in summary["params"].items() if np.shape(v) == counts}
        facts = {
            name: summary[name]
            for name in ("input", "output", "method", "basis", "converged", "n_iter", "clipped")
        }
        for index in np.ndindex(counts):
            place = list(zip(axes, index, strict=True))
            where = {
                "channel": next((k for letter, k in place if letter in "SC"), 0),
                "slice": " ".join(f"{letter}={k}" for letter, k in place),
            }
            values = {name: value[index] for name, value in params.items()}
            rows.append({"group": group} | where | facts | values)
    with (
        replacing(outputs[0]) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
