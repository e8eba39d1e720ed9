"""The study's keys, methods and figures."""

from typing import Annotated, Any, Literal

from pydantic import Field

from bgpipe.pipeline.config.method import STANDARD
from bgpipe.pipeline.config.schema import LIST, Count, Number
from bgpipe.pipeline.config.study import Template
from bgpipe.studies.shared import templates, values


class Definition(Template):
    """Recovery of k spikes among n from m measurements."""

    fixed = {
        "call": f"{__package__}.experiment:simulate",
        "meanings": templates.MEANINGS,
        "labels": {"matrix": "{}"},
        "offers": STANDARD,
        "default_methods": ["auto", "em", "iht", "fista"],
        "rank_by": "success",
        "is_open": False,  # a method for pictures need not take a matrix
        "block": 25,
        "figures": {
            "compressed_sensing": {
                "call": f"{__package__}.figures:transitions",
                "caption": "How often each method recovers k spikes from m measurements. IHT and"
                " FISTA have their λ chosen on the truth, for each run.",
            },
        },
    }

    matrix: Annotated[list[Literal["gaussian", "correlated", "binary"]], *LIST]
    m: values.Counts
    k: values.Counts
    n: Count = 128
    isnr: values.Decibel = 40
    correlation: Annotated[Number, Field(gt=-1, lt=1)] = 0.8
    success: values.Decibel = 20

    def own(self) -> dict[str, Any]:
        """Return the Study's keys."""
        if max(self.k) > self.n:
            raise ValueError(f"compressed_sensing: k = {max(self.k)} exceeds n = {self.n}")
        success = {"call": f"{__package__}.experiment:success", "options": {"above": self.success}}
        return {
            "grid": self.model_dump(include={"matrix", "m", "k"}),
            "settings": self.model_dump(include={"n", "isnr", "correlation"}),
            "metrics": {"success": success | {"range": [0, 1]}, "precision": None, "recall": None},
            "samples": max(self.m) * self.n // 8 + 1,
            "pace": 1e-3,
        }
