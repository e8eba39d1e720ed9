"""The commands that run the packaged workflow and copy its settings."""

import os
import sys
from pathlib import Path

from bgpipe.atomic import replacing
from bgpipe.pipeline import SNAKEFILE

_WORKFLOW = Path(SNAKEFILE).parent


def run(arguments: list[str]) -> None:
    """Become Snakemake, so that its signals and its exit status are the command's."""
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "snakemake", "--snakefile", SNAKEFILE, *arguments],
    )


def init(folder: Path = Path()) -> None:
    """Copy the configurations and the profiles, keeping any that are already there."""
    for source in sorted(
        [*_WORKFLOW.glob("config/*.yaml"), *_WORKFLOW.glob("workflow/profiles/*/*.yaml")]
    ):
        target = folder / source.relative_to(_WORKFLOW)
        if target.exists():
            print(f"kept  {target}")
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as partial:
            partial.write_bytes(source.read_bytes())
        print(f"wrote {target}")
