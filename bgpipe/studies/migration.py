"""Reading a study of format 1, which named an experiment's module and described little else."""

import json
from typing import Any

from bgpipe.methods import FRAME
from bgpipe.pipeline.config.whole import Config
from bgpipe.pipeline.planning.study_jobs import StudyJobs
from bgpipe.studies.catalogue import built_in

_MOVED = {
    "bgpipe.solvers.mcmc.variational:variational": FRAME["map"],
    "bgpipe.study.oracles": "bgpipe.studies.shared.oracles",
    "bgpipe.solvers.em": "bgpipe.solvers.paper.em",
    "bgpipe.solvers.thresholding": "bgpipe.solvers.paper.thresholding",
}
# Format 1 does not hold a study's name. Of studies that share a module, any one can rebuild a run.
_STUDIES = {
    "sparse_signals": ("deconvolve", "denoise", "robustness"),
    "images": ("image_deconvolve", "image_denoise"),
    "mri": ("sense",),
    "frame_table": ("frame_table",),
    "frame_denoise": ("frame_denoise",),
}


def from_format_1(name: str, attrs: dict[str, Any]) -> dict[str, Any]:
    """Return a study's attributes, with its settings grown to today's."""
    old = json.loads(attrs["settings"])
    kinds = _STUDIES[old["experiment"].rpartition(".")[2]]
    kind = name if name in kinds else kinds[0]
    axes = {axis: old["coordinates"][axis] for axis in old["dims"][:-2]}
    # Its pictures need not be here any more, so a built-in one stands in for them.
    entry = old["study"] | axes | ({"image": "camera"} if "image" in axes else {})
    config = Config.of({"studies": {kind: entry}}, built_in())
    new, offers = StudyJobs(config, kind).description(), config.studies[kind].offers
    if "image" in axes:
        new["grid"]["image"] = [old["images"][label] for label in axes["image"]]

    methods = {}
    for method, fields in old["methods"].items():
        module, _, function = fields["call"].partition(":")
        source = old["methods"].get(fields["lam_from"], fields)
        methods[method] = fields | {
            "call": _MOVED.get(fields["call"], f"{_MOVED.get(module, module)}:{function}"),
            "conda": None,
            "label": offers[method].label if method in offers else method,
            "family": method,
            "sees_truth": any(each["sweep"] or each["oracle"] for each in (fields, source)),
        }
    new |= {"name": name, "coordinates": old["coordinates"], "methods": methods}
    new |= {"metrics": {}, "rank_by": "osnr"}
    files = {old["images"][label]: digest for label, digest in old["digests"].items()}
    return attrs | {"settings": json.dumps(old | new), "files": json.dumps(files)}
