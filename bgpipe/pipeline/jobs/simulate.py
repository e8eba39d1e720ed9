"""The job that generates a block's data."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgpipe.model.problem import Problem
from bgpipe.pipeline.keys import entropy
from bgpipe.pipeline.storage.blocks import Row, block_of, read_rows
from bgpipe.pipeline.storage.netcdf import Contents
from bgpipe.pipeline.trial import Trial, snr


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> Contents:
    """Simulate and store each seed of the block."""
    rows = []
    for seed in range(*settings["seeds"]):
        trial = draw(settings, seed)
        row: Row = {"y": measurement(trial).copy(), "truth": trial.signal.copy()}
        if getattr(trial.problem, "matrix", None) is None and row["y"].shape == row["truth"].shape:
            row["osnr_input"] = snr(trial.signal, row["y"])
        rows.append(row | trial.data)
    return block_of(settings, rows)


def draw(settings: dict[str, Any], seed: int) -> Trial:
    """Simulate one run's trial."""
    call, rng = settings["call"], np.random.default_rng(entropy(settings["key"], seed))
    try:
        trial = resolve_name(call)(rng, **deepcopy(settings["cell"] | settings["settings"]))
        return replace(_checked(trial), cell=settings["cell"])
    except Exception as error:
        error.add_note(f"The simulation {call!r} failed on {settings['key']}, seed {seed}.")
        raise


def trials(settings: dict[str, Any], data: str) -> Iterator[tuple[int, Trial]]:
    """Yield each seed's trial. It is drawn again, since a problem may hold any operator."""
    for stored in read_rows(data, lambda name: name == "y"):
        trial = draw(settings, seed := int(stored["seed"]))
        y, before = measurement(trial), stored["y"]
        # Another processor may round differently.
        if not np.array_equal(y, before) and not (
            y.shape == before.shape
            and np.allclose(y, before, 0, 1e-6 * np.nanmax(np.abs(before)), equal_nan=True)
        ):
            raise ValueError(
                f"{settings['call']!r} gave other data for the same seed; "
                "it must draw every random number from its rng"
            )
        yield seed, trial


def measurement(trial: Trial) -> NDArray:
    """Return what was measured."""
    return np.asarray(trial.problem.kspace if hasattr(trial.problem, "kspace") else trial.problem.y)


def _checked(trial: Any) -> Trial:
    if not isinstance(trial, Trial):
        raise TypeError(f"it returned {type(trial).__name__}, not bgpipe.Trial(problem, signal)")
    problem, signal = trial.problem, np.asarray(trial.signal)
    if not hasattr(problem, "y") and not hasattr(problem, "kspace"):
        raise TypeError(f"the Trial's problem is {type(problem).__name__}, not a bgpipe.Problem")
    if signal.dtype.kind not in "buifc" or not np.isfinite(signal).all():
        raise ValueError("the Trial's signal must be an array of finite numbers")
    if isinstance(problem, Problem):
        if np.iscomplexobj(problem.y):
            raise TypeError("the Problem's y is complex; stack its real and imaginary parts")
        problem = replace(problem, y=np.ascontiguousarray(problem.y, float))
        if problem.matrix is not None and problem.y.shape != problem.matrix.shape[:1]:
            raise ValueError(
                f"the Problem's y has shape {problem.y.shape}, "
                f"but its matrix has {problem.matrix.shape}"
            )
        if signal.shape != problem.shape:
            raise ValueError(
                f"the Trial's signal has shape {signal.shape}, "
                f"but its problem's solution has {problem.shape}"
            )
    return replace(trial, problem=problem, signal=signal.astype(np.result_type(signal, float)))
