"""The job that restores one of the configuration's measurement files."""

import json
from pathlib import Path
from typing import Any

from bgpipe.atomic import replacing
from bgpipe.measurements.restoration import Request, restore


def run(job: dict[str, Any]) -> None:
    """Write the restored file, its figure, and last the summary that stands for all three."""
    settings = job["settings"]["request"]
    paths = {k: Path(settings[k]) for k in ("input", "output", "plot", "psf") if k in settings}
    try:
        summary = restore(Request(**settings | paths))
    except (ValueError, TypeError) as error:
        raise SystemExit(f"bgpipe: {error}") from None
    with replacing(job["output"]) as partial:
        partial.write_text(json.dumps(summary, indent=2))
