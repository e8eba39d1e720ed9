"""The job that runs one method on a block's data and scores it."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from inspect import signature
from numbers import Real
from pkgutil import resolve_name
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np

from bgpipe.model.result import Result
from bgpipe.pipeline.jobs.score import measure
from bgpipe.pipeline.jobs.simulate import trials
from bgpipe.pipeline.running import hosting
from bgpipe.pipeline.storage import kept
from bgpipe.pipeline.storage.blocks import Row, block_of, read_rows
from bgpipe.pipeline.storage.netcdf import Contents
from bgpipe.pipeline.trial import Trial, snr

# A sweep ends once it is this many decades past its last gain and this many dB below its best.
_ENDINGS = ((0.5, 4.0), (1.0, 1.5), (4.0, 0.0))
_GAIN_DB = 1e-3
_USUAL = "p", "var_x", "var_e", "lam", "threshold"  # parameters that every study has a place for
_CHECKPOINTS = 500  # the most that are stored of one run


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> Contents:
    """Score the method on each seed of the block."""
    name, rows = settings["name"], []
    lams = read_rows(inputs[1], lambda variable: variable == "lam_hat") if inputs[1:] else None
    for seed, trial in trials(settings, inputs[0]):
        try:
            result, row = evaluate(settings, trial, next(lams)["lam_hat"] if lams else None)
        except Exception as error:
            error.add_note(f"Method {name!r} failed on {settings['key']}, seed {seed}.")
            raise
        row |= resolve_name(settings["record"])(trial, result) if settings["record"] else {}
        row |= measure(settings["metrics"], trial, result)
        rows.append(deepcopy(row) | (kept.row_of(result) if settings["keep_estimates"] else {}))
    return block_of(settings, rows, method=name)


def evaluate(
    settings: dict[str, Any], trial: Trial, lam: float | None = None
) -> tuple[Result, Row]:
    """Run the method that `settings` describe on a trial; return its result and its scores."""
    method = settings["method"]
    function = (hosting.hosted if method["conda"] else resolve_name)(method["call"])
    if lam is not None and np.isnan(lam):
        raise ValueError(f"lam_from names {method['lam_from']!r}, which reports no params['lam']")
    options = method["options"] | ({} if lam is None else {"lam": lam})
    limit = signature(function).parameters.get("max_iter")
    is_timed = settings["against_time"] and limit is not None and not method["sweep"]

    def attempt(**budget: int) -> tuple[Result, Row]:
        problem = (
            replace(trial.problem, basis=method["basis"]) if method["basis"] else trial.problem
        )
        if is_timed:  # a problem remembers its operator, which a timed attempt must not inherit
            problem = deepcopy(replace(problem))
        argument = trial if method["oracle"] else problem
        with hosting.within_timeout():
            steps = _steps(lambda: function(argument, **deepcopy(options) | budget), trial)
            return _follow(steps, trial, method["sweep"])

    if is_timed:
        attempt(max_iter=1)  # so that what is loaded on first use is not timed
    result, row = attempt()
    earlier = []
    if is_timed and len(row["progress_osnr"]) == 1:  # it yields no steps, so rerun it for fewer
        full = int(result.n_iter) or options.get("max_iter", limit and limit.default)
        doublings = (full - 1).bit_length() if isinstance(full, int) else 0
        earlier = [attempt(max_iter=2**k)[1] for k in range(doublings)]

    for part in ("osnr", "seconds"):
        curve = [step[part] for step in earlier] + row.pop(f"progress_{part}")
        if settings["against_time"] or (len(curve) > 1 and not method["sweep"]):
            picks = np.geomspace(1, len(curve), _CHECKPOINTS).round().astype(int) - 1
            row[f"progress_{part}"] = np.array(curve)[np.unique(picks)]
    params = dict.fromkeys(_USUAL, np.nan) | result.params
    row |= {
        f"{name}_hat": float(value)
        for name, value in params.items()
        if str(name).isidentifier() and isinstance(np.asarray(value, object)[()], Real | np.bool)
    }
    return result, row | {
        "n_iter": int(result.n_iter),
        "converged": result.converged in (None, True),
    }


def _steps(call: Callable[[], Any], trial: Trial) -> Iterator[tuple[Result, float]]:
    """Yield what a method returns, or each thing that it yields, with its own time so far."""
    started, spent = perf_counter(), 0.0
    outcome = call()
    for item in outcome if isinstance(outcome, Iterator) else [outcome]:
        spent += perf_counter() - started
        if isinstance(item, SimpleNamespace):  # from an environment without bgpipe
            item = Result(**vars(item))
        yield Result.checked(item, trial.signal.shape, np.iscomplexobj(trial.signal)), spent
        started = perf_counter()


def _follow(steps: Iterator[tuple[Result, float]], trial: Trial, sweep: bool) -> tuple[Result, Row]:
    """Return the last result or, of a sweep, the best, once the path holds its optimum."""
    scores: list[float] = []
    times: list[float] = []
    curve: dict[float, float] = {}
    chosen, top, last_gain, n_iter = None, -np.inf, np.inf, 0
    for result, seconds in steps:
        scores.append(osnr := snr(trial.signal, result.x))
        times.append(seconds)
        if not sweep:
            chosen, top = result, osnr
            n_iter = result.n_iter or (len(scores) if len(scores) > 1 else 0)
            continue
        if not (lam := float(result.params.get("lam", 0))) > 0:
            raise ValueError("each result of a sweep needs a positive params['lam']")
        curve[lam] = osnr
        n_iter += result.n_iter
        if osnr > top + _GAIN_DB:
            last_gain = lam
        if osnr > top or chosen is None:
            chosen, top = deepcopy(result), osnr  # the method may go on in the same arrays
        decades = np.log10(last_gain / lam)
        if any(decades >= past and osnr <= top - drop for past, drop in _ENDINGS):
            break
    if chosen is None:
        raise ValueError("the method yielded no result")
    row = {"osnr": top, "seconds": times[-1], "progress_osnr": scores, "progress_seconds": times}
    return replace(chosen, n_iter=n_iter), row | ({"sweep_osnr": curve} if sweep else {})
