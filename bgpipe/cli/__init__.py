"""The ``bgpipe`` command. Nothing heavy is imported until the arguments are understood."""

import gc
import sys
from importlib import import_module

from bgpipe.cli.arguments import parse


def main(argv: list[str] | None = None) -> int:
    """Run a command, and turn bad input into one line and a non-zero exit."""
    arguments = parse(sys.argv[1:] if argv is None else argv)
    gc.set_threshold(200_000)  # imports are most of a short run, and the collector slows them
    sys.path.append("")  # for a --method that lies in the working folder
    module, _, function = arguments.pop("handler").partition(":")
    try:
        return getattr(import_module(f"bgpipe.cli.{module}"), function)(**arguments) or 0
    except (ValueError, TypeError, OSError, MemoryError) as error:
        print("bgpipe:", *(str(error) or type(error).__name__).splitlines(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
