"""Stream a stack under a 2 GB cap: python benchmarks/large.py {denoise,deconvolve} GB [THREADS].

The stack is uint16 with shot noise, 64 planes deep. It needs twice its size on disk.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import common as bench  # isort: skip
import numpy as np
import tifffile
from scipy import ndimage

DEPTH, SIDE, CAP = 64, 256, 2 * 10**9


def write(path, gigabytes):
    """Repeat one block, whose edges join."""
    rng, count = np.random.default_rng(0), round((gigabytes * 5e8 / DEPTH) ** 0.5 / SIDE)
    field = ndimage.gaussian_filter(rng.standard_normal((DEPTH, SIDE, SIDE)), 3, mode="wrap")
    clean = 20 + 200 / (1 + np.exp(-6 * field / field.std()))
    noisy = rng.poisson(ndimage.gaussian_filter(clean, 1, mode="wrap")).astype("u2")
    planes = (np.tile(plane, (count, count)) for plane in noisy)
    shape = DEPTH, count * SIDE, count * SIDE
    tifffile.imwrite(path, planes, shape=shape, dtype="u2", bigtiff=True, metadata={"axes": "ZYX"})


def main(job, gigabytes, threads="2"):
    with TemporaryDirectory() as folder:
        write(Path(folder, "a.tif"), float(gigabytes))
        command = [sys.executable, "-m", "bgpipe", job, "a.tif", "-o", "b.tif", "--json"]
        printed = subprocess.check_output(
            command + ["--eta", "1"] * (job == "deconvolve"),
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": threads},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        )
    summary, usage = json.loads(printed), resource.getrusage(resource.RUSAGE_CHILDREN)
    voxels, busy = np.prod(summary["shape"]), usage.ru_utime + usage.ru_stime
    columns = "GB", "threads", "time (s)", "processor ns a voxel", "memory (MB)"
    bench.header(f"Streaming: {job}", *columns)
    size, each = f"{voxels * 2e-9:.2f}", f"{busy / voxels * 1e9:.0f}"
    bench.row(size, threads, f"{summary['seconds']:.0f}", each, usage.ru_maxrss // 1000)


if __name__ == "__main__":
    main(*sys.argv[1:])
