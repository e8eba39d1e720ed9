"""Time each feature beside its peer: python benchmarks/speed.py [SECTION ...].

Sections: peers, scaling, threads, batch, command_line, pipeline. The first two and `command_line`
use one thread. Both sides are timed equally often, with the kernels already compiled. `batch` times
OASIS if the package oasis-deconv is installed. `pipeline` leaves figures in results/paper-figures.
"""

import os
import sys
import tracemalloc
from importlib.util import find_spec

import common as bench  # isort: skip
import jobs
import numpy as np
from processes import command_line, pipeline
from scipy import signal
from threadpoolctl import threadpool_limits

import bgpipe
from bgpipe.model.convolution import Convolution
from bgpipe.model.wavelets import Wavelet


def peers():
    columns = "job", "peer", "ours (ms)", "peer (ms)", "ratio", "ours (dB)", "peer (dB)"
    bench.header("Beside the peers", *columns)
    for job in jobs.every_job():
        job.ours()  # which loads its kernels
        repeats = 3 if bench.timed(job.ours, 1)[0] < 0.05 else 1
        (ours, estimate), (theirs, rival) = (bench.timed(f, repeats) for f in (job.ours, job.peer))
        rounded = (float(f"{1e3 * t / job.count:.3g}") for t in (ours, theirs))
        times = (f"{milliseconds:,g}" for milliseconds in rounded)
        scores = (
            f"{bench.snr(job.truth, np.reshape(x, job.truth.shape)):.2f}" for x in (estimate, rival)
        )
        bench.row(job.name, job.peer_name, *times, f"{theirs / ours:.1f}×", *scores)


def scaling():
    columns = "job", "samples", "ns a sample", "at 10×", "bytes a sample", "at 10×"
    bench.header("From the usual size to ten times it", *columns)
    for name, shapes, make in jobs.scalable():
        times, memories = [], []
        for shape in shapes:
            call = make(shape)
            times.append(f"{bench.timed(call, 2)[0] / np.prod(shape) * 1e9:.0f}")
            tracemalloc.start()
            call()
            memories.append(f"{tracemalloc.get_traced_memory()[1] / np.prod(shape):.0f}")
            tracemalloc.stop()
        bench.row(name, "×".join(map(str, shapes[0])), *times, *memories)

    bench.header(
        "Kernels, in copies of the same array", "size", "copy (µs)", "wavelet", "blur, η = 1"
    )
    for side in (512, 2048):
        x, out = np.ones((2, side * side))
        operators = (
            Wavelet("db4", (side, side), 4),
            Convolution(bgpipe.gaussian_psf(1), (side, side)),
        )
        copy = bench.timed(lambda x=x, out=out: np.copyto(out, x), 20)[0]
        ratios = (
            bench.timed(lambda H=H, x=x, out=out: H.apply_adjoint(x, out), 20)[0] / copy
            for H in operators
        )
        bench.row(f"{side}²", f"{copy * 1e6:.0f}", *(f"{ratio:.1f}" for ratio in ratios))


def threads():
    bench.header("Two threads", "job", "one (s)", "two (s)", "ratio", "same numbers")
    for name, _, make in jobs.scalable():
        if "2-D" in name:
            call, runs = make((1280, 1280)), []
            for count in "12":
                os.environ["OMP_NUM_THREADS"] = count
                with threadpool_limits(int(count)):  # as that variable would have set BLAS
                    runs.append(bench.timed(call, 2))
            (one, a), (two, b) = runs
            bench.row(
                f"{name}, 1280²",
                f"{one:.2f}",
                f"{two:.2f}",
                f"{one / two:.2f}×",
                np.array_equal(a.x, b.x),
            )
    os.environ["OMP_NUM_THREADS"] = "1"


def batch():
    x = jobs.RNG.uniform(0.8, 1.5, (1000, 3000)) * (jobs.RNG.random((1000, 3000)) < 0.01)
    y = jobs.RNG.normal(signal.lfilter([1], [1, -0.93], x), 0.1)
    bench.header("1,000 calcium traces of 3,000 samples", "method", "time (s)", "correlation")

    def row(name, call):
        seconds, spikes = bench.timed(call, 1)
        bench.row(name, f"{seconds:.1f}", f"{np.corrcoef(np.ravel(spikes), x.ravel())[0, 1]:.4f}")

    for count, name in {"2": "auto, two cores", "1": "auto, one core"}.items():
        os.environ["OMP_NUM_THREADS"] = count
        row(name, lambda: bgpipe.deconvolve(y, "exponential", channel_axis=0).x)
    if find_spec("oasis"):
        from oasis.functions import deconvolve

        row("OASIS, one core", lambda: [deconvolve(trace)[1] for trace in y])


if __name__ == "__main__":
    sections = {f.__name__: f for f in (peers, scaling, threads, batch, command_line, pipeline)}
    for name in sys.argv[1:] or sections:
        sections[name]()
