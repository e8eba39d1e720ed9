"""Tables for people: Markdown, and the same as HTML for the report."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from bgpipe.atomic import replacing

_PAGE = """<meta charset="utf-8">
<style>
.bgpipe {{ font: 14px sans-serif; }}
.bgpipe h1, .bgpipe h2 {{ font-size: 1.3em; font-weight: bold; margin: 1em 0 0.4em; }}
.bgpipe table {{ border-collapse: collapse; margin: 0.6em 0; }}
.bgpipe td, .bgpipe th {{ border-bottom: 1px solid #ddd; padding: 3px 10px; text-align: left; }}
</style>
<div class="bgpipe">
{}</div>
"""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def key_text(key: dict[str, Any]) -> str:
    """Return a run's key as text; an image's name is escaped, so that it is not read as markup."""
    shown = {
        k: re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", v) if isinstance(v, str) else f"{v:g}"
        for k, v in key.items()
    }
    return ", ".join(
        f"{axis} = {text}" for axis, text in shown.items() if (axis, text) != ("eta", "0")
    )


def write(path: str, text: str) -> None:
    """Write the Markdown, and its HTML beside it."""
    html = _PAGE.format(MarkdownIt("js-default").render(text))
    for target, content in [(Path(path).with_suffix(".html"), html), (Path(path), text)]:
        with replacing(target) as partial:
            partial.write_text(content, encoding="utf-8")
