"""A job's own process: check what it stands on, do the work, check again, and record it."""

import faulthandler
import gc
import json
import os
import platform
import signal
import sys
import sysconfig
import threading
import traceback
from argparse import Namespace
from contextlib import suppress
from importlib import import_module
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import bgpipe
from bgpipe.atomic import replacing
from bgpipe.pipeline.freshness import libraries, stamps
from bgpipe.pipeline.freshness.code import libraries_imported_by
from bgpipe.pipeline.freshness.order import Order
from bgpipe.pipeline.freshness.record import Record
from bgpipe.pipeline.freshness.syntax import outline
from bgpipe.pipeline.running import command, hosting

_GRACE_SECONDS = 5  # for threads that a method leaves running
_STANDARD, _OURS = f"{sysconfig.get_path('stdlib')}/", f"{Path(bgpipe.__file__).parent}/"

_executed: set[str] = set()


class Refusal(Exception):
    """The job would not be the one that was planned."""


def execute(arguments: Namespace) -> int:
    """Do a job, and return its exit status."""
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)  # shows where a timeout struck
    try:
        return _execute(Order(**arguments.job), arguments)
    except Refusal as refusal:
        print(f"{refusal} Run the pipeline again.", file=sys.stderr)
    except (Exception, SystemExit) as error:  # a method's sys.exit(0) is a failure too
        if stamps.touched():
            return command.REDO
        if isinstance(error, SystemExit) and isinstance(error.code, str):
            print(error.code, file=sys.stderr)
        else:
            traceback.print_exc()
    return 1


def _execute(order: Order, arguments: Namespace) -> int:
    failures = command.loaded(os.environ.get(command.FAILURES, "{}"))
    inputs = [path for path in arguments.input if path not in failures]
    parts, sources = _check(order, inputs, is_partial=command.FAILURES in os.environ)
    known = set().union(*(code.files for code in order.code()))
    if not order.is_built_in:
        _follow_local_code(known)
    used = {name: libraries.version_of(name) for name in {"python", *order.code()[1].libraries}}

    hosting.configure(order.environment, order.timeout)
    settings = order.settings | ({"failures": failures} if failures else {})
    made = import_module(order.module).run(settings, inputs, arguments.output)
    guest = hosting.finish()

    modules = {
        os.path.relpath(file): outline(file).digest
        for file in (_executed | set(guest.files)) - known
        if Path(file).is_file()
    }
    for file in modules if not order.guest else ():
        used |= {name: libraries.version_of(name) for name in libraries_imported_by(file)}
    if stamps.touched():
        return command.REDO
    if command.is_abandoned():
        raise Refusal("Snakemake is gone, so the result was not stored.")
    record = Record(
        stamps.digest_of(parts),
        sorted({*used.items(), *(pair for r in sources for pair in r.libraries)}, key=str),
        sorted({*modules.items(), *(pair for r in sources for pair in r.modules)}, key=str),
        [stamps.contents(path) for path in arguments.output] if arguments.record else [],
    )
    if arguments.record:
        with replacing(arguments.record) as partial:
            partial.write_text(json.dumps((made or {}) | {"record": record._asdict()}, indent=2))
    else:
        versions = used | {"python": platform.python_version(), "bgpipe": bgpipe.__version__}
        made.write(
            arguments.output[0],
            settings=json.dumps(order.settings),
            sources=json.dumps({file: stamps.contents(file) for file in order.files}),
            code_hash=stamps.digest_of([parts["code"], modules]),
            versions=json.dumps(versions | guest.versions, sort_keys=True),
            record=json.dumps(record._asdict()),
        )
    return 0


def _check(
    order: Order, inputs: list[str], is_partial: bool
) -> tuple[dict[str, str], list[Record]]:
    """Return the hashes of what the job stands on and its inputs' records, if as planned."""
    for path in inputs:
        stamps.watch(path)
    sources = [Record.read(path) for path in inputs]
    for path, source in zip(inputs, sources, strict=True):
        if changes := source.changes(order.ignore_upgrades):
            raise Refusal(f"{', '.join(changes)} changed after {path} was made.")
    parts = order.parts([source.fingerprint for source in sources])
    for part, digest in parts.items():
        if digest != order.planned[part] and not (is_partial and part == "inputs"):
            raise Refusal(f"The job's {part} changed after the run was planned.")
    return parts, sources


def _follow_local_code(known: set[str]) -> None:
    """From now on, note each local file that Python runs, however it was found."""

    def is_local(file: str) -> bool:
        is_standard = file.startswith(_STANDARD) and "-packages/" not in file
        return not (is_standard or file.startswith(_OURS) or libraries.owners(file))

    def on_event(event: str, details: tuple[Any, ...]) -> None:
        if event == "exec" and (name := getattr(details[0], "co_filename", "")).endswith(".py"):
            file = str(Path(name).absolute())
            if is_local(file) and Path(file).is_file():
                stamps.watch(file)
                _executed.add(file)

    # Python trusts its bytecode after an edit that keeps the size and the second of a file.
    sys.dont_write_bytecode = True
    for file in filter(is_local, known):
        with suppress(OSError):
            Path(cache_from_source(file)).unlink()
    sys.addaudithook(on_event)


if __name__ == "__main__":
    gc.set_threshold(200_000)  # a quarter of importing is the collector scanning modules
    try:
        status = execute(command.parse(sys.argv[1:]))
    except KeyboardInterrupt:
        status = 130
    gc.freeze()
    deadline = threading.Timer(_GRACE_SECONDS, os._exit, [status])
    deadline.daemon = True
    deadline.start()
    sys.exit(status)
