"""The commands that run the packaged workflow and copy its settings."""

import os
import sys
from pathlib import Path

from bgpipe.atomic import replacing

# A wheel carries the workflow inside the package; a checkout has it at the top.
_PACKAGE = Path(__file__).parents[1]
_WORKFLOW = _PACKAGE / "pipeline" if (_PACKAGE / "pipeline").is_dir() else _PACKAGE.parent


def run(arguments: list[str]) -> None:
    """Become Snakemake, so that its signals and its exit status are the command's."""
    snakefile = str(_WORKFLOW / "Snakefile")
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "snakemake", "--snakefile", snakefile, *arguments],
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
