"""A method's result as stored variables, so that a new metric need not solve again."""

import numpy as np

from bgpipe.model.result import ARRAYS, Result
from bgpipe.pipeline.storage.blocks import KEPT, Row

_TABLES = "params", "history"


def row_of(result: Result) -> Row:
    """Return the result's arrays and numbers."""
    parts = {name: getattr(result, name) for name in ARRAYS}
    for table in _TABLES:
        named = getattr(result, table).items()
        parts |= {f"{table}_{name}": value for name, value in named if str(name).isidentifier()}
    return {
        KEPT + name: np.array(value)
        for name, value in parts.items()
        if isinstance(value, int | float | complex | np.ndarray | np.generic)
        and np.asarray(value).dtype.kind in "buifc"
        and np.size(value)
    }


def result_of(row: Row) -> Result:
    """Return the result that a run's row holds."""
    tables = {
        table: {
            name.removeprefix(prefix): value
            for name, value in row.items()
            if name.startswith(prefix := f"{KEPT}{table}_")
        }
        for table in _TABLES
    }
    arrays = {name: row[KEPT + name] for name in ARRAYS if KEPT + name in row}
    return Result(converged=bool(row["converged"]), n_iter=int(row["n_iter"]), **arrays, **tables)  # type: ignore[arg-type]
