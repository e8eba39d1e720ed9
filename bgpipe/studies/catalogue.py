"""Finding the built-in studies."""

from importlib import import_module
from pathlib import Path

from bgpipe.pipeline.config.whole import Catalogue


def built_in() -> Catalogue:
    """Return each study's template, by name. Loading them imports no numerical library."""
    names = sorted(path.parent.name for path in Path(__file__).parent.glob("*/definition.py"))
    return {name: import_module(f"bgpipe.studies.{name}.definition").Definition for name in names}
