"""Lifting the lock that a killed run leaves, once it is certain that the run is gone."""

import atexit
import json
import os
import shutil
import socket
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from bgpipe.atomic import replacing
from bgpipe.pipeline.freshness.stamps import STATE

_LONGEST_RUN_SECONDS = 90 * 86_400  # after which a stored plan is cleared away


@cache
def enrol() -> None:
    """Note this run until it ends, having cleared up after any that were killed."""
    folder = STATE / "running"
    folder.mkdir(parents=True, exist_ok=True)
    others = list(folder.glob("*.json"))
    if others and all(map(_is_dead, others)):
        shutil.rmtree(".snakemake/locks", ignore_errors=True)
        for note in others:
            note.unlink(missing_ok=True)
    for plan in STATE.glob("planned-*"):
        with suppress(FileNotFoundError):
            if time.time() - plan.stat().st_mtime > _LONGEST_RUN_SECONDS:
                plan.unlink()
    own = folder.absolute() / f"{os.urandom(8).hex()}.json"
    with replacing(own) as partial:
        partial.write_text(
            json.dumps([socket.gethostname(), os.getpid(), psutil.Process().create_time()])
        )
    atexit.register(own.unlink, missing_ok=True)


def _is_dead(note: Path) -> bool:
    """Say whether a run has ended. Of one on another machine, that cannot be known."""
    try:
        host, number, started = json.loads(note.read_bytes())
    except FileNotFoundError:
        return True
    if host != socket.gethostname():
        return False
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(number)
        # Process numbers are reused, so start times are compared; clock steps are far smaller.
        return process.status() == psutil.STATUS_ZOMBIE or process.create_time() > started + 600
    return True
