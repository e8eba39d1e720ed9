"""Calling a method: within its timeout, and in its own environment if it names one."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_job: dict[str, Any] = {"environment": "", "timeout": None, "guest": None}


class Facts(NamedTuple):
    """The local files that a guest ran, and the versions in its environment."""

    files: list[str]
    versions: dict[str, str]


def configure(environment: str, timeout: float | None) -> None:
    """Set the job's environment, as a folder unless Snakemake has activated it, and timeout."""
    _job.update(environment=environment, timeout=timeout)


@contextmanager
def within_timeout() -> Iterator[None]:
    """End the process if the block outlasts the timeout, even in code that never yields."""
    if _job["timeout"]:
        signal.setitimer(signal.ITIMER_REAL, _job["timeout"])
    try:
        yield
    finally:
        if _job["timeout"]:
            signal.setitimer(signal.ITIMER_REAL, 0)


@cache
def hosted(call: str) -> Callable[..., Any]:
    """Return a function that stands for one in the job's environment."""
    _job["guest"] = _Guest(call, Path(_job["environment"] or os.environ["CONDA_PREFIX"]).absolute())
    return _job["guest"]


def finish() -> Facts:
    """End the job's guest, if it has one."""
    return Facts(*_job["guest"].ask("finish")[1]) if _job["guest"] else Facts([], {})


class _Guest:
    def __init__(self, call: str, environment: Path) -> None:
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        variables["PATH"] = os.pathsep.join([str(environment / "bin"), *os.get_exec_path()])
        script = Path(__file__).with_name("guest.py")
        self.process = subprocess.Popen(
            [environment / "bin/python", "-B", "-X", "faulthandler", script, call],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=variables,
        )
        self.ask(None)  # so that its imports are not timed as the first run

    def __call__(self, problem: Any, **options: Any) -> Any:
        kind, outcome = self.ask((problem, options))
        return self._path() if kind == "path" else outcome

    def _path(self) -> Iterator[Any]:
        while (item := self.ask("next")[1]) is not None:
            yield item

    def ask(self, request: Any) -> tuple[str, Any]:
        from bgpipe.pipeline.running import guest

        assert self.process.stdin and self.process.stdout
        try:
            if request is not None:
                guest.send(self.process.stdin, request)
            return guest.receive(self.process.stdout)
        except (EOFError, BrokenPipeError):
            status = self.process.wait()
            cause = signal.Signals(-status).name if status < 0 else "the error above"
            raise RuntimeError(f"the method's own process was ended by {cause}") from None
