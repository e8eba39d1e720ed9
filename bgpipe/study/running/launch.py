"""What a rule calls: it hands a job to an idle worker, starting one if there is none."""

import atexit
import json
import os
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Lock

from snakemake.exceptions import WorkflowError

# The variables by which Snakemake holds a shell command to its rule's threads.
_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]
_LIMITS += ["VECLIB_MAXIMUM_THREADS"]

_idle: dict[tuple[int, str], list[Popen[str]]] = defaultdict(list)
_lock = Lock()


def launch(description: str, log: str, threads: int, tmpdir: str) -> None:
    """Run a job, show what it logged, and raise an error if it failed."""
    with _lock:
        idle = _idle[threads, tmpdir]
        worker = idle.pop() if idle else _start(threads, tmpdir)
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):  # it then gives no status either
        print(json.dumps([description, log]), file=worker.stdin, flush=True)
    status = worker.stdout.readline().strip()
    if not status:
        raise WorkflowError(f"the worker that ran the job ended with status {worker.wait()}")
    idle.append(worker)
    sys.stderr.write(Path(log).read_text(errors="replace"))
    if status != "0":
        raise WorkflowError(f"the job ended with status {status}")


def _start(threads: int, tmpdir: str) -> Popen[str]:
    """Start a worker that finds the same code as the planner that hashed it."""
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": tmpdir}
    worker = Popen(
        [sys.executable, "-P", "-m", "bgpipe.study.running.worker"],
        stdin=PIPE,
        stdout=PIPE,
        text=True,
        env=os.environ | variables | dict.fromkeys(_LIMITS, str(threads)),
    )
    atexit.register(worker.communicate)  # closing its input ends it
    return worker
