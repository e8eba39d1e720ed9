"""A warm worker, which runs built-in jobs in forks of itself.

Importing Numba, SciPy and matplotlib takes longer than most jobs do. The worker pays for that once,
and a fork keeps each job's memory, state and crashes to itself. Jobs do not depend on it: one that
it declines, or whose fork dies, runs in a process of its own.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from bgpipe.pipeline.running import command

# The variables by which Snakemake holds a shell command to its rule's threads.
_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]

_lifelines: list[subprocess.Popen[bytes]] = []


def start(search_path: str) -> None:
    """Start a worker that ends with this process. Only on Linux is it safe to fork after BLAS."""
    if sys.platform != "linux" or not hasattr(os, "fork") or _lifelines:
        return
    address = f"{tempfile.mkdtemp(prefix='bgpipe-')}/worker"  # which only this user can enter
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):  # too long for a socket
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
            env=os.environ | {"PYTHONPATH": search_path} | dict.fromkeys(_LIMITS, "1"),
        )
        _lifelines.append(process)
        os.environ[command.WORKER] = address


def _serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # forks report their own status
    try:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            # After any error here, the job's own process meets it again and logs it.
            with listener.accept()[0] as connection, suppress(Exception):
                _accept(connection)
    finally:
        shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _accept(connection: socket.socket) -> None:
    from bgpipe.pipeline.freshness import stamps
    from bgpipe.pipeline.freshness.order import Order
    from bgpipe.pipeline.running.execute import execute

    streams = socket.recv_fds(connection, 1, 2)[1]
    try:
        request = json.loads(connection.makefile("rb").readline())
        arguments = command.parse(request["argv"])
        order = Order(**arguments.job)
        if not order.is_built_in or request["folder"] != str(Path.cwd()) or stamps.touched():
            return
        order.code()  # which notes the files' stamps before they are imported
        for call in (order.module, *order.calls):
            import_module(call.partition(":")[0])
        gc.freeze()  # or the fork's collector would touch, and so copy, every module
        if os.fork() == 0:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for number, stream in enumerate(streams, start=1):
                    os.dup2(stream, number)
                os.environ.update(request["variables"])
                status = execute(arguments)
                sys.stdout.flush()
                connection.send(bytes([status]))
            finally:
                os._exit(0)
    finally:
        for stream in streams:
            os.close(stream)


if __name__ == "__main__":
    gc.set_threshold(200_000)  # a quarter of importing is the collector scanning modules
    _serve(socket.socket(fileno=int(sys.argv[1])))
