"""Writing a figure."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bgpipe.atomic import replacing
from bgpipe.figures.style import RC


def render(draw: Callable[[], Figure], *paths: Path) -> None:
    """Draw a figure in the common style, and write it atomically in each path's format."""
    with matplotlib.rc_context(RC):
        figure = draw()
        if not isinstance(figure, Figure):
            kind = type(figure).__name__
            raise TypeError(
                f"{paths[0].stem}: its function returned {kind}, not a matplotlib Figure"
            )
        for path in paths:
            with replacing(path) as partial:
                figure.savefig(partial, format=path.suffix[1:].lower())
            figure.set_layout_engine("none")  # the layout is slow, and is now settled
