"""Measure the frame sampler: python benchmarks/frames.py [table] [mixing] [denoise] [long]."""

import os
import sys

import common as bench  # isort: skip
import numpy as np
from skimage import restoration

import bgpipe
from bgpipe.studies.frame_denoise import experiment as frame_denoise
from bgpipe.studies.frame_table import experiment as frame_table


def trial_of(experiment, cell, seed):
    size = {"side": 128} if "image" in cell else {"shape": [128, 128]}
    rng = np.random.default_rng(1000 + seed)
    return experiment.simulate(rng, **cell, **size, bases=["db4", "db2"], levels=2)


def table():
    rows, truths, times = [], [], []
    for seed in range(8):
        trial = trial_of(frame_table, {"delta": 1e-4}, seed)
        seconds, result = bench.timed(
            lambda y=trial.problem.y: bgpipe.sample_frame(y, 1e-4, rng=0), 1
        )
        rows, truths, times = (
            [*rows, frame_table.record(trial, result)],
            [*truths, trial.data],
            [*times, seconds],
        )
    bench.header(
        f"8 draws, at most {max(times):.0f} s each", "parameter", "MMSE", "MAP", "coverage"
    )
    for name in ("exponent", "gamma"):
        truth, mmse, mode, covered = (
            np.array([row[name + suffix] for row in source])
            for source, suffix in [
                (truths, ""),
                (rows, "_mmse"),
                (rows, "_map"),
                (rows, "_covered"),
            ]
        )
        errors = (f"{np.median((estimate / truth - 1) ** 2):.4f}" for estimate in (mmse, mode))
        bench.row(name, *errors, f"{covered.mean():.0%}")


def mixing():
    y = trial_of(frame_table, {"delta": 1e-4}, 0).problem.y
    bench.header(
        "Median effective samples per second", "method", "coefficients", "p", "γ", "time (s)"
    )
    runs = {"slice": {}, "slice, eight chains on two cores": {"chains": 8}}
    for method, options in (runs | {"slides": {"method": "slides"}}).items():
        os.environ["OMP_NUM_THREADS"] = "2" if "chains" in options else "1"
        seconds, result = bench.timed(
            lambda options=options: bgpipe.sample_frame(y, 1e-4, rng=0, **options), 1
        )
        rates = (f"{np.median(result.ess[name]) / seconds:.2f}" for name in ("coef", "p", "gamma"))
        bench.row(method, *rates, f"{seconds:.0f}")


def denoise(n_sweeps=None):
    columns = "image", "variational", "BayesShrink", "wavelets", "time (s)", "with TV", "time (s)"
    bench.header(f"Gain in dB at δ = 30, {n_sweeps or 'default'} sweeps", *columns)
    for image in ("camera", "ascent", "aero"):
        trial = trial_of(frame_denoise, {"image": image, "delta": 30}, 0)
        y, cells = trial.problem.y, []

        def gain(x, trial=trial):
            return f"{bench.snr(trial.signal, x) - bench.snr(trial.signal, trial.problem.y):.2f}"

        for tv in (False, True):
            options = {"tv": tv, "n_sweeps": n_sweeps, "rng": 0}
            seconds, result = bench.timed(lambda y=y, o=options: bgpipe.sample_frame(y, 30, **o), 1)
            cells += [gain(result.x), f"{seconds:.0f}"]
        peers = [restoration.denoise_wavelet(y, wavelet=name) for name in ("db1", "db4")]
        best = max(peers, key=lambda x, trial=trial: bench.snr(trial.signal, x))
        bench.row(image, gain(bgpipe.map_frame(y, 30).x), gain(best), *cells)


def long():
    denoise(3000)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["table", "mixing", "denoise", "long"]:
        globals()[section]()
