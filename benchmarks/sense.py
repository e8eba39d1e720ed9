"""Measure SENSE beside SigPy tuned on the truth.

    python benchmarks/sense.py [KSPACE.cfl]

Without a file, only the simulated scan is used. The file is a fully sampled slice.
"""

import sys
from pathlib import Path

import common as bench  # isort: skip
import numpy as np
from sigpy.mri import app

import bgpipe
from bgpipe import files, methods
from bgpipe.model.sense import centred_fft
from bgpipe.solvers.mri.maps import estimate_maps
from bgpipe.studies.sense import experiment as mri


def simulated():
    bench.header(
        "Simulated brain, R = 4, 3 seeds", "method", "SNR (dB)", "inside the head", "time (s)"
    )
    trials = [bench.scan_trial("brain", seed) for seed in range(3)]
    for method in methods.SENSE:
        rows = []
        for trial in trials:
            scan = trial.problem.kspace, trial.problem.maps
            seconds, result = bench.timed(lambda s=scan, m=method: bgpipe.sense(*s, method=m), 1)
            rows.append(
                [
                    bench.snr(trial.signal, result.x),
                    mri.record(trial, result)["osnr_inside"],
                    seconds,
                ]
            )
        bench.row(method, *(f"{value:.2f}" for value in np.mean(rows, axis=0)))


def real(path):
    full = np.moveaxis(files.read(path).data.squeeze(), -1, 0).astype(complex)
    columns = "R", "auto", "L1WaveletRecon", "TotalVariationRecon", "auto (s)", "one TV run (s)"
    bench.header("Real scan, 24 calibration lines: magnitude SNR in dB", *columns)
    for factor in (2, 3, 4, 5):
        bench.row(factor, *(f"{value:.2f}" for value in undersampled(full, factor)))


def undersampled(full, factor):
    offsets = np.arange(full.shape[1]) - full.shape[1] // 2
    rows = (offsets % factor == 0) | (np.abs(offsets + 0.5) < 12)
    maps = estimate_maps(full * rows[:, None])
    reference = np.abs(np.sum(maps.conj() * centred_fft(full, inverse=True), axis=0))
    unit = np.quantile(reference, 0.99)
    scan = (full * rows[:, None] / unit).astype("c8"), maps.astype("c8")

    def best(peer, weights, **options):
        runs = [bench.timed(peer(*scan, w, show_pbar=False, **options).run, 1) for w in weights]
        return max(bench.snr(reference, unit * np.abs(x)) for _, x in runs), min(t for t, _ in runs)

    seconds, result = bench.timed(lambda: bgpipe.sense(*scan))
    wavelet, _ = best(app.L1WaveletRecon, np.geomspace(0.002, 0.008, 5))
    tv, tv_seconds = best(app.TotalVariationRecon, np.geomspace(0.001, 0.004, 5), max_iter=300)
    return bench.snr(reference, unit * np.abs(result.x)), wavelet, tv, seconds, tv_seconds


if __name__ == "__main__":
    simulated()
    if sys.argv[1:]:
        real(Path(sys.argv[1]))
