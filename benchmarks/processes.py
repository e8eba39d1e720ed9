"""The sections of benchmarks/speed.py that time whole processes: the command and the pipeline."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import common as bench  # isort: skip
import imageio.v3 as iio
import jobs
import numpy as np
from scipy import ndimage

import bgpipe

ROOT = Path(__file__).parents[1]
SCRIPT = str(Path(sys.executable).with_name("bgpipe"))
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""
# The same work as a user would script it; the arguments are the verb, the input and the output.
PEER = """
import sys, imageio.v3 as iio, numpy as np
verb, source, target = sys.argv[1:]
y = (iio.imread if source.endswith("png") else np.load)(source).astype(float)
if verb == "denoise":
    from skimage import restoration as r
    shifts, options = {1: 15, 2: 3, 3: (3, 1, 1)}[y.ndim], {"wavelet": "db4", "wavelet_levels": 3}
    x = r.cycle_spin(y, r.denoise_wavelet, shifts, func_kw=options, workers=1)
else:
    import lucy
    for x in lucy.steps(y, np.load("psf.npy"), 100):
        pass
iio.imwrite(target, x.clip(0, 255).astype("u1")) if source.endswith("png") else np.save(target, x)
"""
PANDAS = "import pandas; pandas.read_csv('long.csv').to_csv('b.csv', index=False)"
SHAPES = {
    "small.png": (129, 255),
    "usual.png": (512, 512),
    "large.png": (2048, 2048),
    "trace.npy": (1_000_003,),
    "volume.npy": (64, 255, 257),
}


def process(*command, folder, **variables):
    """Run a command; return its time in seconds and its peak memory in MB."""
    # A child inherits its parent's peak, so a small process stands between.
    command = [sys.executable, "-S", "-c", METER, *command]
    printed = subprocess.check_output(command, cwd=folder, env=os.environ | variables)
    return [float(value) for value in printed.split()]


def write_picture(path, shape):
    y = bench.noisy(jobs.RNG, ndimage.gaussian_filter(jobs.picture(shape), 1.443), 20)
    if path.suffix == ".png":
        iio.imwrite(path, y.clip(0, 255).astype(np.uint8), compress_level=1)
    else:
        np.save(path, y)


def command_line():
    columns = "command", "time (s)", "peer (s)", "memory (MB)", "peer (MB)"
    bench.header("The command line, as a whole process", *columns)
    with tempfile.TemporaryDirectory() as folder:

        def beside(label, ours, *script):
            here = str(Path(__file__).parent)
            peer = process(sys.executable, "-c", *script, folder=folder, PYTHONPATH=here)
            bench.row(label, f"{ours[0]:.2f}", f"{peer[0]:.2f}", f"{ours[1]:.0f}", f"{peer[1]:.0f}")

        for name, shape in SHAPES.items():
            write_picture(Path(folder, name), shape)
            np.save(f"{folder}/psf.npy", bgpipe.gaussian_psf(2, len(shape)))
            for verb, *blur in [["denoise"], ["deconvolve", "--psf", "psf.npy"]]:
                ours = process(SCRIPT, verb, name, *blur, "-o", f"a.{name}", folder=folder)
                beside(f"`{verb}`, {jobs.size(shape)}", ours, PEER, verb, name, f"b.{name}")

        table = np.c_[np.arange(10**6) / 1e3, bench.noisy(jobs.RNG, jobs.picture((10**6,)), 20)]
        np.savetxt(f"{folder}/long.csv", table, "%.9g", ",", header="time,volts", comments="")
        ours = process(SCRIPT, "denoise", "long.csv", "-o", "a.csv", folder=folder)
        beside("`denoise`, a CSV of a million rows", ours, PANDAS)

        def alone(label, arguments, **variables):
            seconds, memory = process(SCRIPT, *arguments.split(), folder=folder, **variables)
            bench.row(label, f"{seconds:.2f}", "", f"{memory:.0f}", "")

        alone("`--help`", "--help")
        alone("`denoise --plot`, 512×512", "denoise usual.png -o a.png --plot")
        for model, arguments in {
            "an image": "deconvolve --eta 2",
            "spikes": "deconvolve --eta 2 --basis identity --max-iter 2",
            "MCMC": "denoise --method mcmc --delta 30 --n-sweeps 20",
        }.items():
            cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            alone(f"first use, on {model}", f"{arguments} small.png -o a.png", **cache)


def pipeline():
    bench.header("The pipeline, on two cores", "measure", "value")
    run = SCRIPT, "run", "--cores", "2"
    default = *run, *(f"fig{n}" for n in range(1, 7))
    paper = *default, "--configfile", ROOT / "config/paper.yaml"
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = process(*paper, folder=folder)
        results = Path(folder, "results")
        solving = sum(
            float(bgpipe.open_study(p.stem, results).seconds.sum()) for p in results.glob("*.nc")
        )
        bench.row("Figures 1–6 at the paper's scale (s)", f"{seconds:.0f}")
        bench.row("their jobs", len(list(results.rglob("*.log"))))
        bench.row("share of the cores' time outside methods", f"{1 - solving / (2 * seconds):.0%}")
        bench.row("disk (MB)", f"{sum(p.stat().st_size for p in results.rglob('*')) / 1e6:.0f}")
        bench.row("a second run (s)", f"{process(*paper, folder=folder)[0]:.1f}")
        more = *paper, "--dry-run", "--config", "seeds=1000"
        bench.row("a dry run with 1,000 seeds (s)", f"{process(*more, folder=folder)[0]:.1f}")
        shutil.copytree(results / "figures", ROOT / "results/paper-figures", dirs_exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = process(*default, folder=folder)
        bench.row("Figures 1–6 at the default scale (s)", f"{seconds:.0f}")
        bench.row("the rest of `make figures` (s)", f"{process(*run, folder=folder)[0]:.0f}")
        for index in range(20):
            write_picture(Path(folder, f"{index}.png"), (512, 512))
        group = "measurements={frames: {files: '*.png', eta: 2}}"
        seconds, _ = process(*run, "measurements", "--config", group, folder=folder)
        bench.row("20 pictures of 512×512, deconvolved and plotted (s)", f"{seconds:.0f}")
