"""The job that restores one of the configuration's measurement files."""

from pathlib import Path
from typing import Any

from bgpipe.measurements.request import Request
from bgpipe.measurements.restoration import restore


def run(settings: dict[str, Any], inputs: list[str], outputs: list[str]) -> dict[str, Any]:
    """Write the restored file and its figure, and return the summary."""
    restored, plot = map(Path, outputs)
    request = settings["request"] | {"output": restored, "plot": plot}
    request["input"] = Path(request["input"])
    try:
        return restore(Request(**request))
    except (ValueError, TypeError) as error:
        raise SystemExit(f"bgpipe: {error}") from None
