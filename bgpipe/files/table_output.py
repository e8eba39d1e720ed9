"""Writing a table of text."""

import csv
from pathlib import Path

from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement


def write_table(path: Path, values: NDArray, like: Measurement, delimiter: str) -> None:
    """Write the signals, with decimal points, among the other columns that the input had."""
    columns: list[list] = values.reshape(len(values), -1).T.tolist()
    headings = []
    if "columns" in like.extras:
        restored = dict(zip(like.extras["signals"], columns, strict=True))
        columns = [restored.get(column, column.cells) for column in like.extras["columns"]]
        headings = [column.heading for column in like.extras["columns"]]
    elif like.time is not None and len(columns) == 1:
        columns, headings = [like.time.tolist(), *columns], ["time", *(like.names or ["x"])]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        if any(headings):
            writer.writerow(headings)
        writer.writerows(zip(*columns, strict=True))
