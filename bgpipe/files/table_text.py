"""From a table's text to its columns: the dialect, the headings and the data's rows."""

import csv
import io
import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.table_numbers import respell

_NUMBER = re.compile(r"[-+]?(?:[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
# A cell that was meant as a number: a mark for a missing one, or digits with stray text around.
_DAMAGED = re.compile(
    rf"(?i:n/?a|null|none)|{_SPREADSHEET_ERROR}|\D{{0,8}}\d+[.,]\d{{2,}}\D{{0,3}}"
)
_COMMENT = re.compile(rf"(?!{_SPREADSHEET_ERROR})#|```")
# Full-width forms and the minus sign become ASCII.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: 0x2D}
_SAMPLE = 200  # rows that decide the dialect and the columns' kinds


@dataclass(eq=False)
class Column:
    """A column's cells, and the lines of the file that they stand on."""

    number: int
    heading: str
    cells: list[str]
    lines: list[int]
    is_numeric: bool

    @property
    def label(self) -> str:
        """The heading, or the column's number from 1."""
        return self.heading or str(self.number)

    @cached_property
    def numbers(self) -> NDArray:
        """The cells as finite numbers; an error says how many are not and where."""
        if (values := _finite(self.cells)) is not None:
            return values
        bad = [
            pair for pair in zip(self.lines, self.cells, strict=True) if _finite(pair[1]) is None
        ]
        places = ", ".join(f"{cell!r} on line {line}" for line, cell in bad[:3])
        raise ValueError(
            f"column {self.label} has {len(bad)} missing, NaN or unreadable values: {places}"
        )


def parse(path: Path, decimal: str | None, header: bool | None) -> list[Column]:
    """Return a table's columns, skipping any title, comments and blank rows."""
    raw = path.read_bytes()
    # Any Unicode form is read; in another encoding only a heading's accents are lost.
    rows = _rows(raw.decode(json.detect_encoding(raw), "replace").translate(_PLAIN), decimal)
    body = [cells for _, cells in rows if not _COMMENT.match(cells[0])]
    sample = body[len(body) // 4 :][:: max(1, len(body) // _SAMPLE)]
    counts = Counter(
        i for cells in sample for i, cell in enumerate(cells) if _NUMBER.fullmatch(cell)
    )
    numeric = sorted(i for i, count in counts.items() if 2 * count >= max(counts.values()))
    if not numeric:
        raise ValueError("it has no column of numbers")

    width = max(map(len, sample))
    start = _first_data_row([cells for _, cells in rows], numeric, width)
    is_counting = rows[start][1] == [*map(str, range(width))]  # as pandas names its columns
    is_float = len(body) > 1 and all("." in cell for cells in body[1:_SAMPLE] for cell in cells)
    if header is None and is_counting and is_float and rows[start][1] is body[0]:
        raise ValueError("its first row may be headings or data; pass --header or --no-header")
    start += bool(header) and rows[start][1] is body[0]
    data = [(line, cells) for line, cells in rows[start:] if not _COMMENT.match(cells[0])]
    for line, cells in data:
        if len(cells) > width:
            raise ValueError(f"line {line} has {len(cells)} values, but the others have {width}")
    headings = _headings([cells for _, cells in rows[:start]], width)
    lines, columns = [line for line, _ in data], []
    for i in range(width):
        texts = [cells[i] if i < len(cells) else "" for _, cells in data]
        if any(texts):
            columns.append(Column(i + 1, headings[i], texts, lines, i in numeric))
    respell([column.cells for column in columns if column.is_numeric], decimal)
    return columns


def _first_data_row(rows: list[list[str]], numeric: list[int], width: int) -> int:
    """Find where the numbers start. A damaged first row is data, so that it is not lost unseen."""

    def values(cells: list[str]) -> list[bool]:
        padded = cells + [""] * width
        usable = not _COMMENT.match(cells[0])
        return [
            usable and bool(_NUMBER.fullmatch(padded[i]) or _DAMAGED.fullmatch(padded[i]))
            for i in numeric
        ]

    start = next(i for i, cells in enumerate(rows) if values(cells)[0])
    # Numbers in the row above are headings, such as "time,1,2", unless there are headings already.
    if start > 1 and any(values(rows[start - 1])) and len(rows[start - 2]) == width > 1:
        return start - (not any(values(rows[start - 2])))
    return start


def _rows(text: str, decimal: str | None) -> list[tuple[int, list[str]]]:
    """Return each row that is not blank, with its line's number."""
    lines = io.StringIO(text, newline=None).readlines()
    sample = lines[:_SAMPLE] + lines[_SAMPLE :: 1 + len(lines) // 20_000]
    delimiter = _delimiter([line.strip(" \n") for line in sample if line.strip()], decimal)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((reader.line_num, cells))
    return rows


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """Sniff the rows of numbers, trying a comma late since it may be a decimal mark."""
    body = [line for line in lines[len(lines) // 4 :] if re.search(r"\d", line) and line[0] != "#"]
    sample = "\n".join(
        re.sub(" +", " ", re.sub('"[^"]*"', "q", line))
        for line in body[:: max(1, len(body) // _SAMPLE)]
    )
    words = [line for line in lines[:20] if not re.search(r"\d", line) and line[0] != "#"]
    pairs = [re.fullmatch(r"([-+]?\d+)(,\d+([eE][-+]?\d+)?)?", line) for line in body[:_SAMPLE]]
    is_numbered = all(pairs) and {*np.diff([int(pair[1]) for pair in pairs if pair])} == {1}
    # One column with decimal commas: it has one heading, or zeros that no integer would have.
    one_column = all(pairs) and (
        bool(re.search(r",0\d|^-0,", sample, re.MULTILINE))
        or (words[:1] == lines[:1] and not is_numbered and not any("," in line for line in words))
    )
    spaced = (
        re.fullmatch(r"([-+]?\d+,[\deE+-]+ ?){2,}", sample.partition("\n")[0]) and " " in sample
    )
    for delimiters in ("\t;|", "" if decimal == "," or one_column or spaced else ",", " "):
        with suppress(csv.Error):
            if (found := csv.Sniffer().sniff(sample, delimiters).delimiter) in delimiters:
                return found
    return "\t"


def _headings(preamble: list[list[str]], width: int) -> list[str]:
    """Return the last full row above the data, unless that holds only their units."""
    rows = [[cell.lstrip("# ") for cell in cells[cells[0] == "#" :]] for cells in preamble]
    full = [cells for cells in rows if len(cells) == width]
    named = [cells for cells in full if not all(re.fullmatch(r"|[(\[].*[)\]]", c) for c in cells)]
    return named[-1] if named else [""] * width


def _finite(cells: list[str] | str) -> NDArray | None:
    with suppress(ValueError):
        return values if np.isfinite(values := np.array(cells, float)).all() else None
    return None
