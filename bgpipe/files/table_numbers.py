"""Numbers as locales spell them: decimal commas, and groups of thousands."""

import re

_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d*)?"


def respell(columns: list[list[str]], decimal: str | None) -> None:
    """Rewrite the cells in place, with a decimal point and no grouping."""
    text = "\n".join(cell for column in columns for cell in column)
    if not re.search(r"[,'’]|[^\S\n]", text) and decimal != ",":
        return
    decimal = decimal or _decimal_mark(re.sub(r"['’]|[^\S\n]", "", text).split("\n"))
    group = "." if decimal == "," else ","
    grouped = re.compile(_GROUPED.format(f"[{group}'’\\s]", re.escape(decimal)))
    for column in columns:
        for i, cell in enumerate(column):
            cell = re.sub(f"[{group}'’\\s]", "", cell) if grouped.fullmatch(cell) else cell
            column[i] = cell.replace(decimal, ".")


def _decimal_mark(cells: list[str]) -> str:
    commas = [cell for cell in cells if "," in cell]
    thousands = re.compile(_GROUPED.format(",", r"\."))
    if not all(thousands.fullmatch(cell) for cell in commas):
        return ","
    if not commas or any("." in cell or cell.count(",") > 1 for cell in cells):
        return "."
    raise ValueError(f"{commas[0]!r} may be thousands or a fraction; pass --decimal ',' or '.'")
