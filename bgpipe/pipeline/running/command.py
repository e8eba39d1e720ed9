"""The command that every rule runs. It starts a job's process, and says how that ended.

It imports little, so that handing a job to a warm worker costs little.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

OWNER = "BGPIPE_OWNER"  # the variable that holds Snakemake's process number
WORKER = "BGPIPE_WORKER"  # and the one that holds the warm worker's socket
FAILURES = "BGPIPE_FAILURES"  # and the one that says which inputs failed, if a summary does without
REDO = 75  # the status of a job whose code or files were touched while it ran
_ATTEMPTS = 5
_POLL_SECONDS = 0.3


def loaded(argument: str) -> Any:
    """Return the value of JSON that is given in place, or as ``@`` and a file."""
    if not argument.startswith("@"):
        return json.loads(argument)
    with open(argument[1:], "rb") as file:  # noqa: PTH123
        return json.load(file)


def parse(argv: list[str]) -> Namespace:
    """Return the command's arguments."""
    parser = ArgumentParser("python -m bgpipe.pipeline", description="Run one job of the pipeline.")
    parser.add_argument("kind", help="the kind of job, such as estimate")
    parser.add_argument("--job", type=loaded, required=True, help="what to do, as planned")
    parser.add_argument("--input", nargs="*", default=[], help="the results that it reads")
    parser.add_argument("--output", nargs="+", required=True, help="the files to write")
    parser.add_argument("--record", help="where to record their origin, unless it is a netCDF file")
    return parser.parse_args(argv)


def is_abandoned() -> bool:
    """Say whether the Snakemake that started this job is gone."""
    if OWNER not in os.environ:
        return False
    import psutil

    try:
        return psutil.Process(int(os.environ[OWNER])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def main(argv: list[str]) -> int | str:
    """Run a job, again if what it reads was touched meanwhile; return what to exit with."""
    arguments = parse(argv)
    status = _in_worker(argv)
    for _ in range(_ATTEMPTS):
        if status != REDO:
            break
        status = _in_process(argv)
    if status == REDO:
        return "The job's code or files kept changing while it ran."
    if status == -signal.SIGALRM:
        return f"The method was stopped at its timeout of {arguments.job.get('timeout'):g} s."
    if status < 0:
        hint = "; it may have run out of memory" * (status == -signal.SIGKILL)
        return f"The job was ended by {signal.Signals(-status).name}{hint}."
    return status


def _in_worker(argv: list[str]) -> int:
    """Offer the job to the warm worker. If that declines it or dies, it is still to be done."""
    if WORKER not in os.environ or os.environ.get("OMP_NUM_THREADS") != "1":
        return REDO
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[WORKER])
        socket.send_fds(connection, [b"\n"], [sys.stdout.fileno(), sys.stderr.fileno()])
        request = {"argv": argv, "folder": os.getcwd(), "variables": dict(os.environ)}  # noqa: PTH109
        connection.sendall(json.dumps(request).encode() + b"\n")
        if answer := connection.recv(1):
            return answer[0]
    return REDO


def _in_process(argv: list[str]) -> int:
    import psutil

    family = set()  # what the job starts must not outlive it
    job = subprocess.Popen([sys.executable, "-P", "-m", "bgpipe.pipeline.running.execute", *argv])
    try:
        while not is_abandoned():
            with suppress(subprocess.TimeoutExpired):
                return job.wait(_POLL_SECONDS)
            family.update(psutil.Process().children(recursive=True))
        raise SystemExit("Snakemake is gone, so the job was stopped.")
    finally:
        job.kill()
        for member in family:
            with suppress(psutil.Error):
                member.kill()
