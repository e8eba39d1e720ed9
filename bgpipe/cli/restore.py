"""The commands that restore one file."""

import json as json_text
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from bgpipe.measurements.reconstruction import reconstruct
from bgpipe.measurements.request import Request
from bgpipe.measurements.restoration import restore
from bgpipe.model.problem import IMAGE_BASES

_MOST_LINES = 4  # channels whose noise is described one by one
_BREAK = "\n" + " " * 9


def signal(json: bool = False, **arguments: Any) -> None:
    """Run ``bgpipe denoise`` or ``bgpipe deconvolve``."""
    arguments["plot"] = plot_path(arguments.get("plot"), arguments["output"])
    known = {f.name: arguments.pop(f.name) for f in fields(Request) if f.name in arguments}
    with progress(known.get("method", "")) as callback:
        summary = restore(Request(**known, options=arguments), callback)
    report(summary, known["plot"], json)


def sense(
    input: Path, output: Path, json: bool = False, plot: Path | bool | None = None, **options: Any
) -> None:
    """Run ``bgpipe sense``."""
    figure = plot_path(plot, output)
    with progress(options.get("method", "")) as callback:
        summary = reconstruct(input, output, plot=figure, callback=callback, **options)
    report(summary, figure, json)


def plot_path(plot: Path | bool | None, output: Path) -> Path | None:
    """Return where ``--plot`` draws, given with or without a file."""
    return plot if isinstance(plot, Path) else output.with_suffix(".plot.png") if plot else None


@contextmanager
def progress(method: str) -> Iterator[Callable[..., object] | None]:
    """Show a moving bar at a terminal, and yield the callback that counts iterations on it."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "restoring", BarColumn(), "{task.completed} {task.description}", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("iterations", total=None)

        def advance(facts: dict[str, Any]) -> None:
            tiles = facts.get("tiles")
            bar.update(task, advance=1, total=tiles, description=tiles and f"of {tiles} tiles")

        # Other people's methods need not take a callback.
        yield None if ":" in method else advance


def report(summary: dict[str, Any], plot: Path | None, as_json: bool) -> None:
    """Print a summary."""
    if as_json:
        print(json_text.dumps(summary | {"plot": plot and str(plot)}, indent=2))
        return
    params = summary["params"]
    lines = {"model": f"{summary['model']}, by {summary['method']}"}
    if 0 < np.mean(share := params.get("learned_share", 0)) < 1:
        lines["model"] = (
            f"learned prior ({_span(share, '.0%')}) and wavelets, by {summary['method']}"
        )
    if summary["method"] in ("ml", "tikhonov", "tv"):
        lines["model"] = summary["method"]
    if 0 < len(summary["noise"]) <= _MOST_LINES:
        lines["noise"] = _BREAK.join(summary["noise"])
    elif "var_e" in params:
        lines["noise"] = f"standard deviation {_span(np.sqrt(params['var_e']), '.4g')}"
    if "p" in params and summary["method"] != "mcmc" and summary["basis"] not in IMAGE_BASES:
        lines["sparsity"] = f"{_span(params['p'], '.2%')} of coefficients active"
    if abs(summary.get("psf_sum", 1) - 1) > 0.01 and abs(summary["psf_sum"]) > 1e-6:
        lines["PSF"] = (
            f"sums to {summary['psf_sum']:.4g}, and was used as it is (see --normalize-psf)"
        )
    if summary.get("psf_preparation"):
        lines["PSF"] = f"{', '.join(summary['psf_preparation'])} (see --raw-psf)"
    if summary.get("psf_family"):
        lines["PSF"] = f"{summary['psf_family']}, estimated from the data (see --save-psf)"
    if outliers := int(np.sum(params.get("outliers", 0))):
        lines["outliers"] = (
            f"{outliers} samples were too sharp for the PSF or saturated, and were left out"
        )
    if np.max(params.get("mismatch", 1)) > 1.5:
        lines["mismatch"] = (
            f"inexact PSF; allowed for {_span(params['mismatch'], '.0f')}× the noise variance"
        )
    if summary.get("batch", {}).get("axes"):
        counts = zip(summary["batch"]["shape"], summary["batch"]["axes"], strict=True)
        lines["slices"] = " × ".join(f"{count} along {axis}" for count, axis in counts)
    if "tiles" in summary:
        lines["tiles"] = f"{summary['tiles']}, with one fit for all (see --memory)"
    if summary.get("missing"):
        lines["missing"] = f"{summary['missing']} samples, " + (
            "estimated" if summary["filled"] else "left as NaN (see --fill)"
        )
    lines["status"] = f"{summary['status']}, {summary['seconds']:.2f} s"
    lines["wrote"] = (
        f"{summary['output']} ({'×'.join(map(str, summary['shape']))}, {summary['dtype']}"
    )
    lines["wrote"] += (
        f", rounded, {summary['clipped']} values clipped)" if "int" in summary["dtype"] else ")"
    )
    if summary.get("scale", 1) != 1:
        lines["scale"] = (
            f"stored values are {summary['scale']:.6g} times the input's, "
            "to suit the type's full scale"
        )
    if summary["warnings"]:
        lines["warning"] = _BREAK.join(summary["warnings"])
    if plot:
        lines["plot"] = str(plot)
    for label, text in lines.items():
        print(f"{label:9}{text}")


def _span(values: Any, spec: str) -> str:
    """Show one value, or the range over channels."""
    return " to ".join(
        dict.fromkeys(format(v, spec) for v in (np.nanmin(values), np.nanmax(values)))
    )
