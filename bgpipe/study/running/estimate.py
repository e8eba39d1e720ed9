"""The job that runs one method on a block's data and scores it."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pkgutil import resolve_name
from time import perf_counter
from typing import Any

import numpy as np

from bgpipe.model.result import Result
from bgpipe.study.running.blocks import read_rows, write_rows
from bgpipe.study.trial import Row, Trial, snr

# A sweep ends once it is this many decades past its last gain and this many dB below its best.
_ENDINGS = ((0.5, 4.0), (1.0, 1.5), (4.0, 0.0))
_GAIN_DB = 1e-3


def evaluate(settings: dict[str, Any], data: Row, **options: Any) -> tuple[Trial, Result, Row]:
    """Run the method that `settings` describe on one seed's data, and score it."""
    experiment, method = import_module(settings["experiment"]), settings["method"]
    function = resolve_name(method["call"])
    trial = experiment.pose(data, settings["cell"], settings["study"])
    problem = trial.problem
    if method["basis"]:
        problem = replace(problem, basis=method["basis"])

    started = perf_counter()
    outcome = function(trial if method["oracle"] else problem, **method["options"] | options)
    row: Row = {}
    if method["sweep"]:
        outcome, row["sweep_osnr"] = _oracle_choice(outcome, trial)
    row["seconds"] = perf_counter() - started

    result = Result.checked(outcome, trial.signal.shape, np.iscomplexobj(trial.signal))
    row |= {"n_iter": int(result.n_iter), "converged": bool(result.converged)}
    return (
        trial,
        result,
        row | {"osnr": snr(trial.signal, result.x)} | experiment.score(trial, result),
    )


def _oracle_choice(path: Iterator[Result], trial: Trial) -> tuple[Result, dict[float, float]]:
    """Follow a path down until it holds its optimum; return the best result and the curve."""
    curve: dict[float, float] = {}
    best, top, last_gain, n_iter = None, -np.inf, np.inf, 0
    for result in path:
        result = Result.checked(result, trial.signal.shape, np.iscomplexobj(trial.signal))
        osnr = snr(trial.signal, result.x)
        if not (lam := float(result.params.get("lam", 0))) > 0:
            raise ValueError("each result of a sweep needs a positive params['lam']")
        curve[lam] = osnr
        n_iter += result.n_iter
        if osnr > top + _GAIN_DB:
            last_gain = lam
        if osnr > top:
            best, top = result, osnr
        decades = np.log10(last_gain / lam)
        if any(decades >= past and osnr <= top - drop for past, drop in _ENDINGS):
            break
    if best is None:
        raise ValueError("the sweep yielded no result")
    return replace(best, n_iter=n_iter), curve


def run(job: dict[str, Any]) -> None:
    """Score the method on each seed of the block."""
    data, *source = (read_rows(path) for path in job["inputs"])
    rows = []
    for seed_data in data:
        options = {"lam": next(source[0])["lam_hat"]} if source else {}
        try:
            rows.append(evaluate(job["settings"], seed_data, **options)[2])
        except Exception as error:
            name, cell = job["settings"]["name"], job["settings"]["cell"]
            error.add_note(f"Method {name!r} failed on {cell}, seed {seed_data['seed']}.")
            raise
    write_rows(job, rows, method=job["settings"]["name"])
