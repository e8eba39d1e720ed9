"""One restoration that a user asks for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bgpipe.measurements.options import Options


@dataclass(frozen=True)
class Request(Options):
    """What to restore, where to write it, and the method's own options."""

    input: Path
    output: Path
    plot: Path | None = None
    save_psf: Path | None = None
    options: dict[str, Any] = field(default_factory=dict)
