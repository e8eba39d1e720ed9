"""Tables of text: which columns are signals, and which is their coordinate."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection, matching
from bgpipe.files.table_text import Column, parse


def read_table(path: Path, selection: Selection) -> Measurement:
    """Read the chosen signals, or the only one, or the whole table as a matrix."""
    selection.admit([path.stat().st_size // 32])  # a lower bound, to refuse a huge file unread
    columns = parse(path, selection.decimal, selection.header)
    numeric = [column for column in columns if column.is_numeric]
    selection.admit([len(numeric), len(numeric[0].cells)])
    if selection.matrix or len(numeric[0].cells) == 1:
        matrix = np.transpose([column.numbers for column in numeric])
        return Measurement(matrix if len(matrix) > 1 else matrix[0], "table")

    # If every column is evenly spaced, the last is the signal.
    ticks = [column for column in numeric if _places(column) is not None][: len(numeric) - 1]
    signals = [column for column in numeric if column not in ticks]
    listed = ", ".join(column.label for column in signals[:12]) + ", …" * (len(signals) > 12)
    if selection.column:
        if selection.column != ("all",):
            signals = [_named(name, columns, listed) for name in selection.column]
    elif len(signals) == 1 and _places(signals[0], gaps=False) is not None:
        raise ValueError(
            f"it has no signal: {listed} is evenly spaced, and no other column holds plain numbers"
        )
    elif len(signals) > 1:
        _ = signals[0].numbers  # raises if it is a time column with a bad cell, the likelier fault
        raise ValueError(
            f"it has several columns that are not evenly spaced ({listed}); choose with --column "
            "NAME, '--column all' or --matrix, or pass --decimal ',' if commas are decimal marks"
        )

    values = np.transpose([column.numbers for column in signals])
    values, axes = (values, "QC") if len(signals) > 1 else (values[:, 0], "")
    extras: dict = {"columns": columns, "signals": signals}
    table = Measurement(values, "table", axes, names=tuple(c.label for c in signals), extras=extras)
    if not (ticks := [column for column in ticks if column not in signals]):
        return table
    rows, time, extras["time"] = np.asarray(_places(ticks[-1])), ticks[-1].numbers, ticks[-1].label
    if rows[-1] >= 10 * len(rows):
        raise ValueError(f"column {ticks[-1].label} skips most of its steps; split the table there")
    data = np.full((rows[-1] + 1, *values.shape[1:]), np.nan)
    data[rows] = values
    return replace(table, data=data, time=np.interp(range(len(data)), rows, time), rows=rows)


def _places(column: Column, gaps: bool = True) -> NDArray | None:
    """Return each row's place on an even grid, which may have `gaps`; None if there is none."""
    with suppress(ValueError, IndexError), np.errstate(all="ignore"):
        steps = np.diff(values := column.numbers)
        skips = np.rint(steps / np.sort(steps)[steps.size // 2])
        for counts in [np.ones(steps.size), skips][: 1 + (gaps and np.mean(skips == 1) > 0.8)]:
            places, step = np.r_[0, counts.cumsum()], steps.sum() / counts.sum()
            is_even = np.abs(values - values[0] - step * places).max() < 0.45 * abs(step)
            if is_even and counts.size > 1 and counts.min() >= 1:
                return places.astype(int)
    return None


def _named(name: str, columns: list[Column], listed: str) -> Column:
    headings = matching(name, [column.heading for column in columns])
    if len(headings) > 1:
        raise ValueError(f"it has {len(headings)} columns called {name!r}; give a number, from 1")
    for column in columns:
        if column.heading in headings if headings else str(column.number) == name:
            return column
    raise ValueError(f"it has no column {name!r}; its signals are {listed}")
