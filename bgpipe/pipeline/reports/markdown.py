"""Tables for people: Markdown, and the same as HTML for the report."""

import re
from collections.abc import Iterable, Sequence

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


def escaped(text: str) -> str:
    """Return text that is not read as markup."""
    return re.sub(r"([\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def code(text: str) -> str:
    """Return a name as code, unless it holds what a table's code cannot."""
    return escaped(text) if re.search(r"[`|\n]", text) else f"`{text}`"


def write(text: str, source: str, page: str) -> None:
    """Write the Markdown, and its HTML."""
    write_text(source, text)
    write_text(page, _PAGE.format(MarkdownIt("js-default").render(text)))


def write_text(path: str, text: str) -> None:
    """Write a file atomically."""
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
