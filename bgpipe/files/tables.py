"""Tables of text: which columns are signals, and writing them back."""

import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection, matching
from bgpipe.files.table_text import Column, parse


def read_table(path: Path, selection: Selection) -> Measurement:
    """Read the chosen signals, or the only one, or the whole table as a matrix."""
    selection.admit([path.stat().st_size // 32])  # no number needs more characters
    columns = parse(path, selection.decimal)
    numeric = [column for column in columns if column.is_numeric]
    selection.admit([len(numeric), len(numeric[0].cells)])
    if selection.matrix or len(numeric[0].cells) == 1:
        matrix = np.transpose([column.numbers for column in numeric])
        return Measurement(matrix if len(matrix) > 1 else matrix[0], "table")

    # If every column is evenly spaced, the last is the signal.
    ticks = [column for column in numeric if _evenly_spaced(column)][: len(numeric) - 1]
    signals = [column for column in numeric if column not in ticks]
    listed = ", ".join(column.label for column in signals[:12]) + ", …" * (len(signals) > 12)
    if selection.column:
        if selection.column != ("all",):
            signals = [_named(name, columns, listed) for name in selection.column]
    elif len(signals) == 1 and _evenly_spaced(signals[0]):
        raise ValueError(
            f"it has no signal: column {listed} is evenly spaced; --column uses it all the same"
        )
    elif len(signals) > 1:
        _ = signals[0].numbers  # a damaged coordinate is the likelier fault
        raise ValueError(
            f"it has several columns that are not evenly spaced ({listed}); choose with "
            "--column NAME, or pass '--column all' for a batch or --matrix for an image"
        )

    values = np.transpose([column.numbers for column in signals])
    ticks = [column for column in ticks if column not in signals]
    return Measurement(
        values if len(signals) > 1 else values[:, 0],
        "table",
        channel_axis=1 if len(signals) > 1 else None,
        names=tuple(column.label for column in signals),
        beside={c.label: c.cells for c in columns if c in ticks or not c.is_numeric},
        time=ticks[-1].numbers if ticks else None,
        extras={
            "headed": any(c.heading for c in columns),
            "time": ticks[-1].label if ticks else "",
        },
    )


def _evenly_spaced(column: Column) -> bool:
    """Say whether a column moves one way in equal steps, up to its rounding or jitter."""
    try:
        values = column.numbers
    except ValueError:
        return False
    line, step = np.linspace(values[0], values[-1], values.size, retstep=True)
    return values.size > 2 and bool(np.abs(values - line).max() < 0.45 * abs(step))


def _named(name: str, columns: list[Column], listed: str) -> Column:
    headings = matching(name, [column.heading for column in columns])
    if len(headings) > 1:
        raise ValueError(f"it has {len(headings)} columns called {name!r}; give a number, from 1")
    for column in columns:
        if column.heading in headings if headings else str(column.number) == name:
            return column
    raise ValueError(f"it has no column {name!r}; its signals are {listed}")


def write_table(path: Path, values: NDArray, like: Measurement, delimiter: str) -> None:
    """Write the input's coordinate columns, then the signals, with decimal points."""
    signals = values.reshape(len(values), -1).T.tolist()
    beside, names = like.beside, like.names
    if like.kind != "table" and like.time is not None and len(signals) == 1:
        beside, names = {"time": like.time.tolist()}, names or ("x",)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        if like.extras.get("headed", bool(beside)):
            writer.writerow([*beside, *names])
        writer.writerows(zip(*beside.values(), *signals, strict=True))
