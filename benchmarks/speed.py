"""Time each feature beside its peer: python benchmarks/speed.py [SECTION ...].

Sections: peers, scaling, threads, command_line, pipeline. All but `threads` and `pipeline` use one
thread. Times are the best of a few runs, with the kernels already compiled. `pipeline` leaves its
figures in results/paper-figures.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import common as bench  # isort: skip
import imageio.v3 as iio
import jobs
import numpy as np

import bgpipe
from bgpipe.model.convolution import Convolution
from bgpipe.model.wavelets import Wavelet

ROOT = Path(__file__).parents[1]
SCRIPT = str(Path(sys.executable).with_name("bgpipe"))
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""


def peers():
    columns = "job", "peer", "ours (ms)", "peer (ms)", "ratio", "ours (dB)", "peer (dB)"
    bench.header("Beside the peers", *columns)
    for job in jobs.every_job():
        ours, estimate = bench.timed(job.ours, 5)
        theirs, rival = bench.timed(job.peer, 2 if ours < 0.05 else 1)
        times = (f"{1e3 * t / job.count:.4g}" for t in (ours, theirs))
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
            call, runs = make((2048, 2048)), []
            for count in "12":
                os.environ["OMP_NUM_THREADS"] = count
                runs.append(bench.timed(call, 2))
            (one, a), (two, b) = runs
            bench.row(
                f"{name}, 2048²",
                f"{one:.2f}",
                f"{two:.2f}",
                f"{one / two:.2f}×",
                np.array_equal(a.x, b.x),
            )
    os.environ["OMP_NUM_THREADS"] = "1"


def process(*arguments, folder, **variables):
    """Run the command; return its time in seconds and its peak memory in MB."""
    # A child inherits its parent's peak, so a small process stands between.
    command = [sys.executable, "-S", "-c", METER, SCRIPT, *arguments]
    printed = subprocess.check_output(command, cwd=folder, env=os.environ | variables)
    return [float(value) for value in printed.split()]


def command_line():
    bench.header("The command line, as a whole process", "command", "time (s)", "memory (MB)")
    with tempfile.TemporaryDirectory() as folder:
        for side in (512, 4096):
            noisy = bench.noisy(np.random.default_rng(0), jobs.picture((side, side)), 20)
            iio.imwrite(
                f"{folder}/{side}.png", noisy.clip(0, 255).astype(np.uint8), compress_level=1
            )
        commands = ["--help", "denoise 512.png -o a.png", "denoise 512.png -o a.png --plot"]
        commands += ["deconvolve 512.png --eta 2 -o a.png", "denoise 4096.png -o a.png"]
        commands += ["deconvolve 4096.png --eta 2 -o a.png"]
        for command in commands:
            seconds, memory = process(*command.split(), folder=folder)
            bench.row(f"`{command}`", f"{seconds:.2f}", f"{memory:.0f}")
        for command in (
            "denoise 512.png -o a.png",
            "deconvolve 512.png --eta 2 --basis identity --max-iter 2 -o a.png",
        ):
            seconds, memory = process(
                *command.split(), folder=folder, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)
            )
            bench.row(f"`{command}`, compiling", f"{seconds:.2f}", f"{memory:.0f}")


def pipeline():
    bench.header("Figures 1–6 at the paper's scale, on two cores", "measure", "value")
    command = [
        "run",
        *(f"fig{n}" for n in range(1, 7)),
        "--cores",
        "2",
        "--configfile",
        ROOT / "config/paper.yaml",
    ]
    with tempfile.TemporaryDirectory() as folder:
        seconds, memory = process(*command, folder=folder)
        results = Path(folder, "results")
        solving = sum(
            float(bgpipe.open_study(p.stem, results).seconds.sum()) for p in results.glob("*.nc")
        )
        bench.row("time (s)", f"{seconds:.0f}")
        bench.row("jobs", len(list(results.rglob("*.log"))))
        bench.row("share of the cores' time inside methods", f"{solving / (2 * seconds):.0%}")
        bench.row("memory of the largest job (MB)", f"{memory:.0f}")
        bench.row("disk (MB)", f"{sum(p.stat().st_size for p in results.rglob('*')) / 1e6:.0f}")
        bench.row("a second run (s)", f"{process(*command, folder=folder)[0]:.1f}")
        more = *command, "--dry-run", "--config", "seeds=1000"
        bench.row("a dry run with 1,000 seeds (s)", f"{process(*more, folder=folder)[0]:.1f}")
        shutil.copytree(results / "figures", ROOT / "results/paper-figures", dirs_exist_ok=True)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["peers", "scaling", "threads", "command_line", "pipeline"]:
        globals()[section]()
