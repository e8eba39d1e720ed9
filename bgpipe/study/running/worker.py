"""A process that runs the pipeline's jobs one by one, each in a fork of itself.

Importing Numba and SciPy takes longer than most jobs do. A worker pays for that once, and the fork
keeps a job's memory, state and crashes to itself. It reads a job's description and log, as a line
of JSON, and answers with the exit status.
"""

import gc
import json
import multiprocessing
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


def _serve() -> None:
    for line in sys.stdin:
        description, log = json.loads(line)
        job = json.loads(Path(description).read_bytes())
        with suppress(Exception):  # the job will meet the same error, and log it
            for call in (job["module"], *job["uses"]):
                if call.startswith("bgpipe."):  # users' code runs only in the fork
                    import_module(call.partition(":")[0])
        gc.freeze()  # or the fork's collector would touch, and so copy, every module
        fork = multiprocessing.get_context("fork").Process(target=_run, args=(job, log))
        fork.start()
        fork.join()
        os.write(sys.stdout.fileno(), f"{fork.exitcode}\n".encode())


def _run(job: dict[str, Any], log: str) -> None:
    with Path(log).open("wb") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    np.random.seed()  # noqa: NPY002, or users' unseeded methods would draw alike in every fork
    import_module(job["module"]).run(job)


if __name__ == "__main__":
    gc.set_threshold(200_000)  # a quarter of importing is the collector scanning modules
    try:
        _serve()
    except (KeyboardInterrupt, BrokenPipeError):  # the run was interrupted, or killed
        sys.exit(130)
