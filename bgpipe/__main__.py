"""``python -m bgpipe`` is the ``bgpipe`` command."""

import gc

from bgpipe.cli import main


def run() -> None:
    """Exit with the command's status, sparing the collector a last pass over every module."""
    status = main()
    gc.freeze()
    raise SystemExit(status)


if __name__ == "__main__":
    run()
