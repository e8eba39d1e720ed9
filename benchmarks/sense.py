"""Measure SENSE beside BART tuned on the truth.

    python benchmarks/sense.py [KSPACE.cfl]

Without a file, only the simulated scan is used. The file is a fully sampled slice, and
needs the program `bart`.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import common as bench  # isort: skip
import numpy as np

import bgpipe
from bgpipe import files, methods
from bgpipe.files import output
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
    columns = "R", "auto", "stationary", "BART wavelets", "BART TV"
    columns += "auto (s)", "wavelets (s)", "TV (s)"
    bench.header("Real scan, 24 calibration lines: magnitude SNR in dB", *columns)
    rows = [undersampled(full, factor) for factor in (2, 3, 4, 5)]
    for name, row in zip((2, 3, 4, 5, "mean"), [*rows, np.mean(rows, axis=0)], strict=True):
        bench.row(name, *(f"{value:.2f}" for value in row))


def undersampled(full, factor):
    offsets = np.arange(full.shape[1]) - full.shape[1] // 2
    rows = (offsets % factor == 0) | (np.abs(offsets + 0.5) < 12)
    maps = estimate_maps(full * rows[:, None])
    reference = np.abs(np.sum(maps.conj() * centred_fft(full, inverse=True), axis=0))
    scan = (full * rows[:, None]).astype("c8"), maps.astype("c8")

    def best(penalty, iterations):
        runs = [pics(*scan, penalty, iterations, lam) for lam in np.geomspace(0.002, 0.016, 7)]
        return max(bench.snr(reference, np.abs(x)) for _, x in runs), min(t for t, _ in runs)

    seconds, learned = bench.timed(lambda: bgpipe.sense(*scan), 7)
    ours = (
        bench.snr(reference, np.abs(r.x))
        for r in (learned, bgpipe.sense(*scan, basis="stationary"))
    )
    (wavelet, wavelet_seconds), (tv, tv_seconds) = best("W", 30), best("T", 100)
    return *ours, wavelet, tv, seconds, wavelet_seconds, tv_seconds


def pics(kspace, maps, penalty, iterations, lam):
    """Return the time of BART's reconstruction, and its image."""
    with TemporaryDirectory() as folder:
        for name, values in {"k": kspace, "m": maps}.items():
            stored = np.moveaxis(values, 0, -1)[:, :, None]
            output.write(
                Path(folder, f"{name}.cfl"), bgpipe.Result(stored), files.Measurement(stored, "cfl")
            )
        command = f"bart pics -S -d0 -e -i{iterations} -R {penalty}:3:0:{lam} k m x".split()
        seconds, _ = bench.timed(lambda: subprocess.check_output(command, cwd=folder), 1)
        return seconds, files.read(Path(folder, "x.cfl")).data.squeeze()


if __name__ == "__main__":
    simulated()
    if sys.argv[1:]:
        real(Path(sys.argv[1]))
